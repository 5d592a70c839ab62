#include "planner/key_reach.h"

#include "base/text.h"
#include "probe/kernel_function.h"
#include "tables.h"

/* A span from a function's entry to its own return stays in the task that made the call. */
static bool is_one_call(const struct request *request, const struct point *point)
{
	return !request->ends.count && point->kind->is_function;
}

/* A system call runs in its caller, and its arguments are the caller's own numbers. */
static bool is_at_system_call(const struct point *point)
{
	return is_system_call(point) || text_starts_with(point->name, "syscalls:") ||
	       text_starts_with(point->name, "raw_syscalls:");
}

static bool matches_by_task(const value_list *keys)
{
	vec_each(key, keys)
		if (key->source == VALUE_PID || key->source == VALUE_TID)
			return true;
	return false;
}

uint32_t reach_of_start(const struct request *request, const struct point *start)
{
	return start->kind->is_in_kernel && !is_one_call(request, start) && !is_at_system_call(start)
		       ? PK_SITE_GLOBAL_KEY
		       : 0;
}

uint32_t reach_of_end(const struct request *request, const struct point *end, const struct column *key)
{
	/* With -t, the other threads of a traced thread's process are out of scope, but may finish its work. */
	uint32_t in_other_threads = request->tids.count ? PK_SITE_ENDS_ANYWHERE : 0;

	if (is_one_call(request, end))
		return 0;
	if (!end->kind->is_in_kernel)
		return in_other_threads;
	if (is_at_system_call(end) && key->style != PROBEKIT_TEXT && !matches_by_task(&request->match))
		return PK_SITE_ENDS_OWN_PROCESS | in_other_threads;
	return PK_SITE_ENDS_ANYWHERE;
}
