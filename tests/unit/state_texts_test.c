/* Whether a pattern can match the state, against trying fnmatch() on every text that the state can be. */
#include "state/possible.h"

#include <fnmatch.h>

#include "lang_support.h"

static const char *random_text(struct arena *arena, const char *alphabet, long longest)
{
	char *text = arena_array(arena, (size_t)longest + 1, 1);

	for (long i = random() % longest; i >= 0; i--)
		text[i] = alphabet[(size_t)random() % strlen(alphabet)];
	return text;
}

/* Each part is a phase with up to three names. */
static void make_state(struct plan *plan, struct arena *arena)
{
	for (uint32_t set = 0, count = 1 + (uint32_t)(random() % 3); set < count; set++) {
		vec_push(arena, &plan->parts,
			 (struct pk_part){ .kind = PK_PART_PHASE, .label_set = set, .joiner = set ? '/' : 0 });
		for (long value = random() % 4; value > 0; value--)
			vec_push(arena, &plan->labels,
				 (struct plan_label){ { set, (uint64_t)value }, random_text(arena, "ab/", 3) });
	}
}

static struct pk_test compile(struct plan *plan, const char *pattern, struct arena *arena)
{
	for (const char *at = pattern; *at; at++) {
		struct pk_token *token = vec_push(arena, &plan->tokens, (struct pk_token){ .is_star = *at == '*' });

		if (*at == '?')
			memset(token->bytes, 0xff, sizeof(token->bytes));
		else if (*at != '*')
			token->bytes[*at / 64] = 1ULL << *at % 64;
	}
	return (struct pk_test){ .token_count = (uint32_t)plan->tokens.count };
}

static bool any_text_matches(const struct plan *plan, const char *pattern, const char *start, size_t part,
			     struct arena *arena)
{
	string_list names = { 0 };

	if (part == plan->parts.count)
		return fnmatch(pattern, start, 0) == 0;
	vec_push(arena, &names, "none");
	vec_push(arena, &names, "unknown");
	vec_each(label, &plan->labels)
		if (label->key.set == part)
			vec_push(arena, &names, label->name);
	vec_each(name, &names)
		if (any_text_matches(plan, pattern, arena_printf(arena, "%s%s%s", start, part ? "/" : "", *name),
				     part + 1, arena))
			return true;
	return false;
}

static void a_pattern_can_match_only_if_some_state_does(void **state)
{
	size_t outcomes[2] = { 0 };

	for (int i = 0; i < 3000; i++) {
		struct plan plan = { 0 };
		const char *pattern = random_text(*state, "abn/**?", 7);
		struct pk_test test = compile(&plan, pattern, *state);

		make_state(&plan, *state);
		bool truth = any_text_matches(&plan, pattern, "", 0, *state);

		assert_int_equal(state_can_match(&plan, &test, STATE_ANY_TEXT), truth);
		outcomes[truth]++;
	}
	assert_true(outcomes[false] > 100 && outcomes[true] > 100);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		arena_test(a_pattern_can_match_only_if_some_state_does),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
