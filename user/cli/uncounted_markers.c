#include "cli/uncounted_markers.h"

#include "base/log.h"
#include "lang/provider_advice.h"

static void name_needed_option(const struct probe_spec *probe)
{
	struct arena scratch = { 0 };
	bool is_hotspot = probe->provider && probe_matches_provider(probe, "hotspot");
	const char *option =
		is_hotspot ? marker_needed_option(arena_printf(&scratch, "hotspot:%s", probe->name)) : NULL;

	if (option)
		log_line("%s fires only if the JVM was started with %s.", probe->text, option);
	arena_free(&scratch);
}

void explain_uncounted_markers(const struct request *request)
{
	vec_each(start, &request->starts)
		name_needed_option(start);
	vec_each(phase, &request->phases)
		name_needed_option(&phase->start);
	vec_each(source, &request->state_sources)
		if (source->kind == STATE_MARK)
			name_needed_option(&source->mark.probe);
}
