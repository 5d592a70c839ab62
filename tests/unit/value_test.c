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
	assert_int_equal(values.items[0].operands[1]->index, 1);
	assert_int_equal(values.items[1].length, 16);
	assert_true(values.items[2].cast.size == 2 && values.items[2].cast.is_signed);
	assert_true(values.items[3].cast.size == 0 && values.items[3].cast.is_hex);
	assert_true(values.items[0].is_string && values.items[4].is_string && !values.items[3].is_string);
}

/* The tree with every bracket written out. */
static const char *shape(const struct value_spec *value, struct arena *arena)
{
	static const char *const operators[] = { "+", "-", "*", "/", "%", "&", "|", "^", "<<", ">>" };
	static const char *const prefixes[] = { [VALUE_DEREFERENCE] = "*", "&", "-", "~" };
	const char *left = value->operands[0] ? shape(value->operands[0], arena) : NULL;
	const char *right = value->operands[1] ? shape(value->operands[1], arena) : NULL;
	const char *suffix = value->cast.size ? arena_printf(arena, ":%d", 8 * value->cast.size) : "";

	switch (value->source) {
	case VALUE_NUMBER:
		return arena_printf(arena, "%llu", (unsigned long long)value->number);
	case VALUE_FIELD:
		return arena_printf(arena, "(%s.%s)%s", left, value->name, suffix);
	case VALUE_INDEX:
		return arena_printf(arena, "(%s[%s])%s", left, right, suffix);
	case VALUE_BINARY:
		return arena_printf(arena, "(%s%s%s)%s", left, operators[value->operation], right, suffix);
	case VALUE_CAST:
		return arena_printf(arena, "({%s%.*s}%s)", value->type.name, (int)value->type.stars, "***", left);
	case VALUE_CALL:
		return arena_printf(arena, "%s(%s,%s)", value->name, left, right ?: "");
	default:
		return left ? arena_printf(arena, "(%s%s)%s", prefixes[value->source], left, suffix)
			    : arena_printf(arena, "%s%s", value->name, suffix);
	}
}

static void operators_bind_as_in_c(void **state)
{
	static const char *const cases[][2] = {
		{ "a|b^c&d<<e+f*g", "(a|(b^(c&(d<<(e+(f*g))))))" },
		{ "a-b-c/d%e>>1", "(((a-b)-((c/d)%e))>>1)" },
		{ "*a->b[2].c", "(*(((a.b)[2]).c))" },
		{ "**a:u32", "(*(*a)):32" },
		{ "-*a:u8 + b:s16", "((-(*a):8)+b:16)" },
		{ "a - -b * *c & &d", "((a-((-b)*(*c)))&(&d))" },
		{ "a+8:str", "str((a+8),)" },
		{ "a[010]+010+0x10ul+1ms", "((((a[10])+8)+16)+1000000)" },
		{ "(const unsigned long)a+1", "(({unsigned long}a)+1)" },
		{ "((struct b * const *)a)[i+1]", "(({struct b**}a)[(i+1)])" },
		{ "(Oid)(a)", "({Oid}a)" },
		{ "(u8)-a", "({u8}(-a))" },
		{ "(a)-b", "(a-b)" },
		{ "(a*b)*c", "((a*b)*c)" },
		{ "(a[1])-c", "((a[1])-c)" },
		{ "(ns::T<int, 2> *)a", "({ns::T<int, 2>*}a)" },
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		struct value_spec value = parsed(i % 2 ? value_parse : variable_parse, cases[i][0], *state);

		assert_string_equal(shape(&value, *state), cases[i][1]);
	}
}

static void a_wrong_guess_at_a_cast_can_be_undone(void **state)
{
	struct value_spec value = parsed(value_parse, "(Oid)*a->b+(u8)-1", *state);
	string_list misjudged = { (const char *[]){ "Oid", "u8" }, 2, 2 };

	assert_string_equal(shape(value_reparse(&value, false, &misjudged, *state), *state),
			    "((({Oid}(*(a.b)))+u8)-1)");
}

static void columns_can_be_named(void **state)
{
	value_list values = { 0 };

	assert_succeeded(value_list_parse("url = str(arg0,4),pid", *state, &values));
	assert_string_equal(value_column_name(&values.items[0]), "url");
	assert_string_equal(values.items[0].text, "str(arg0,4)");
	assert_string_equal(value_column_name(&values.items[1]), "pid");
	assert_bad_input(value_list_parse("pid=tid", *state, &values), "two columns are named pid");
}

static void limits_are_exact(void **state)
{
	const char *wide = "-a", *deep = "a";
	struct value_spec value;

	for (int i = 2; i < MAX_VALUE_NODES; i += 2)
		wide = arena_printf(*state, "%s+a", wide);
	for (int i = 0; i < MAX_VALUE_DEPTH; i++)
		deep = arena_printf(*state, "(%s)", deep);
	parsed(value_parse, wide, *state);
	parsed(value_parse, deep, *state);
	assert_bad_input(value_parse(arena_printf(*state, "-%s", wide), *state, &value), "at most 128 names");
	assert_bad_input(value_parse(arena_printf(*state, "-%s", deep), *state, &value), "at most 32 levels");
}

static void variables_have_files_namespaces_and_addresses(void **state)
{
	assert_string_equal(parsed(variable_parse, "state", *state).name, "state");
	assert_string_equal(parsed(variable_parse, "app::Pool<int>::mode:u8", *state).name, "app::Pool<int>::mode");
	assert_string_equal(parsed(variable_parse, "calls.0", *state).name, "calls.0");
	assert_string_equal(parsed(variable_parse, "*src/my-io.c:mode:u32", *state).operands[0]->source_file,
			    "src/my-io.c");
	assert_null(parsed(variable_parse, "point.c:u32", *state).source_file);
	assert_int_equal(parsed(variable_parse, "0x7ffe0010:s64", *state).number, 0x7ffe0010);
}

static void bad_values_say_why(void **state)
{
	static const char *const cases[][2] = {
		{ "", "expected a value" },
		{ "arg12", "arg0 to arg11" },
		{ "arg0:u7", "expected a type" },
		{ "str(arg0", "expected ')'" },
		{ "str(arg0,0)", "a length is" },
		{ "len(arg0)", "no function len()" },
		{ "a->", "a field's name" },
		{ "a[i", "expected ']'" },
		{ "arg0 + * ", "arg0 + * \n           ^" },
		{ "str(arg0) + 1", "str(arg0) is text" },
		{ "1.5 * arg0", "a whole number" },
		{ "arg0 > 1", "only a filter" },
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
		arena_test(operators_bind_as_in_c),
		arena_test(a_wrong_guess_at_a_cast_can_be_undone),
		arena_test(columns_can_be_named),
		arena_test(limits_are_exact),
		arena_test(variables_have_files_namespaces_and_addresses),
		arena_test(bad_values_say_why),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
