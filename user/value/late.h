/* Values at the markers of files that are loaded later, when BPF's settings can no longer change. */
#pragma once

#include "value/reading.h"
#include "value/slots.h"

/* Adds the converters, and the room for text, that the request's values may need there. */
void late_values_reserve(const struct slots *slots, struct pk_settings *settings);
/* Fails for a reading that needs more than was reserved. */
int late_values_check(const struct plan *plan, const struct reading *reading, const char *text);
