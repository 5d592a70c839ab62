/* A point's arguments, as its kind declares them. */
#pragma once

#include "probe/kind.h"

/* Those that were declared, or that a marker has. Without a declaration, a function has none. */
const argument_list *point_arguments(struct finder *finder, struct point *point);
/* Argument N, declared or not. Fails if there is certainly no such argument. */
int point_argument(struct finder *finder, struct point *point, unsigned index, struct argument *argument);
int fail_no_argument(const struct point *point, unsigned index);

/* The local variables that are in scope at the point. A parameter that one of them hides has no name there. */
argument_list point_locals(struct finder *finder, const struct point *point);
/* False, with no error, if there is none of that name. */
bool point_find_local(struct finder *finder, const struct point *point, const char *name, struct argument *found);
