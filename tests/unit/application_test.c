#include <inttypes.h>

#include "base/text.h"
#include "lang/application_file.h"
#include "lang_support.h"

#define HEAD "probekit-application 1\n"
#define NUMBERS 40

static bool is_yes(void *program __attribute__((unused)), const char *text)
{
	return text_equals(text, "yes");
}

static int parse(void **state, const char *text, struct application *application)
{
	return application_parse(
		"a.app", text,
		&(struct program_test){ .has_text = is_yes, .has_function = is_yes, .has_marker = is_yes }, *state,
		application);
}

static void a_section_replaces_what_came_before_only_if_it_holds(void **state)
{
	struct application application;

	assert_succeeded(parse(state,
			       HEAD "warn old\nmark m = 1@a:one\nvalue v = 1\n"
				    "when text no | yes\nwarn\nmark m = 2@a:two\nmark m = 3@a:three\n"
				    "when marker no\nvalue v = 2\nrefuse never\n",
			       &application));
	assert_null(application.warning);
	assert_null(application.refusal);
	assert_string_equal(application_value(&application, "v")->value.text, "1");
	assert_int_equal(application_value(&application, "m")->marks.count, 2);
	assert_string_equal(application_value(&application, "m")->marks.items[0].probe.name, "two");
}

static void mistakes_are_named_with_their_line(void **state)
{
	static const struct {
		const char *text, *message;
	} mistakes[] = {
		{ "", "a.app:1: this is not an application file" },
		{ "probekit-application 2", "has version 2" },
		{ HEAD "# note\nvalu a = 1", "a.app:3: there is no statement 'valu'" },
		{ HEAD "value a", "there is no '='" },
		{ HEAD "value pid = 1", "'pid' cannot be the name" },
		{ HEAD "names a x = b", "'x' is not a number" },
		{ HEAD "numbers a 0 = 65536\nnumbers b 0 = 1", "at most 65536 names" },
		{ HEAD "names a 0 = x, y, x", "two numbers of a have the name x" },
		{ HEAD "when version 3", "lacks its condition" },
		{ HEAD "mark a = 1@p:a\nmark a = str(arg0)@p:b", "text at one probe" },
	};
	struct application application;

	for (size_t i = 0; i < COUNT_OF(mistakes); i++)
		assert_bad_input(parse(state, mistakes[i].text, &application), mistakes[i].message);
}

/* Runs of names overlap at random, and are broken over lines, with comments between. */
static void each_number_has_its_last_name(void **state)
{
	static const char *const commas[] = { ",", " , ", ",\n\t", ",\n# a, b\n\n  " };

	for (int round = 0; round < 200; round++) {
		const char *text = HEAD "names v 0 = first\n", *expected[NUMBERS] = { "first" };
		struct application application;
		size_t count = 0;

		for (int run = 0; run < 6; run++) {
			long number = random() % NUMBERS, end = number + 1 + random() % (NUMBERS - number);

			text = arena_printf(*state, "%snames v %#lx P%d: = ", text, number, run);
			for (; number < end; number++) {
				const char *name = random() % 4 ? arena_printf(*state, "a b%ld", random()) : "";

				text = arena_printf(*state, "%s%s%s", text, name,
						    number + 1 < end ? random_item(commas) : "\n");
				expected[number] = *name ? arena_printf(*state, "P%d:%s", run, name) : expected[number];
			}
		}
		assert_succeeded(parse(state, text, &application));
		for (int number = 0; number < NUMBERS; number++)
			count += expected[number] != NULL;
		assert_int_equal(application_labels(&application, "v", NULL)->count, count);
		vec_each(label, application_labels(&application, "v", NULL))
			assert_string_equal(label->name, expected[label->value]);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		arena_test(a_section_replaces_what_came_before_only_if_it_holds),
		arena_test(mistakes_are_named_with_their_line),
		arena_test(each_number_has_its_last_name),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
