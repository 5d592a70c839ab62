#include "lang/provider.h"

#include <glob.h>

#include "lang/value.h"
#include "lang_support.h"

static int parse(struct provider_set *set, const char *text)
{
	return provider_set_parse(set, "app.d", text, strlen(text));
}

/* Each argument as NAME:TYPE, where a counted string is str[INDEX]. */
static const char *describe(struct provider_set *set, const char *provider, const char *name)
{
	const struct declared_marker *marker = provider_set_find_by_count(set, provider, name, ANY_ARGUMENT_COUNT);
	const char *text = "";

	if (!marker)
		return "undeclared";
	vec_each(argument, &marker->arguments) {
		struct type *type = argument->type;
		const char *kind = "?";

		if (argument->has_length)
			kind = arena_printf(set->arena, "str[%d]", argument->length_index);
		else if (type && type->kind == TYPE_POINTER)
			kind = type_is_string(type) ? "str" : "ptr";
		else if (type)
			kind = (type->kind == TYPE_FLOAT ? type_float(type->size)
							 : type_integer(type->size, type->is_signed))
				       ->name;
		text = arena_printf(set->arena, "%s%s%s:%s", text, *text ? " " : "", argument->name ?: "", kind);
	}
	return text;
}

static void files_parse_as_projects_ship_them(void **state)
{
	struct provider_set set = { .arena = *state };

	assert_succeeded(parse(&set,
			       "\xef\xbb\xbf/* provider wrong { */\r\n"
			       "#include <sys/types.h>\r\n"
			       "#define Oid unsigned \\\r\n int\r\n"
			       "#ifdef __APPLE__\n#define word int\n#else\n#define word long\n#endif\n"
			       "typedef struct conn { int fd; } conn_t;\n"
			       "typedef const char *text_t;\n"
			       "translator info_t <conn_t *c> { fd = c->fd; };\n"
			       "provider app {\n"
			       "  probe none(void); // probe wrong();\n"
			       "  probe unnamed(Oid, const char *, unsigned long long, word, other_t);\n"
			       "  probe named(text_t sql, short unsigned n, double d, char **argv, enum e kind);\n"
			       "  probe counted(char *key, size_t key_len, char *v, int len, char *w, int keylen);\n"
			       "  probe translated(conn_t *c, string s) : (info_t *c, string s);\n"
			       "#if 0\n  probe dropped();\n#endif\n"
			       "#ifdef EXTRA\n  probe extra(void (*callback)(int, int), uint8_t id[16]);\n#endif\n"
			       "};\n#pragma D attributes Evolving/Evolving/Common provider app name\n"
			       "provider other { probe tx__start(int8_t) }"));
	assert_string_equal(describe(&set, "app", "none"), "");
	assert_string_equal(describe(&set, "app", "unnamed"), ":u32 :str :u64 :s64 :?");
	assert_string_equal(describe(&set, "app", "named"), "sql:str n:u16 d:double argv:ptr kind:s32");
	assert_string_equal(describe(&set, "app", "counted"),
			    "key:str[1] key_len:u64 v:str[3] len:s32 w:str keylen:s32");
	assert_string_equal(describe(&set, "app", "translated"), "c:ptr s:str");
	assert_string_equal(describe(&set, "app", "dropped"), "undeclared");
	assert_string_equal(describe(&set, "app", "extra"), "callback:ptr id:ptr");
	assert_string_equal(describe(&set, "other", "tx-start"), ":s8");
}

static void spacing_and_comments_change_nothing(void **state)
{
	static const char *const tokens[] = { "provider", "app",  "{", "probe",	   "hit", "(", "const", "char",
					      "*",	  "name", ",", "unsigned", "id",  ")", ";",	"}" };
	static const char *const gaps[] = { " ", "\t", "\r\n", "\r", "/* ; \n */", " // }\n", "\n#pragma x\n" };

	for (int i = 0; i < 200; i++) {
		struct provider_set set = { .arena = *state };
		const char *text = "";

		for (size_t j = 0; j < COUNT_OF(tokens); j++)
			text = arena_printf(*state, "%s%s%s", text, random_item(gaps), tokens[j]);
		assert_succeeded(parse(&set, text));
		assert_string_equal(describe(&set, "app", "hit"), "name:str id:u32");
	}
}

static void errors_give_the_line(void **state)
{
	static const char *const cases[][2] = {
		{ "provider a {\n probe b(int;\n};", "app.d:2: expected ',' or ')', not ';'" },
		{ "provider a {\n probe b();\n", "app.d:2: expected 'probe' or '}', but the file ends" },
		{ "provider a { probe b(int caf\u00e9); };", "not '\u00e9'" },
		{ "\n\n/* open", "app.d:3: this comment" },
		{ "#endif", "app.d:1: #endif has no #if" },
		{ "probe b();", "app.d:1: this probe is outside" },
		{ "int main() { return 0; }", "declares no probes" },
		{ "provider a { probe b(a,b,c,d,e,f,g,h,i,j,k,l,m); };", "at most 12 arguments" },
	};
	struct provider_set set = { .arena = *state };

	for (size_t i = 0; i < COUNT_OF(cases); i++)
		assert_bad_input(parse(&set, cases[i][0]), cases[i][1]);
	assert_bad_input(provider_set_load(&set, "user/lang"), "cannot read user/lang");
}

static void a_users_file_wins_over_a_built_in_one(void **state)
{
	struct provider_set set = { .arena = *state };

	assert_string_equal(describe(&set, "mysql", "update__done"), "status:s32 matched:u64 changed:u64");
	assert_string_equal(describe(&set, "postgresql", "query__start"), "query:str");
	assert_string_equal(describe(&set, "hotspot", "class__loaded"),
			    "class:str[1] class_len:s32 loader:ptr shared:u8");
	assert_succeeded(parse(&set, "provider mysql { probe update__done(int code); };"));
	assert_string_equal(describe(&set, "mysql", "update__done"), "code:s32");
	assert_string_equal(describe(&set, "mysql", "update__start"), "query:str");
	assert_string_equal(marker_companion("python", "function__entry"), "line");
	assert_null(marker_companion("python", "gc__start"));
}

static const char *last_argument(struct provider_set *set, const char *provider, const char *name, size_t count)
{
	const struct declared_marker *marker = provider_set_find_by_count(set, provider, name, count);

	return marker ? marker->arguments.items[marker->arguments.count - 1].name : "undeclared";
}

static void a_marker_has_a_declaration_for_each_number_of_arguments(void **state)
{
	struct provider_set set = { .arena = *state };

	assert_string_equal(last_argument(&set, "postgresql", "buffer__read__start", 7), "extend");
	assert_string_equal(last_argument(&set, "postgresql", "buffer__read__start", 6), "backend");
	assert_string_equal(last_argument(&set, "postgresql", "buffer__read__done", 8), "found");
	assert_string_equal(last_argument(&set, "postgresql", "buffer__read__done", 7), "found");
	assert_string_equal(last_argument(&set, "postgresql", "buffer__read__done", 6), "undeclared");
	assert_succeeded(parse(&set, "provider app { probe hit(int stale); probe hit(int a, int two); };"));
	assert_succeeded(parse(&set, "provider app { probe hit(int one); probe hit(int a, int b, int three); };"));
	assert_string_equal(last_argument(&set, "app", "hit", 1), "one");
	assert_string_equal(last_argument(&set, "app", "hit", 2), "two");
	assert_string_equal(last_argument(&set, "app", "hit", 4), "three");
}

static void built_in_arguments_all_have_a_type_and_a_usable_name(void **state)
{
	struct provider_set set = { .arena = *state }, embedded = { .arena = *state };
	glob_t files;

	assert_int_equal(glob("user/lang/providers/*.d", 0, NULL, &files), 0);
	for (size_t i = 0; i < files.gl_pathc; i++)
		assert_succeeded(provider_set_load(&set, files.gl_pathv[i]));
	globfree(&files);
	vec_each(marker, &set.given) {
		assert_string_equal(describe(&embedded, (*marker)->provider, (*marker)->name),
				    describe(&set, (*marker)->provider, (*marker)->name));
		vec_each(argument, &(*marker)->arguments)
			assert_true(argument->type && argument->name && !value_name_is_reserved(argument->name));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		arena_test(files_parse_as_projects_ship_them),
		arena_test(spacing_and_comments_change_nothing),
		arena_test(errors_give_the_line),
		arena_test(a_users_file_wins_over_a_built_in_one),
		arena_test(a_marker_has_a_declaration_for_each_number_of_arguments),
		arena_test(built_in_arguments_all_have_a_type_and_a_usable_name),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
