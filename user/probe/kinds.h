/* Which kind of probe each spelling leads to. */
#pragma once

#include "probe/kind.h"

const struct probe_kind *probe_kind_of(const struct probe_spec *probe);
/* A bare GROUP:NAME is a marker if there is one, and otherwise a tracepoint. */
int find_points(struct finder *finder, const struct probe_spec *probe, point_list *points);

static inline bool probe_may_come_later(const struct request *request, const struct probe_spec *probe)
{
	return probe_kind_of(probe)->may_come_later && probe_kind_of(probe)->may_come_later(request, probe);
}
