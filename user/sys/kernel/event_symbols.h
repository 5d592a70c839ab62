/* What a trace event's print format says about a field: names for its values or bits, or what it is the address of. */
#pragma once

#include "base/type.h"

struct tep_event;

/* Adds that to `type`, which must be the field's own copy. The event must have been parsed whole. */
void event_symbols_apply(const struct tep_event *event, const char *field, struct type *type, struct arena *arena);
