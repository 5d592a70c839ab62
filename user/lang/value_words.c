#include "lang/value_words.h"

#include "base/text.h"
#include "lang/c_types.h"
#include "lang/characters.h"
#include "lang/number.h"

#define MAX_TYPE_WORDS 8
#define MAX_STARS 16

static const char *const built_in_names[] = {
	[VALUE_RETVAL] = "retval", [VALUE_DURATION] = "duration", [VALUE_PID] = "pid",	 [VALUE_TID] = "tid",
	[VALUE_CPU] = "cpu",	   [VALUE_UID] = "uid",		  [VALUE_COMM] = "comm", [VALUE_IP] = "ip",
	[VALUE_STATE] = "state",   [VALUE_STACK] = "stack",
};

const char *built_in_name(enum value_source source)
{
	return source < COUNT_OF(built_in_names) ? built_in_names[source] : NULL;
}

static enum value_source source_named(const char *name)
{
	for (size_t source = VALUE_RETVAL; source < COUNT_OF(built_in_names); source++)
		if (text_equals(name, built_in_names[source]))
			return source;
	if (text_starts_with(name, "arg") && name[3] && !name[3 + strspn(name + 3, "0123456789")])
		return VALUE_ARGUMENT;
	return VALUE_NAMED;
}

bool value_name_is_reserved(const char *name)
{
	return source_named(name) != VALUE_NAMED;
}

bool scanner_accept(struct scanner *scanner, const char *token)
{
	const char *at = skip_blanks(scanner->at);

	if (!text_starts_with(at, token))
		return false;
	scanner->at = at + strlen(token);
	return true;
}

int scanner_expect(struct scanner *scanner, const char *token)
{
	return scanner_accept(scanner, token) ? 0 : fail_at(scanner, skip_blanks(scanner->at), "expected '%s'", token);
}

int scan_name(struct scanner *scanner, const char *what, const char **name)
{
	const char *start = skip_blanks(scanner->at);

	scanner->at = skip_name(start);
	if (scanner->at == start || is_digit(*start))
		return fail_at(scanner, start, "expected %s", what);
	*name = arena_strndup(scanner->arena, start, scanner->at - start);
	return 0;
}

static bool is_text_suffix(const char *start, const char *end)
{
	return span_equals(start, end, "str") || span_equals(start, end, "string");
}

static bool is_number_suffix(const char *start, const char *end, struct value_cast *cast)
{
	static const char *const widths[] = { "8", "16", "32", "64" };

	for (size_t i = 0; i < COUNT_OF(widths) && is_one_of(*start, "usx"); i++) {
		if (span_equals(start + 1, end, widths[i])) {
			*cast = (struct value_cast){ 1U << i, *start == 's', *start == 'x' };
			return true;
		}
	}
	*cast = (struct value_cast){ .is_hex = span_equals(start, end, "hex") };
	return cast->is_hex;
}

bool scan_text_suffix(struct scanner *scanner)
{
	const char *colon = skip_blanks(scanner->at);

	if (*colon != ':')
		return false;
	const char *start = skip_blanks(colon + 1), *end = skip_name(start);

	if (!is_text_suffix(start, end))
		return false;
	scanner->at = end;
	return true;
}

int scan_number_suffix(struct scanner *scanner, struct value_cast *cast)
{
	struct scanner ahead = *scanner;

	if (scan_text_suffix(&ahead) || !scanner_accept(scanner, ":"))
		return 0;
	const char *start = skip_blanks(scanner->at);

	scanner->at = skip_name(start);
	if (is_number_suffix(start, scanner->at, cast))
		return 0;
	return fail_at(scanner, start, "expected a type: u8, u16, u32, u64, s8 to s64, x8 to x64, hex or str");
}

static bool is_letter(char character)
{
	return is_name_character(character) || (character & 0x80);
}

/* In `a.c:u32` the colon starts a suffix; in `a.c:count` it ends a file's name. */
static void scan_source_file(struct scanner *scanner, struct value_spec *variable)
{
	static const char *const extensions[] = { ".c", ".cc", ".cpp", ".cxx", ".C", ".h", ".hh", ".hpp", ".rs" };
	const char *start = skip_blanks(scanner->at), *colon = start;
	struct value_cast ignored;

	while (is_letter(*colon) || is_one_of(*colon, "./-") || (*colon == '+' && colon > start && colon[-1] == '+') ||
	       text_starts_with(colon, "++"))
		colon++;
	if (*colon != ':' || colon[1] == ':')
		return;
	const char *word = colon + 1, *end = skip_name(word);

	if (*end != ':' && (is_text_suffix(word, end) || is_number_suffix(word, end, &ignored)))
		return;
	const char *file = arena_strndup(scanner->arena, start, colon - start);

	for (size_t i = 0; i < COUNT_OF(extensions); i++) {
		if (text_ends_with(file, extensions[i])) {
			variable->source_file = file;
			scanner->at = word;
		}
	}
}

/* The end of the template arguments that start here; NULL if this `<` is an operator. */
static const char *skip_template_arguments(const char *at)
{
	size_t angles = 0;

	if (*at != '<' || is_one_of(at[1], "<="))
		return NULL;
	for (; *at && !is_one_of(*at, "|=\"") && !text_starts_with(at, "&&"); at++) {
		if (*at == '<')
			angles++;
		else if (*at == '>' && !--angles)
			return at + 1;
	}
	return NULL;
}

/*
 * Takes in namespaces, template arguments, and the number that gcc adds to a static local: `calls.0`. Where `<` could
 * also compare, only `::` after them shows that they are template arguments.
 */
static const char *skip_qualified_name(const char *at, bool may_compare)
{
	for (;;) {
		const char *end = skip_template_arguments(at);

		if (end && (!may_compare || text_starts_with(end, "::")))
			at = end;
		else if (text_starts_with(at, "::"))
			at += 2;
		else if (is_letter(*at) || (at[0] == '.' && is_digit(at[1])))
			at++;
		else
			return at;
	}
}

/* Takes C's u, l and ll off the end of a literal. */
static const char *cut_number_suffix(const char *start, const char *end, struct number_form *form)
{
	for (; end > start; end--) {
		if (is_one_of(end[-1], "uU") && !form->is_unsigned)
			form->is_unsigned = true;
		else if (is_one_of(end[-1], "lL") && form->longs < 2)
			form->longs++;
		else
			break;
	}
	return end;
}

static int scan_number(struct scanner *scanner, struct value_spec *leaf)
{
	const char *start = skip_blanks(scanner->at), *end = skip_name(start);
	struct integer integer = { 0 };

	if (end[0] == '.' && is_digit(end[1]))
		end = skip_name(end + 1);
	enum number_status status = c_integer_scan(start, cut_number_suffix(start, end, &leaf->form) - start, &integer);

	leaf->form.is_decimal = *start != '0';
	if (status == NUMBER_MALFORMED) {
		status = duration_scan(start, end - start, &integer.magnitude);
		leaf->form = (struct number_form){ .is_decimal = true, .longs = 2 };
	}
	if (status == NUMBER_TOO_LARGE)
		return fail_at(scanner, start, "this number does not fit in 64 bits");
	if (status != NUMBER_OK)
		return fail_at(scanner, start, "expected a whole number, such as 16, 0x10 or 10ms");
	leaf->source = VALUE_NUMBER;
	leaf->number = integer.magnitude;
	scanner->at = end;
	return 0;
}

/* Tells the reserved names from those of arguments and variables. */
static int classify_name(struct scanner *scanner, const char *start, struct value_spec *leaf)
{
	const char *name = leaf->name;
	struct integer index;

	if (text_equals(name, "args") && (scanner_accept(scanner, ".") || scanner_accept(scanner, "->"))) {
		leaf->is_only_argument = true;
		return scan_name(scanner, "an argument's name", &leaf->name);
	}
	leaf->source = source_named(name);
	if (leaf->source != VALUE_ARGUMENT)
		return 0;
	if (integer_scan(name + 3, strlen(name + 3), &index) != NUMBER_OK || index.magnitude >= MAX_ARGUMENTS)
		return fail_at(scanner, start, "arguments run from arg0 to arg%d", MAX_ARGUMENTS - 1);
	leaf->index = index.magnitude;
	return 0;
}

int scan_leaf(struct scanner *scanner, struct value_spec *leaf)
{
	scan_source_file(scanner, leaf);
	bool is_variable = scanner_accept(scanner, "::") || leaf->source_file;
	const char *start = skip_blanks(scanner->at);

	if (is_digit(*start) && !is_variable)
		return scan_number(scanner, leaf);
	if (!is_letter(*start) || is_digit(*start))
		return fail_at(scanner, start, "expected %s",
			       is_variable	      ? "a variable's name"
			       : scanner->is_variable ? "a variable's name, or an address such as 0x601040"
						      : "a value, such as arg0, an argument's name, pid or comm");
	scanner->at = skip_qualified_name(start, !scanner->is_variable);
	leaf->source = VALUE_NAMED;
	leaf->name = arena_strndup(scanner->arena, start, scanner->at - start);
	leaf->is_only_variable = is_variable;
	return is_variable || scanner->is_variable ? 0 : classify_name(scanner, start, leaf);
}

static bool accept_qualifier(struct scanner *scanner)
{
	const char *start = skip_blanks(scanner->at), *end = skip_name(start);

	if (!span_equals(start, end, "const") && !span_equals(start, end, "volatile"))
		return false;
	scanner->at = end;
	return true;
}

/* Go joins a package and a name with a dot. */
static const char *skip_type_word(const char *at)
{
	at = skip_qualified_name(at, false);
	return at[0] == '.' && is_letter(at[1]) ? skip_qualified_name(at + 1, false) : at;
}

/* Only a tag, as in `struct stat`, and C's keywords, as in `unsigned long`, make a name of several words. */
static const char *scan_type_words(struct scanner *scanner)
{
	const char *name = NULL, *word = NULL;

	for (int words = 0; words < MAX_TYPE_WORDS; words++) {
		if (accept_qualifier(scanner))
			continue;
		const char *start = skip_blanks(scanner->at);

		if (!is_letter(*start) || is_digit(*start) ||
		    (word && !c_type_is_keyword(word) && !c_type_is_tag(word)))
			break;
		scanner->at = skip_type_word(start);
		word = arena_strndup(scanner->arena, start, scanner->at - start);
		name = name ? arena_printf(scanner->arena, "%s %s", name, word) : word;
	}
	return name;
}

static bool scan_array_length(struct scanner *scanner, struct type_spec *type)
{
	const char *start = skip_blanks(scanner->at);
	struct integer length;

	scanner->at = skip_name(start);
	if (c_integer_scan(start, scanner->at - start, &length) != NUMBER_OK || length.magnitude > INT32_MAX)
		return false;
	type->array_length = (uint32_t)length.magnitude;
	return type->array_length && scanner_accept(scanner, "]");
}

bool scan_type(struct scanner *scanner, struct type_spec *type)
{
	*type = (struct type_spec){ .name = scan_type_words(scanner) };
	if (!type->name)
		return false;
	for (; type->stars < MAX_STARS && scanner_accept(scanner, "*"); type->stars++)
		accept_qualifier(scanner);
	type->points_to_array = scanner_accept(scanner, "(*)");
	if (scanner_accept(scanner, "[") ? !scan_array_length(scanner, type) : type->points_to_array)
		return false;
	return scanner_accept(scanner, ")");
}
