#include "sys/kernel/event_format.h"

#include <inttypes.h>

#include "base/text.h"
#include "lang_support.h"

#define FIELD(declaration, offset, size, is_signed)                                                                    \
	"\tfield:" declaration ";\toffset:" #offset ";\tsize:" #size ";\tsigned:" #is_signed ";\n"

/* BIT_N is N, and no other name is known. */
static bool find_bit(void *context __attribute__((unused)), const char *name, uint64_t *value)
{
	if (!text_starts_with(name, "BIT_"))
		return false;
	*value = strtoull(name + strlen("BIT_"), NULL, 10);
	return true;
}

static const struct enumerator_source bits = { .find = find_bit };

static struct event_format parse(const char *group, const char *fields, const char *print, struct arena *arena)
{
	const char *text = arena_printf(arena, "name: sample\nID: 42\nformat:\n%s\n%s\nprint fmt: %s\n",
					FIELD("unsigned short common_type", 0, 2, 0), fields, print);
	struct event_format format;

	assert_true(event_format_parse(text, group, arena, &format));
	assert_int_equal(format.id, 42);
	event_format_add_symbols(&format, &bits, arena);
	return format;
}

static struct type *type_of_x(const char *field, const char *print, struct arena *arena)
{
	struct event_format format = parse("test", field, print, arena);

	return event_format_field(&format, "x")->type;
}

static const char *names_of(const struct type *type, struct arena *arena)
{
	const char *text = "";

	vec_each(label, &type->enumerators)
		text = arena_printf(arena, "%s%" PRId64 "=%s ", text, (int64_t)label->value, label->name);
	return text;
}

static void fields_read_back_as_they_were_declared(void **state)
{
	static const struct declared {
		const char *before, *after;
		uint32_t size;
		enum type_kind kind;
		enum field_storage storage;
		uint64_t element_size;
	} kinds[] = {
		{ "pid_t", "", 4, TYPE_INTEGER, FIELD_IN_PLACE, 0 },
		{ "enum colour", "", 1, TYPE_INTEGER, FIELD_IN_PLACE, 0 },
		{ "const char *", "", 8, TYPE_POINTER, FIELD_IN_PLACE, 1 },
		{ "const char *const *", "", 8, TYPE_POINTER, FIELD_IN_PLACE, 8 },
		{ "char", "[16]", 16, TYPE_ARRAY, FIELD_IN_PLACE, 1 },
		{ "unknown_t", "[3]", 12, TYPE_ARRAY, FIELD_IN_PLACE, 4 },
		{ "struct timespec64", "", 16, TYPE_ARRAY, FIELD_IN_PLACE, 1 },
		{ "__data_loc u64[]", "", 4, TYPE_ARRAY, FIELD_DATA_LOC, 8 },
		{ "__data_loc cpumask_t", "", 4, TYPE_ARRAY, FIELD_DATA_LOC, 1 },
		{ "__rel_loc char[]", "", 4, TYPE_ARRAY, FIELD_REL_LOC, 1 },
	};

	for (int round = 0; round < 200; round++) {
		const struct declared *chosen[20];
		size_t count = (size_t)random() % COUNT_OF(chosen);
		const char *fields = "";

		for (size_t i = 0; i < count; i++) {
			chosen[i] = &random_item(kinds);
			fields =
				arena_printf(*state, "%s\tfield:%s f%zu%s;\toffset:%zu;\tsize:%u;\tsigned:0;\n", fields,
					     chosen[i]->before, i, chosen[i]->after, 8 + 16 * i, chosen[i]->size);
		}
		struct event_format format = parse("test", fields, "\"\"", *state);

		assert_int_equal(format.fields.count, count);
		for (size_t i = 0; i < count; i++) {
			const struct event_field *field = event_format_field(&format, arena_printf(*state, "f%zu", i));

			assert_int_equal(field->offset, 8 + 16 * i);
			assert_int_equal(field->storage, chosen[i]->storage);
			assert_int_equal(field->type->kind, chosen[i]->kind);
			assert_int_equal(field->type->target ? field->type->target->size : 0, chosen[i]->element_size);
		}
	}
}

static void a_system_calls_arguments_have_their_declared_types(void **state)
{
	struct event_format format =
		parse("syscalls",
		      FIELD("int dfd", 16, 8, 0) FIELD("const char * path", 24, 8, 0) FIELD("char * out", 32, 8, 0)
			      FIELD("__data_loc char[] copy", 40, 4, 0),
		      "\"\"", *state);

	assert_int_equal(format.fields.count, 3);
	assert_int_equal(format.fields.items[0].type->size, 4);
	assert_true(format.fields.items[0].type->is_signed);
	assert_true(type_is_string(format.fields.items[1].type));
	assert_false(type_is_string(format.fields.items[2].type));
}

static void names_are_taken_only_where_they_describe_the_field(void **state)
{
	static const struct {
		const char *argument, *names;
		bool is_flags;
	} cases[] = {
		{ "__print_symbolic(REC->x, { 1, \"A\" }, { -2, \"B\" })", "1=A -2=B ", false },
		{ "__print_symbolic(REC->x >> 13, { 1, \"A\" })", "", false },
		{ "__print_symbolic(REC->x, { BIT_7, \"A\" }, { UNKNOWN, \"B\" }, { 2, \"{ C, }\" })", "7=A 2={ C, } ",
		  false },
		{ "__print_flags(REC->x, \"|\", { (1 << UNKNOWN), \"A\" }, { (1UL << BIT_3), \"B\" })", "8=B ", true },
		{ "(REC->x & 0xff) ? __print_flags(REC->x & 0xff, \"|\", { 1, \"S\" }) : \"R\", REC->x & (1 << 8) ? "
		  "\"+\" : \"\"",
		  "0=R 1=S 256=R+ ", true },
		{ "no_such_function(REC->x, {", "", false },
		{ "no_such_function(REC->x) ? \"\" : \"\", __print_symbolic(REC->x, { 1, \"A)\" }, { 0, ((void *)0) })",
		  "1=A) ", false },
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		const struct type *type = type_of_x(FIELD("int x", 8, 4, 1),
						    arena_printf(*state, "\"%%s%%s\", %s%s", cases[i].argument,
								 strchr(cases[i].argument, '?') ? "" : ", \"\""),
						    *state);

		assert_string_equal(names_of(type, *state), cases[i].names);
		assert_int_equal(type->is_flags, cases[i].is_flags);
	}
}

static void a_conversion_says_what_an_address_is(void **state)
{
	const char *bytes = FIELD("__u8 x[4]", 8, 4, 0), *word = FIELD("unsigned long x", 8, 8, 0);

	assert_true(type_of_x(bytes, "\"100%% %*d %pI4\", 1, 2, REC->x", *state)->is_ip_address);
	assert_false(type_of_x(bytes, "\"%pI4 %pM\", 0, REC->x", *state)->is_ip_address);
	assert_true(type_of_x(word, "\"%pS\", (void *)REC->x", *state)->is_kernel_code);
	assert_int_equal(type_of_x(word, "\"%p\", (void *)REC->x", *state)->kind, TYPE_POINTER);
	assert_int_equal(type_of_x(word, "\"%lu\", REC->x", *state)->kind, TYPE_INTEGER);
}

static void other_text_is_no_format(void **state)
{
	static const char *const texts[] = { "", "name: x\n", "\nprint fmt: \"\"\n", "name: x\nID: 1\nformat:\n" };
	struct event_format format;

	for (size_t i = 0; i < COUNT_OF(texts); i++)
		assert_false(event_format_parse(texts[i], "test", *state, &format));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		arena_test(fields_read_back_as_they_were_declared),
		arena_test(a_system_calls_arguments_have_their_declared_types),
		arena_test(names_are_taken_only_where_they_describe_the_field),
		arena_test(a_conversion_says_what_an_address_is),
		arena_test(other_text_is_no_format),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
