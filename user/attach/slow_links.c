/*
 * Without uprobe_multi, each uprobe is a perf event. Closing one waits for an RCU grace period in
 * perf_trace_event_unreg(), under a global mutex, so no number of threads can remove them much faster. Sharing one
 * event among many uprobes would take a write to tracefs, which a killed tracer would leave behind.
 */
#include "attach/slow_links.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/log.h"
#include "loader/features.h"

#define DEFAULT_MAX_UPROBES 1000
#define REMOVALS_PER_SECOND 10
#define REPORT_INTERVAL_NS (5 * NS_PER_SECOND)

int slow_links_check(const struct request *request, size_t uprobes)
{
	uint64_t limit = request->max_uprobes ?: DEFAULT_MAX_UPROBES;

	if (uprobes <= limit)
		return 0;
	error_set(STATUS_BAD_INPUT,
		  "%zu uprobes are too many for the kernel to remove one by one: the limit is %" PRIu64, uprobes,
		  limit);
	return fail_hint("narrow the pattern, or allow the wait at the end (up to about %zu s) with --max-uprobes %zu",
			 uprobes / REMOVALS_PER_SECOND + 1, uprobes);
}

int slow_links_check_plan(const struct plan *plan, size_t running)
{
	const struct request *request = plan->request;
	size_t processes = running + (request->command != NULL);
	size_t for_any = 0, for_each = 0;

	vec_each(file, &plan->files) {
		if ((*file)->target->is_library && request_probes_per_process(request))
			for_each += (*file)->uprobes.count;
		else
			for_any += (*file)->uprobes.count;
	}
	if (for_any && feature_uprobe_multi() == 0)
		for_any = 0;
	if (for_each && feature_uprobe_multi_covers_threads())
		for_each = 0;
	if (slow_links_check(request, for_any + for_each * processes) == 0)
		return 0;
	if (for_each && processes > 1)
		error_hint("libraries are probed in each of %zu processes; --exact probes them once for all",
			   processes);
	return -1;
}

void slow_links_await(struct link_reaper *reaper)
{
	while (!link_reaper_wait_until(reaper, monotonic_ns() + REPORT_INTERVAL_NS))
		log_line("Detaching: %zu to go.", link_reaper_backlog(reaper));
}
