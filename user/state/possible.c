/*
 * bpf/stages/state.h writes the state as its parts in a row, each one of a few kinds of text. Listing every
 * combination would take too long, so the pattern is run as an automaton instead: after each part, we keep the set of
 * its tokens that some text so far can have reached. Where in doubt the answer is "it can", so no warning is false.
 */
#include "state/possible.h"

#include <string.h>

struct matcher {
	const struct plan *plan;
	const struct pk_token *tokens;
	size_t token_count;
	enum state_texts texts;
	struct arena arena;
	bool *spare;
};

/* A set has a flag for each token, which is the next to match, and a last one for the pattern's end. */
static bool *new_set(struct matcher *matcher)
{
	return arena_array(&matcher->arena, matcher->token_count + 1, sizeof(bool));
}

static void add_set(const struct matcher *matcher, bool *into, const bool *from)
{
	for (size_t i = 0; i <= matcher->token_count; i++)
		into[i] |= from[i];
}

static void skip_stars(const struct matcher *matcher, bool *set)
{
	for (size_t i = 0; i < matcher->token_count; i++)
		set[i + 1] |= set[i] && matcher->tokens[i].is_star;
}

static bool takes_one_of(const struct pk_token *token, const char *bytes, size_t count)
{
	for (const unsigned char *byte = (const unsigned char *)bytes; count--; byte++)
		if (token->bytes[*byte / 64] >> *byte % 64 & 1)
			return true;
	return false;
}

/* Reads one byte, which may be any of those given. */
static void read_byte(const struct matcher *matcher, bool *set, const char *bytes, size_t count)
{
	set[matcher->token_count] = false;
	for (size_t i = matcher->token_count; i-- > 0;) {
		if (!set[i] || matcher->tokens[i].is_star)
			continue;
		set[i] = false;
		set[i + 1] |= takes_one_of(&matcher->tokens[i], bytes, count);
	}
	skip_stars(matcher, set);
}

static void read_text(const struct matcher *matcher, bool *set, const char *text)
{
	for (; *text; text++)
		read_byte(matcher, set, text, 1);
}

/* Leaves the set after the text in `spare`. */
static bool *after_text(const struct matcher *matcher, const bool *before, const char *text)
{
	memcpy(matcher->spare, before, matcher->token_count + 1);
	read_text(matcher, matcher->spare, text);
	return matcher->spare;
}

static void add_numbers(const struct matcher *matcher, const bool *before, const char *prefix, const char *digits,
			bool *after)
{
	bool *set = after_text(matcher, before, prefix);

	for (size_t length = 0; length < strlen("18446744073709551615"); length++) {
		read_byte(matcher, set, digits, strlen(digits));
		add_set(matcher, after, set);
	}
}

static bool mark_is_text(const struct plan *plan, uint8_t mark)
{
	vec_each(site, &plan->sites)
		if ((site->roles & PK_ROLE_MARK) && site->mark == mark &&
		    (plan->fetches.items[site->mark_value].flags & PK_FETCH_TEXT))
			return true;
	return false;
}

bool state_part_is_free_text(const struct plan *plan, const struct pk_part *part)
{
	if (part->kind == PK_PART_WATCH)
		return plan->fetches.items[part->fetch].flags & PK_FETCH_TEXT;
	if (part->kind == PK_PART_CLASSIFIER || part->kind == PK_PART_TAG)
		return true;
	/* A file that is loaded later brings its own names. */
	if (part->kind == PK_PART_PHASE)
		return plan->watches_for_files && plan->request->phase_providers.count;
	return plan->watches_for_files || mark_is_text(plan, part->mark);
}

static void add_values(const struct matcher *matcher, const struct pk_part *part, const bool *before, bool *after)
{
	add_set(matcher, after, after_text(matcher, before, "unknown"));
	if (part->kind != PK_PART_WATCH)
		add_set(matcher, after, after_text(matcher, before, "none"));
	vec_each(label, &matcher->plan->labels)
		if (label->key.set == part->label_set)
			add_set(matcher, after, after_text(matcher, before, label->name));
	if (matcher->texts == STATE_NAMES_ONLY)
		return;
	if (state_part_is_free_text(matcher->plan, part)) {
		bool is_reached = false;

		for (size_t i = 0; i <= matcher->token_count; i++)
			after[i] |= is_reached |= before[i];
	} else if (part->is_hex) {
		add_numbers(matcher, before, "0x", "0123456789abcdef", after);
	} else if (part->kind != PK_PART_PHASE) {
		add_numbers(matcher, before, "", "0123456789", after);
		add_numbers(matcher, before, "-", "0123456789", after);
	}
}

bool state_can_match(const struct plan *plan, const struct pk_test *test, enum state_texts texts)
{
	const struct pk_token *tokens = test->token_count ? &plan->tokens.items[test->first_token] : NULL;
	struct matcher matcher = { plan, tokens, test->token_count, .texts = texts };
	size_t count = plan->parts.count;
	bool **before_part = arena_array(&matcher.arena, count + 1, sizeof(*before_part));

	matcher.spare = new_set(&matcher);
	for (size_t i = 0; i <= count; i++)
		before_part[i] = new_set(&matcher);
	before_part[0][0] = true;
	skip_stars(&matcher, before_part[0]);
	for (size_t i = 0; i < count; i++) {
		const struct pk_part *part = &plan->parts.items[i];
		bool *set = before_part[i];

		if (part->joiner)
			read_byte(&matcher, set, &part->joiner, 1);
		/* A struct that cannot be read is one `unknown`, in place of all its fields. */
		if (part->later_fields)
			add_set(&matcher, before_part[i + 1 + part->later_fields],
				after_text(&matcher, set, "unknown"));
		read_text(&matcher, set, part->field);
		add_values(&matcher, part, set, before_part[i + 1]);
	}
	bool can_match = before_part[count][matcher.token_count];

	arena_free(&matcher.arena);
	return can_match;
}
