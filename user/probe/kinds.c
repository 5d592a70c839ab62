#include "probe/kinds.h"

#include "probe/kernel_function.h"
#include "probe/tracepoint.h"
#include "probe/uprobe.h"
#include "probe/usdt.h"
#include "probe/watchpoint.h"

const struct probe_kind *probe_kind_of(const struct probe_spec *probe)
{
	static const struct probe_kind *const kinds[] = {
		[PROBE_MARKER] = &usdt_kind,
		[PROBE_USER_FUNCTION] = &uprobe_kind,
		[PROBE_KERNEL_FUNCTION] = &kernel_function_kind,
		[PROBE_TRACEPOINT] = &tracepoint_kind,
		[PROBE_RAW_TRACEPOINT] = &raw_tracepoint_kind,
		[PROBE_WATCHPOINT] = &watchpoint_kind,
	};

	return kinds[probe->kind];
}

int find_points(struct finder *finder, const struct probe_spec *probe, point_list *points)
{
	size_t count_before = points->count;
	int result = probe_kind_of(probe)->find(finder, probe, points);

	if (points->count == count_before && may_be_tracepoint(probe))
		return find_tracepoint_instead(finder, probe, result, points);
	return result;
}
