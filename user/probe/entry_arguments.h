/*
 * The entry's arguments at a function's return. See bpf/stages/entry_arguments.h.
 *
 * While a value is being worked out, an operand of its own stands for each register and stack slot of the entry. Those
 * that a site's fetches turn out to use are numbered when the site is placed, and a site at the entry saves them.
 */
#pragma once

#include "lang/value.h"
#include "probe/sites.h"

/* The argument as it can be read at the point: itself at an entry, and what the entry saved of it at a return. */
const struct argument *argument_at(const struct point *point, const struct argument *argument, struct arena *arena);
/* Whether any part of the value is one of the function's arguments. */
bool value_reads_arguments(struct finder *finder, struct point *point, const struct value_spec *value);
/* Does nothing unless the site's fetches read such an argument. */
int save_entry_arguments(struct sites *sites, uint32_t site);
