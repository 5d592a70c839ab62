#include "lang/value.h"

#include "lang_support.h"

static struct value_spec parsed(int (*parse)(const char *, struct arena *, struct value_spec *), const char *text,
				struct arena *arena)
{
	struct value_spec value;

	assert_succeeded(parse(text, arena, &value));
	assert_string_equal(value.text, text);
	return value;
}

static void sources_are_told_apart(void **state)
{
	assert_int_equal(parsed(value_parse, "arg11", *state).index, 11);
	assert_int_equal(parsed(value_parse, "stack", *state).source, VALUE_STACK);
	assert_int_equal(parsed(value_parse, "pid", *state).source, VALUE_PID);
	assert_int_equal(parsed(value_parse, "args->pid", *state).source, VALUE_NAMED);
	assert_string_equal(parsed(value_parse, "args.pid", *state).name, "pid");
	assert_string_equal(parsed(value_parse, "argv", *state).name, "argv");
	assert_string_equal(parsed(value_parse, "str", *state).name, "str");
	assert_string_equal(parsed(value_parse, "stream", *state).name, "stream");
}

static void strings_and_casts_parse(void **state)
{
	value_list values = { 0 };

	assert_succeeded(value_list_parse("str(arg0, arg1) , str(buf,16),arg2:s16,flags:hex,p:str", *state, &values));
	assert_int_equal(values.count, 5);
	assert_string_equal(values.items[0].text, "str(arg0, arg1)");
	assert_int_equal(values.items[0].length_value->index, 1);
	assert_int_equal(values.items[1].length, 16);
	assert_true(values.items[2].cast.size == 2 && values.items[2].cast.is_signed);
	assert_true(values.items[3].cast.size == 0 && values.items[3].cast.is_hex);
	assert_true(values.items[0].is_string && values.items[4].is_string && !values.items[3].is_string);
}

static void paths_keep_their_order_with_stars_last(void **state)
{
	static const char *const spellings[] = { [STEP_FIELD] = ".f", [STEP_ARROW] = "->f", [STEP_INDEX] = "[0x10]" };

	for (int i = 0; i < 300; i++) {
		size_t stars = random() % 3, count = random() % 5, kinds[4];
		const char *text = arena_printf(*state, "%.*sname", (int)stars, "**");

		for (size_t j = 0; j < count; j++) {
			kinds[j] = random() % COUNT_OF(spellings);
			text = arena_printf(*state, "%s%s", text, spellings[kinds[j]]);
		}
		struct value_spec value = parsed(i % 2 ? value_parse : variable_parse, text, *state);

		assert_int_equal(value.steps.count, count + stars);
		for (size_t j = 0; j < count + stars; j++) {
			assert_int_equal(value.steps.items[j].kind, j < count ? kinds[j] : STEP_DEREFERENCE);
			assert_int_equal(value.steps.items[j].index, j < count && kinds[j] == STEP_INDEX ? 16 : 0);
		}
	}
}

static void variables_have_files_namespaces_and_addresses(void **state)
{
	assert_string_equal(parsed(variable_parse, "state", *state).name, "state");
	assert_string_equal(parsed(variable_parse, "app::Pool<int>::mode:u8", *state).name, "app::Pool<int>::mode");
	assert_string_equal(parsed(variable_parse, "calls.0", *state).name, "calls.0");
	assert_string_equal(parsed(variable_parse, "*src/my-io.c:mode:u32", *state).source_file, "src/my-io.c");
	assert_null(parsed(variable_parse, "point.c:u32", *state).source_file);
	assert_int_equal(parsed(variable_parse, "0x7ffe0010:s64", *state).address, 0x7ffe0010);
}

static void bad_values_say_why(void **state)
{
	static const char *const cases[][2] = {
		{ "", "expected a value" },
		{ "arg12", "arg0 to arg11" },
		{ "arg0:u7", "expected a type" },
		{ "str(arg0", "expected ')'" },
		{ "str(arg0,0)", "a length is" },
		{ "len(arg0)", "only function is str()" },
		{ "a->", "a field's name" },
		{ "a[i]", "an index is a constant" },
		{ "*a->b->c->d->e->f->g", "at most 6 pointers" },
		{ "pid->level", "write args.pid" },
		{ "arg0 arg1", "unexpected text after arg0" },
	};
	struct value_spec value;

	for (size_t i = 0; i < COUNT_OF(cases); i++)
		assert_bad_input(value_parse(cases[i][0], *state, &value), cases[i][1]);
	assert_bad_input(variable_parse("601040", *state, &value), "an address is 0x");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		arena_test(sources_are_told_apart),
		arena_test(strings_and_casts_parse),
		arena_test(paths_keep_their_order_with_stars_last),
		arena_test(variables_have_files_namespaces_and_addresses),
		arena_test(bad_values_say_why),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
