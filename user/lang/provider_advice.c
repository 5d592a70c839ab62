#include "lang/provider_advice.h"

#include "base/error.h"
#include "base/match.h"

void hint_at_absent_marker(const struct probe_spec *probe)
{
	static const char *const removed[] = { "function__entry", "function__return", "line" };

	if (!probe->provider || glob_has_wildcard(probe->provider) || !probe_matches_provider(probe, "python"))
		return;
	/* A glob that also matches gc__start, which every release has, did not fail because of the removal. */
	if (marker_name_matches(probe->name, "gc__start"))
		return;
	for (size_t i = 0; i < COUNT_OF(removed); i++) {
		if (marker_name_matches(probe->name, removed[i])) {
			error_hint("Python 3.12 removed function__entry, function__return and line: they need 3.11 or "
				   "older, built with --with-dtrace");
			return;
		}
	}
}

const char *marker_needed_option(const char *full_name)
{
	/* HotSpot tests these flags before it reaches the markers, as they keep it off its fast paths. */
	static const struct {
		const char *pattern, *option;
	} options[] = {
		{ "hotspot:monitor__*", "-XX:+DTraceMonitorProbes" },
		{ "hotspot:method__entry", "-XX:+DTraceMethodProbes" },
		{ "hotspot:method__return", "-XX:+DTraceMethodProbes" },
		{ "hotspot:object__alloc", "-XX:+DTraceAllocProbes" },
	};

	for (size_t i = 0; i < COUNT_OF(options); i++)
		if (marker_name_matches(options[i].pattern, full_name))
			return options[i].option;
	return NULL;
}
