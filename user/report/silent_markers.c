#include "report/silent_markers.h"

#include "base/log.h"
#include "base/text.h"
#include "lang/provider_advice.h"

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

static void report(struct survey *survey)
{
	vec_each(needed, &survey->options)
		if (!needed->is_on)
			log_warning("%s had no hits: it fires only if the JVM was started with %s", needed->probe,
				    needed->option);
	arena_free(&survey->arena);
}

void explain_silent_rows(const struct schema *schema, const struct table *totals)
{
	struct survey survey = { 0 };

	vec_each(probe, &schema->probes) {
		const char *option = probe->needed_option ?: marker_needed_option(probe->name);

		if (option)
			note_probe(&survey, probe->name, option, has_row_with_hits(totals, probe->name));
	}
	report(&survey);
}

/* Nothing counts the hits of a gate, an end, a mark or a phase, so all that can be given is the condition. */
static void note_steering(const struct probe_spec *probe)
{
	struct arena scratch = { 0 };
	bool is_hotspot = probe->kind == PROBE_MARKER && probe->provider && probe_matches_provider(probe, "hotspot");
	const char *option =
		is_hotspot ? marker_needed_option(arena_printf(&scratch, "hotspot:%s", probe->name)) : NULL;

	if (option)
		log_line("%s fires only if the JVM was started with %s.", probe->text, option);
	arena_free(&scratch);
}

static void note_all_steering(const struct request *request)
{
	vec_each(start, &request->starts)
		note_steering(start);
	vec_each(phase, &request->phases)
		note_steering(&phase->start);
	vec_each(source, &request->state_sources)
		if (source->kind == STATE_MARK)
			note_steering(&source->mark.probe);
}

void explain_silent_markers(const struct event_decoder *decoder, const struct totals_source *totals)
{
	const struct plan *plan = decoder->plan;
	struct table *table = NULL;
	struct survey survey = { 0 };

	vec_each(probe, &plan->schema.probes) {
		if (!probe->needed_option)
			continue;
		if (plan->settings.totals && !table)
			table = totals_read(totals);
		note_probe(&survey, probe->name, probe->needed_option,
			   event_decoder_has_seen_option(decoder, probe->needed_option) ||
				   (table && has_row_with_hits(table, probe->name)));
	}
	report(&survey);
	table_free(table);
	note_all_steering(plan->request);
}
