#include "probe/watchpoint.h"

#include <sys/param.h>

#include "base/error.h"
#include "base/text.h"
#include "probe/placement.h"

const struct watched_word *watched_word_named(const struct finder *finder, const char *text)
{
	const struct watched_word *word = finder->watched_words;

	while (word && !text_equals(word->text, text))
		word = word->next;
	return word;
}

static int find(struct finder *finder, const struct probe_spec *probe, point_list *points)
{
	const struct watched_word *word = watched_word_named(finder, probe->variable->text);

	if (!word)
		return fail_input_hint("trace it without -l",
				       "a watchpoint names one variable, so there is nothing to list");
	vec_push(finder->arena, points,
		 (struct point){ .kind = &watchpoint_kind, .name = word->text, .file = word->file, .word = word });
	return 0;
}

static bool is_excluded_by(const struct point *point, const struct probe_spec *excluded)
{
	return excluded->variable && text_equals(excluded->variable->text, point->name);
}

static const char *spelling(const struct point *point, struct arena *arena)
{
	return arena_printf(arena, "watchpoint:%s", point->name);
}

static bool declare_arguments(struct finder *finder, struct point *point)
{
	vec_push(finder->arena, &point->arguments,
		 (struct argument){ "value", point->word->type,
				    .location = location_in_register(PK_STORED_VALUE, "the variable") });
	vec_push(finder->arena, &point->arguments,
		 (struct argument){ "previous", point->word->type,
				    .location = location_in_register(PK_PREVIOUS_VALUE, "the last store") });
	return true;
}

/* A span lasts until the next store. */
static const char *find_ends(struct finder *finder, const struct point *start,
			     bool may_add_files __attribute__((unused)), point_list *ends)
{
	vec_push(finder->arena, ends, *start);
	return start->name;
}

static struct place place_of(const struct point *point)
{
	return (struct place){ point->kind, point->word->cell, point->is_return };
}

/* The next store ends a span, from any depth of the stack, and from any thread that shares the variable. */
static uint32_t flags_to_end_own_spans(const struct watched_word *word)
{
	return PK_SITE_ALWAYS_NESTS | (word->is_for_each_thread ? 0 : PK_SITE_SPAN_BY_PROCESS);
}

static int place(struct placement *placement, uint32_t site)
{
	const struct site_draft *draft = &placement->sites->drafts.items[site];
	struct pk_settings *settings = &placement->sites->plan->settings;
	struct pk_cell *cell = &settings->cells[draft->point.word->cell];

	if (cell->site_count == PK_MAX_SITES_PER_CELL)
		return fail_input("%s can be watched for at most %d purposes", draft->point.name,
				  PK_MAX_SITES_PER_CELL);
	if (!placement->finder->request->ends.count)
		site_numbered(placement->sites, site)->flags |= flags_to_end_own_spans(draft->point.word);
	cell->sites[cell->site_count++] = site;
	cell->needs_previous |= (draft->registers >> PK_PREVIOUS_VALUE) & 1;
	settings->sites_per_cell = MAX(settings->sites_per_cell, cell->site_count);
	return 0;
}

const struct probe_kind watchpoint_kind = {
	.needs_each_name = true,
	.find = find,
	.is_excluded_by = is_excluded_by,
	.spelling = spelling,
	.declare_arguments = declare_arguments,
	.find_ends = find_ends,
	.place_of = place_of,
	.place = place,
};
