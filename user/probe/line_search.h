/* Finding a source line: in the named files, else in the target's executable, else in its libraries. */
#pragma once

#include "probe/point.h"

int find_source_lines(struct finder *finder, const struct probe_spec *probe, const file_list *files, bool were_named,
		      point_list *points);
