/* Where a marker's arguments are, from its operands and the file's symbols. */
#pragma once

#include "base/location.h"
#include "binary/elf/markers.h"

/* Appends one argument for each operand. One that cannot be read is LOCATION_UNAVAILABLE, with the reason. */
void marker_arguments(struct binary *file, const struct marker_site *site, struct arena *arena,
		      argument_list *arguments);
