#include "lang/value.h"

#include "base/error.h"
#include "base/text.h"
#include "lang/caret.h"
#include "lang/characters.h"
#include "lang/list.h"
#include "lang/number.h"

struct scanner {
	const char *whole, *at;
	struct arena *arena;
};

#define fail_at(scanner, place, ...) (filter_fail_at((scanner)->whole, (place) - (scanner)->whole, __VA_ARGS__), -1)

static const char *const built_in_names[] = {
	[VALUE_RETVAL] = "retval", [VALUE_DURATION] = "duration", [VALUE_PID] = "pid",	 [VALUE_TID] = "tid",
	[VALUE_CPU] = "cpu",	   [VALUE_UID] = "uid",		  [VALUE_COMM] = "comm", [VALUE_IP] = "ip",
	[VALUE_STATE] = "state",   [VALUE_STACK] = "stack",
};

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

/* Skips blanks only if the token follows them, so that a value's text never ends in a blank. */
static bool accept_token(struct scanner *scanner, const char *token)
{
	const char *at = skip_blanks(scanner->at);

	if (!text_starts_with(at, token))
		return false;
	scanner->at = at + strlen(token);
	return true;
}

static int expect_token(struct scanner *scanner, const char *token)
{
	return accept_token(scanner, token) ? 0 : fail_at(scanner, skip_blanks(scanner->at), "expected '%s'", token);
}

static int scan_name(struct scanner *scanner, const char *what, const char **name)
{
	const char *start = skip_blanks(scanner->at);

	scanner->at = skip_name(start);
	if (scanner->at == start || is_digit(*start))
		return fail_at(scanner, start, "expected %s", what);
	*name = arena_strndup(scanner->arena, start, scanner->at - start);
	return 0;
}

static bool scan_integer(struct scanner *scanner, struct integer *integer)
{
	const char *start = skip_blanks(scanner->at), *end = skip_name(start + (*start == '-'));

	if (integer_scan(start, end - start, integer) != NUMBER_OK)
		return false;
	scanner->at = end;
	return true;
}

static int scan_value_source(struct scanner *scanner, struct value_spec *value)
{
	const char *start = skip_blanks(scanner->at), *name = NULL;
	struct integer index;

	if (scan_name(scanner, "a value, such as arg0, an argument's name, pid or comm", &name))
		return -1;
	if (*scanner->at == '(')
		return fail_at(scanner, start,
			       "%s() cannot be used here: the only function is str(), around a whole value", name);
	value->source = source_named(name);
	if (text_equals(name, "args") && (accept_token(scanner, ".") || accept_token(scanner, "->")))
		return scan_name(scanner, "an argument's name", &value->name);
	if (value->source == VALUE_NAMED)
		value->name = name;
	if (value->source != VALUE_ARGUMENT)
		return 0;
	if (integer_scan(name + 3, strlen(name + 3), &index) != NUMBER_OK || index.magnitude >= MAX_ARGUMENTS)
		return fail_at(scanner, start, "arguments run from arg0 to arg%d", MAX_ARGUMENTS - 1);
	value->index = index.magnitude;
	return 0;
}

static bool apply_cast(const char *start, const char *end, struct value_spec *value)
{
	static const char *const widths[] = { "8", "16", "32", "64" };

	for (size_t i = 0; i < COUNT_OF(widths) && is_one_of(*start, "usx"); i++) {
		if (span_equals(start + 1, end, widths[i])) {
			value->cast = (struct value_cast){ 1U << i, *start == 's', *start == 'x' };
			return true;
		}
	}
	value->cast.is_hex = span_equals(start, end, "hex");
	value->is_string = span_equals(start, end, "str") || span_equals(start, end, "string");
	return value->cast.is_hex || value->is_string;
}

/* In `a.c:u32` the colon starts a cast; in `a.c:count` it ends a file's name. */
static void scan_source_file(struct scanner *scanner, struct value_spec *variable)
{
	static const char *const extensions[] = { ".c", ".cc", ".cpp", ".cxx", ".C", ".h", ".hh", ".hpp", ".rs" };
	const char *colon = strchr(scanner->at, ':');
	struct value_spec ignored;

	if (!colon || colon[1] == ':' ||
	    (apply_cast(colon + 1, skip_name(colon + 1), &ignored) && !strchr(colon + 1, ':')))
		return;
	const char *file = copy_trimmed(scanner->arena, scanner->at, colon);

	for (size_t i = 0; i < COUNT_OF(extensions); i++) {
		if (text_ends_with(file, extensions[i])) {
			variable->source_file = file;
			scanner->at = colon + 1;
		}
	}
}

/* Takes in namespaces, template arguments, and the number that gcc adds to a static local: `calls.0`. */
static const char *skip_variable_name(const char *at)
{
	for (size_t angles = 0; *at; at++) {
		if (*at == '<')
			angles++;
		else if (angles)
			angles -= *at == '>';
		else if (at[0] == ':' && at[1] == ':')
			at++;
		else if (!is_name_character(*at) && !(*at & 0x80) && !(at[0] == '.' && is_digit(at[1])))
			break;
	}
	return at;
}

static int scan_variable_source(struct scanner *scanner, struct value_spec *variable)
{
	struct integer address;

	scan_source_file(scanner, variable);
	accept_token(scanner, "::");
	const char *start = skip_blanks(scanner->at);

	if (is_digit(*start)) {
		if (!is_one_of(start[1], "xX") || !scan_integer(scanner, &address))
			return fail_at(scanner, start, "an address is 0x and up to 16 hexadecimal digits");
		variable->source = VALUE_ADDRESS;
		variable->address = address.magnitude;
		return 0;
	}
	scanner->at = skip_variable_name(start);
	if (scanner->at == start)
		return fail_at(scanner, start, "expected a variable's name, or an address such as 0x601040");
	variable->source = VALUE_NAMED;
	variable->name = arena_strndup(scanner->arena, start, scanner->at - start);
	return 0;
}

static int scan_index(struct scanner *scanner, int64_t *index)
{
	struct integer integer;

	if (!scan_integer(scanner, &integer) || integer.magnitude > INT32_MAX)
		return fail_at(scanner, skip_blanks(scanner->at), "an index is a constant up to %d", INT32_MAX);
	*index = (int64_t)integer_bits(integer);
	return expect_token(scanner, "]");
}

static int scan_steps(struct scanner *scanner, struct value_spec *value)
{
	while (value->steps.count <= MAX_VALUE_STEPS) {
		struct value_step step = { 0 };

		if (accept_token(scanner, "->"))
			step.kind = STEP_ARROW;
		else if (accept_token(scanner, "["))
			step.kind = STEP_INDEX;
		else if (!accept_token(scanner, "."))
			return 0;
		if (step.kind == STEP_INDEX ? scan_index(scanner, &step.index)
					    : scan_name(scanner, "a field's name", &step.field))
			return -1;
		vec_push(scanner->arena, &value->steps, step);
	}
	return fail_at(scanner, scanner->at, "a value can have at most %d fields and indexes", MAX_VALUE_STEPS);
}

static int scan_cast(struct scanner *scanner, struct value_spec *value)
{
	if (!accept_token(scanner, ":"))
		return 0;
	const char *start = skip_blanks(scanner->at);

	scanner->at = skip_name(start);
	if (apply_cast(start, scanner->at, value))
		return 0;
	return fail_at(scanner, start, "expected a type: u8, u16, u32, u64, s8 to s64, x8 to x64, hex or str");
}

static int check_path(const struct scanner *scanner, const char *start, const struct value_spec *value)
{
	if (value->source <= VALUE_RETVAL || value->source == VALUE_ADDRESS)
		return 0;
	const char *name = built_in_names[value->source];
	bool is_text = value->source == VALUE_COMM || value->source == VALUE_STATE;

	if (!value->steps.count && (!value->is_string || is_text))
		return 0;
	filter_fail_at(scanner->whole, start - scanner->whole, "the built-in value %s is not a pointer or a struct",
		       name);
	return fail_hint("for an argument of that name, write args.%s", name);
}

static int scan_path(struct scanner *scanner, int (*scan_source)(struct scanner *, struct value_spec *),
		     struct value_spec *value)
{
	const char *start = skip_blanks(scanner->at);
	size_t stars = 0;

	*value = (struct value_spec){ 0 };
	while (accept_token(scanner, "*"))
		stars++;
	if (scan_source(scanner, value) || scan_steps(scanner, value) || scan_cast(scanner, value))
		return -1;
	size_t hops = stars;

	vec_each(step, &value->steps)
		hops += step->kind == STEP_ARROW;
	if (hops > MAX_POINTER_HOPS)
		return fail_at(scanner, start, "a value can follow at most %d pointers", MAX_POINTER_HOPS);
	while (stars--)
		vec_push(scanner->arena, &value->steps, (struct value_step){ .kind = STEP_DEREFERENCE });
	value->text = copy_trimmed(scanner->arena, start, scanner->at);
	return check_path(scanner, start, value);
}

static int scan_length(struct scanner *scanner, struct value_spec *value)
{
	const char *start = skip_blanks(scanner->at);
	struct integer length;

	if (is_digit(*start) || *start == '-') {
		if (!scan_integer(scanner, &length) || length.is_negative || !length.magnitude ||
		    length.magnitude > INT32_MAX)
			return fail_at(scanner, start, "a length is a number from 1 to %d, or a value", INT32_MAX);
		value->length = length.magnitude;
		return 0;
	}
	struct value_spec *counter = arena_new(scanner->arena, struct value_spec);

	value->length_value = counter;
	if (scan_path(scanner, scan_value_source, counter))
		return -1;
	return counter->is_string ? fail_at(scanner, start, "a length cannot be a string") : 0;
}

static int scan_value(struct scanner *scanner, struct value_spec *value)
{
	const char *start = skip_blanks(scanner->at);

	if (!accept_token(scanner, "str") || !accept_token(scanner, "(")) {
		scanner->at = start;
		return scan_path(scanner, scan_value_source, value);
	}
	if (scan_path(scanner, scan_value_source, value) ||
	    (accept_token(scanner, ",") && scan_length(scanner, value)) || expect_token(scanner, ")"))
		return -1;
	value->is_string = true;
	value->text = copy_trimmed(scanner->arena, start, scanner->at);
	return check_path(scanner, start, value);
}

int value_scan(const char *whole, const char **cursor, struct arena *arena, struct value_spec *value)
{
	struct scanner scanner = { whole, *cursor, arena };

	if (scan_value(&scanner, value))
		return -1;
	*cursor = scanner.at;
	return 0;
}

static int expect_end(const struct scanner *scanner, const struct value_spec *value)
{
	const char *rest = skip_blanks(scanner->at);

	return *rest ? fail_at(scanner, rest, "unexpected text after %s", value->text) : 0;
}

int value_parse(const char *text, struct arena *arena, struct value_spec *value)
{
	struct scanner scanner = { text, text, arena };

	return scan_value(&scanner, value) ? -1 : expect_end(&scanner, value);
}

int value_list_parse(const char *text, struct arena *arena, value_list *values)
{
	struct scanner scanner = { text, text, arena };
	struct value_spec value;

	do {
		if (scan_value(&scanner, &value))
			return -1;
		vec_push(arena, values, value);
	} while (accept_token(&scanner, ","));
	return expect_end(&scanner, &value);
}

int variable_parse(const char *text, struct arena *arena, struct value_spec *variable)
{
	struct scanner scanner = { text, text, arena };

	return scan_path(&scanner, scan_variable_source, variable) ? -1 : expect_end(&scanner, variable);
}
