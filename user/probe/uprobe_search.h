/* Finding user functions: in the named files, else in the target's executable, else in its libraries. */
#pragma once

#include "probe/point.h"

/* It gives its points the kind `kind`. */
int find_user_functions(struct finder *finder, const struct probe_kind *kind, const struct probe_spec *probe,
			point_list *points);
