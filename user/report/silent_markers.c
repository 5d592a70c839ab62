#include "report/silent_markers.h"

#include "base/log.h"
#include "base/text.h"

/* An option, and the first probe that needs it. A hit of any such probe shows that the option is on. */
struct needed_option {
	const char *option, *probe;
	bool is_on;
};

struct survey {
	struct arena arena;
	VEC(struct needed_option) options;
};

static void note_probe(struct survey *survey, const char *probe, const char *option, bool has_hits)
{
	vec_each(known, &survey->options) {
		if (text_equals(known->option, option)) {
			known->is_on |= has_hits;
			return;
		}
	}
	vec_push(&survey->arena, &survey->options, (struct needed_option){ option, probe, has_hits });
}

static bool has_row_with_hits(const struct table *totals, const char *probe)
{
	vec_each(row, &totals->rows)
		if ((*row)->count && text_equals((*row)->probe, probe))
			return true;
	return false;
}

static bool had_event(const struct summary *summary, const char *option)
{
	vec_each(seen, &summary->options_seen)
		if (text_equals(*seen, option))
			return true;
	return false;
}

bool has_markers_that_need_options(const struct schema *schema)
{
	vec_each(probe, &schema->probes)
		if (probe->needed_option)
			return true;
	return false;
}

void explain_silent_markers(const struct summary *summary, const struct table *totals)
{
	struct survey survey = { 0 };

	vec_each(probe, &summary->schema->probes)
		if (probe->needed_option)
			note_probe(&survey, probe->name, probe->needed_option,
				   had_event(summary, probe->needed_option) ||
					   (totals && has_row_with_hits(totals, probe->name)));
	vec_each(needed, &survey.options)
		if (!needed->is_on)
			log_warning("%s had no hits: it fires only if the JVM was started with %s", needed->probe,
				    needed->option);
	arena_free(&survey.arena);
}
