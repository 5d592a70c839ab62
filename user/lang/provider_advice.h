/* What a user needs to be told about the markers of well-known programs. */
#pragma once

#include "lang/probe.h"

/* Adds a hint to the error if later releases of the program are known to lack the marker. */
void hint_at_absent_marker(const struct probe_spec *probe);

/* The option without which the program never fires the marker "provider:name", though it has it; or NULL. */
const char *marker_needed_option(const char *full_name);
