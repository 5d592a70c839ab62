#include "probe/kinds.h"

#include "probe/kernel_function.h"
#include "probe/uprobe.h"
#include "probe/usdt.h"

const struct probe_kind *probe_kind_of(const struct probe_spec *probe)
{
	static const struct probe_kind *const kinds[] = {
		[PROBE_MARKER] = &usdt_kind,
		[PROBE_USER_FUNCTION] = &uprobe_kind,
		[PROBE_KERNEL_FUNCTION] = &kernel_function_kind,
	};

	return kinds[probe->kind];
}
