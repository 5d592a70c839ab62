#include "lang/filter.h"
#include "lang_support.h"

static const struct filter *parsed(const char *expression, struct arena *arena)
{
	const struct filter *filter = filter_parse(expression, arena);

	assert_succeeded(filter ? 0 : -1);
	return filter;
}

static void assert_refused(const char *expression, const char *message, struct arena *arena)
{
	assert_bad_input(filter_parse(expression, arena) ? 0 : -1, message);
}

static bool compare(enum filter_operator op, long left, long right)
{
	bool results[] = { left == right,  left != right, (left < right), left <= right,
			   (left > right), left >= right, left & right };

	return results[op];
}

static long number_of(const struct value_spec *value, const long *arguments)
{
	if (value->source == VALUE_NEGATION)
		return -number_of(value->operands[0], arguments);
	if (value->source == VALUE_BINARY)
		return number_of(value->operands[0], arguments) & number_of(value->operands[1], arguments);
	return value->source == VALUE_NUMBER ? (long)value->number : arguments[value->index];
}

static bool evaluate(const struct filter *filter, const long *arguments)
{
	switch (filter->kind) {
	case FILTER_AND:
		return evaluate(filter->left, arguments) && evaluate(filter->right, arguments);
	case FILTER_OR:
		return evaluate(filter->left, arguments) || evaluate(filter->right, arguments);
	case FILTER_NOT:
		return !evaluate(filter->left, arguments);
	default:
		return compare(filter->op, number_of(&filter->value, arguments),
			       (long)integer_bits(filter->operand.integer));
	}
}

struct sample {
	const char *text;
	bool truth;
	bool is_or;
};

static struct sample random_comparison(const long *arguments, struct arena *arena)
{
	static const char *const operators[] = { "==", "!=", "<", "<=", ">", ">=", "&" };
	long op = random() % 7, index = random() % 3, number = random() % 9 - 4, mask = random() % 8,
	     bits = random() & mask;

	switch (random() % 4) {
	case 0:
		return (struct sample){ arena_printf(arena, "arg%ld%s%ld", index, operators[op], number),
					compare(op, arguments[index], number), false };
	case 1:
		return (struct sample){ arena_printf(arena, "%ld %s arg%ld", number, operators[op], index),
					compare(op, number, arguments[index]), false };
	case 2:
		return (struct sample){ arena_printf(arena, "(arg%ld & %ld) %s %ld", index, mask, operators[op % 2],
						     bits),
					compare(op % 2, arguments[index] & mask, bits), false };
	default:
		return (struct sample){ arena_printf(arena, "arg%ld", index), arguments[index] != 0, false };
	}
}

/* Written with only the brackets that C needs. */
static struct sample random_expression(int depth, const long *arguments, struct arena *arena)
{
	if (!depth)
		return random_comparison(arguments, arena);
	struct sample a = random_expression(depth - 1, arguments, arena),
		      b = random_expression(depth - 1, arguments, arena);

	switch (random() % 3) {
	case 0:
		return (struct sample){ arena_printf(arena, "!(%s)", a.text), !a.truth, false };
	case 1:
		return (struct sample){ arena_printf(arena, "%s || %s", a.text, b.text), a.truth || b.truth, true };
	default:
		a.text = a.is_or ? arena_printf(arena, "(%s)", a.text) : a.text;
		b.text = b.is_or ? arena_printf(arena, "(%s)", b.text) : b.text;
		return (struct sample){ arena_printf(arena, "%s&&%s", a.text, b.text), a.truth && b.truth, false };
	}
}

static void trees_mean_what_c_would(void **state)
{
	for (int i = 0; i < 2000; i++) {
		long arguments[] = { random() % 9 - 4, random() % 9 - 4, random() % 9 - 4 };
		struct sample sample = random_expression(i % 5, arguments, *state);

		if (evaluate(parsed(sample.text, *state), arguments) != sample.truth)
			fail_msg("%s", sample.text);
	}
}

static void operands_keep_their_kind(void **state)
{
	struct filter_operand operand = parsed("duration > 1.5ms", *state)->operand;

	assert_true(operand.is_duration && operand.integer.magnitude == 1500000 && operand.column == 11);
	assert_int_equal(parsed("mode == 0644", *state)->operand.integer.magnitude, 0644);
	assert_int_equal(parsed("a != 0xffffffffffffffff", *state)->operand.integer.magnitude, UINT64_MAX);
	assert_string_equal(parsed("q == 'it\\'s \"\\x41\"\\n'", *state)->operand.text, "it's \"A\"\n");
	assert_int_equal(parsed("\"bash\" == comm", *state)->value.source, VALUE_COMM);
	operand = parsed("(comm !~ kworker/*)", *state)->operand;
	assert_true(operand.kind == OPERAND_WORD && !operand.value);
	assert_string_equal(operand.text, "kworker/*");
	assert_string_equal(parsed("comm == 7zip", *state)->operand.text, "7zip");
	assert_int_equal(parsed("count<file->f_pos", *state)->operand.value->source, VALUE_FIELD);
}

static void mistakes_are_named(void **state)
{
	static const char *const cases[][2] = {
		{ "", "expected a value" },
		{ "pid = 1", "write ==" },
		{ "pid == 1 AND tid == 2", "write &&" },
		{ "pid == 1 | tid == 2", "write ||" },
		{ "not pid", "write !" },
		{ "pid <> 1", "write !=" },
		{ "comm like 'a%'", "write ~" },
		{ "duration > 10 ms", "unit straight after" },
		{ "1 < arg0 < 5", "join comparisons" },
		{ "comm == \"bash", "never closed" },
		{ "comm == \"a\\0\"", "the escapes are" },
		{ "(pid == 1", "never closed" },
		{ "pid == 1)", "never opened" },
		{ "pid ==", "expected a number" },
		{ "(a & 1) == 2", "never matches" },
		{ "a == 99999999999999999999", "64 bits" },
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++)
		assert_refused(cases[i][0], cases[i][1], *state);
}

static void the_caret_counts_cells_not_bytes(void **state)
{
	assert_refused("q == \"\u00e9\u6f22\" or", "\n  q == \"\u00e9\u6f22\" or\n             ^", *state);
	assert_refused(arena_printf(*state, "pid == 1%5000s?", ""),
		       arena_printf(*state, "\n  ...%60s?\n  %63s^", "", ""), *state);
}

static void limits_are_exact(void **state)
{
	const char *wide = "pid", *deep = "pid == 1";

	for (int i = 1; i < MAX_FILTER_COMPARISONS; i++)
		wide = arena_printf(*state, "%s || pid", wide);
	for (int i = 0; i < MAX_FILTER_DEPTH; i++)
		deep = arena_printf(*state, "(%s)", deep);
	parsed(wide, *state);
	parsed(deep, *state);
	assert_refused(arena_printf(*state, "%s && tid", wide), "at most 64 comparisons", *state);
	assert_refused(arena_printf(*state, "!%s", deep), "at most 64 levels", *state);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		arena_test(trees_mean_what_c_would), arena_test(operands_keep_their_kind),
		arena_test(mistakes_are_named),	     arena_test(the_caret_counts_cells_not_bytes),
		arena_test(limits_are_exact),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
