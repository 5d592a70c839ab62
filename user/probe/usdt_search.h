/* Finding markers: in the named files, else in the target's, else through the marker cache. */
#pragma once

#include "probe/point.h"

/* Each gives its points the kind `kind`. */
int find_markers(struct finder *finder, const struct probe_kind *kind, const struct probe_spec *probe,
		 point_list *points);
void find_markers_in(struct finder *finder, const struct probe_kind *kind, const struct probe_spec *probe,
		     struct target_file *file, point_list *points);
bool marker_may_come_later(const struct request *request, const struct probe_spec *probe);
