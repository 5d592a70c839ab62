/* Probes that DWARF places: the start of a source line, and the entry of a function's inlined copy. */
#pragma once

#include "binary/dwarf/places.h"
#include "probe/kind.h"

extern const struct probe_kind source_line_kind, inlined_copy_kind;

/* Fails if no instruction is proven to start at the place. */
int add_source_point(struct finder *finder, const struct probe_kind *kind, const char *name, struct target_file *file,
		     const struct source_place *place, point_list *points);
/* Numbers the points from `first` on that have one name and one address, so that each is counted. */
void number_occurrences(point_list *points, size_t first);
/* The operation `declare_locals`, for any point in a user function. */
void declare_locals_by_dwarf(struct finder *finder, const struct point *point, argument_list *locals);
