#include "planner/misspelt_names.h"

#include <stdlib.h>
#include <string.h>

#include "base/log.h"
#include "base/match.h"
#include "base/text.h"
#include "state/possible.h"
#include "value/label_hints.h"

/* What joins the parts of a state, and a pattern's wildcards. */
#define NAME_SEPARATORS "/,=*?"

static bool is_negated(const struct filter *node)
{
	return node->op == OPERATOR_NOT_EQUAL || node->op == OPERATOR_NOT_GLOB;
}

static bool is_pattern(const struct filter *node)
{
	return node->op == OPERATOR_GLOB || node->op == OPERATOR_NOT_GLOB;
}

static const char *spell(const struct filter *node, struct arena *arena)
{
	const char *quote = node->operand.kind == OPERAND_STRING ? "\"" : "";
	const char *sign = is_pattern(node) ? is_negated(node) ? "!~" : "~" : is_negated(node) ? "!=" : "==";

	return arena_printf(arena, "%s %s %s%s%s", node->value.text, sign, quote, node->operand.text, quote);
}

static bool has_label(const label_list *labels, const char *name)
{
	vec_each(label, labels)
		if (text_equals(label->name, name))
			return true;
	return false;
}

/* A name may itself have a slash in it, so the whole text is tried as well as each word that is not a name. */
static const char *ask_about_state(const label_list *labels, const char *text, struct arena *arena)
{
	const char *question = has_label(labels, text) ? NULL : ask_if_meant(labels, text, arena);

	for (char *rest = arena_strdup(arena, text); rest && !question;) {
		const char *word = strsep(&rest, NAME_SEPARATORS);
		bool is_field = rest && text[strlen(text) - strlen(rest) - 1] == '=';

		if (*word && !is_field && !has_label(labels, word))
			question = ask_if_meant(labels, word, arena);
	}
	return question;
}

static const char *example_of_state(const struct plan *plan, struct arena *arena)
{
	const char *text = "";

	vec_each(part, &plan->parts) {
		const char *name = NULL;

		vec_each(label, &plan->labels)
			if (!name && label->key.set == part->label_set)
				name = label->name;
		if (!name)
			name = state_part_is_free_text(plan, part) ? "TEXT" : part->is_hex ? "0x1" : "1";
		text = arena_printf(arena, "%s%.1s%s%s", text, &part->joiner, part->field, name);
	}
	return text;
}

static const char *advise_on_state(const struct plan *plan, const char *text, struct arena *arena)
{
	label_list labels = { 0 };

	vec_each(label, &plan->labels)
		vec_push(arena, &labels, (struct label){ label->key.value, label->name });
	const char *question = ask_about_state(&labels, text, arena);

	if (question)
		return question;
	if (plan->parts.count > 1 || plan->parts.items[0].field[0])
		return arena_printf(arena, "a whole state looks like \"%s\", and ~ with * matches a part of it",
				    example_of_state(plan, arena));
	if (labels.count)
		return list_names(&labels, arena);
	return arena_printf(arena, "it is a number, such as %s, unless --labels FILE names it",
			    example_of_state(plan, arena));
}

/* A number that has a name is only ever written as that name. NULL unless `text` is such a number. */
static const char *name_of_number(const struct plan *plan, const struct filter *node)
{
	const struct pk_part *part = plan->parts.items;
	const char *text = node->operand.text, *name = NULL;
	char *end;
	uint64_t value = strtoull(text, &end, part->is_hex ? 16 : 10);

	if (node->operand.kind == OPERAND_INTEGER || plan->parts.count > 1 || end == text || *end ||
	    state_part_is_free_text(plan, part))
		return NULL;
	vec_each(label, &plan->labels) {
		if (text_equals(label->name, text))
			return NULL;
		if (label->key.value == value)
			name = label->name;
	}
	return name;
}

/* NULL if the comparison can match. */
static const char *why_state_cannot_match(const struct filter_table *filter, size_t row, struct arena *arena)
{
	const struct plan *plan = filter->plan;
	const struct filter *node = filter->comparisons.items[row];
	const char *name = name_of_number(plan, node);

	if (name)
		return arena_printf(arena, "that number is named %s", name);
	if (state_can_match(plan, &plan->tests.items[row], STATE_ANY_TEXT))
		return NULL;
	return advise_on_state(plan, node->operand.text, arena);
}

static const char *why_ip_cannot_match(const struct sites *sites, const struct filter *node, struct arena *arena)
{
	const struct plan *plan = sites->plan;
	label_list functions = { 0 };

	if (plan->watches_for_files)
		return NULL;
	for (size_t site = 0; site < plan->sites.count; site++) {
		const struct point *point = site_point(sites, (uint32_t)site);

		if (!(plan->sites.items[site].roles & (PK_ROLE_EVENT | PK_ROLE_SPAN_START)))
			continue;
		if (!point->kind->code_label || glob_matches(node->operand.text, point->name))
			return NULL;
		vec_push(arena, &functions, (struct label){ .name = point->name });
	}
	return ask_if_meant(&functions, node->operand.text, arena) ?: "no traced probe has that name";
}

static bool compares_state(const struct filter_table *filter, size_t row)
{
	return filter->plan->parts.count && filter->comparisons.items[row]->value.source == VALUE_STATE;
}

void warn_of_impossible_names(const struct filter_table *filter, const struct sites *sites)
{
	const struct plan *plan = filter->plan;
	struct arena scratch = { 0 };

	for (size_t row = 0; row < filter->comparisons.count; row++) {
		const struct filter *node = filter->comparisons.items[row];
		const char *advice = NULL;

		if (filter->slots->list.items[plan->tests.items[row].left_slot].kind == SLOT_IP_TEST)
			advice = why_ip_cannot_match(sites, node, &scratch);
		else if (compares_state(filter, row))
			advice = why_state_cannot_match(filter, row, &scratch);
		if (advice)
			log_warning("%s %s; %s", spell(node, &scratch),
				    is_negated(node) ? "is always true, as the two can never match" : "can never match",
				    advice);
	}
	arena_free(&scratch);
}

void warn_of_unseen_states(const struct filter_table *filter, uint64_t unmatched)
{
	const struct plan *plan = filter->plan;
	struct arena scratch = { 0 };

	for (size_t row = 0; row < filter->comparisons.count; row++) {
		const struct filter *node = filter->comparisons.items[row];

		/* A name that is known but never came up is a true 0. An impossible one has had its warning. */
		if (!(unmatched >> row & 1) || !compares_state(filter, row) ||
		    state_can_match(plan, &plan->tests.items[row], STATE_NAMES_ONLY) ||
		    why_state_cannot_match(filter, row, &scratch))
			continue;
		log_warning("%s was %s true: no %s that was tested ever had such a state; without the filter, %s shows "
			    "the states that occur",
			    spell(node, &scratch), is_negated(node) ? "always" : "never",
			    plan->request->sampled ? "sample" : "hit",
			    plan->request->sampled ? "the profile" : "--by state");
	}
	arena_free(&scratch);
}
