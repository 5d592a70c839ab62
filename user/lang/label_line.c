/*
 * Each line is read on its own, so a file that was typed or pasted together may mix its styles. A line is split at the
 * first kind of separator that it has, in the order of SEPARATORS. It must then give one number and a name, in either
 * order.
 */
#include "lang/label_line.h"

#include "base/text.h"
#include "lang/characters.h"
#include "lang/list.h"
#include "lang/number.h"

#define SEPARATORS "=\t;|,: "
#define DIGITS "0123456789"

static bool starts_quote(const char *line, const char *at)
{
	return is_one_of(*at, "\"'") && (at == line || is_one_of(at[-1], " \t,;=|:")) && strchr(at + 1, *at);
}

/* The closing quote. A doubled one stands for itself. */
static const char *quote_end(const char *open)
{
	const char *end = strchr(open + 1, *open);

	while (end[1] == *open && strchr(end + 2, *open))
		end = strchr(end + 2, *open);
	return end;
}

static bool starts_define(const char *text)
{
	return text_starts_with(text, "#define") && is_one_of(text[strlen("#define")], " \t");
}

/* What a spreadsheet writes for a formula that failed. */
static bool starts_cell_error(const char *text)
{
	static const char *const errors[] = { "#N/A", "#DIV/0!", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!" };

	for (size_t i = 0; i < COUNT_OF(errors); i++)
		if (text_starts_with(text, errors[i]))
			return true;
	return false;
}

static bool starts_line_comment(const char *line, const char *at)
{
	if (*at == '#' && starts_cell_error(at))
		return false;
	if (is_one_of(*at, "#/-") && at == skip_blanks(line))
		return (*at == '#' && !starts_define(at)) || text_starts_with(at, "//") || text_starts_with(at, "--");
	if (*at == '#')
		return is_one_of(at[-1], " \t") && !is_digit(at[1]);
	return text_starts_with(at, "//") && at[-1] != ':';
}

void label_line_blank_comments(char *line, bool *is_in_comment)
{
	for (char *at = line; *at; at++) {
		if (*is_in_comment || text_starts_with(at, "/*")) {
			char *end = strstr(*is_in_comment ? at : at + 2, "*/");

			*is_in_comment = !end;
			memset(at, ' ', end ? (size_t)(end + 2 - at) : strlen(at));
		} else if (starts_quote(line, at)) {
			at += quote_end(at) - at;
		} else if (starts_line_comment(line, at)) {
			*at = '\0';
			return;
		}
	}
}

/* Empty fields are left out. A space stands for any blank. */
static string_list split_fields(const char *line, char separator, struct arena *arena)
{
	string_list fields = { 0 };

	for (const char *start = line, *at = line;; at++) {
		if (starts_quote(line, at)) {
			at = quote_end(at);
		} else if (!*at || *at == separator || (separator == ' ' && *at == '\t')) {
			if (skip_blanks(start) < at)
				vec_push(arena, &fields, copy_trimmed(arena, start, at));
			if (!*at)
				return fields;
			start = at + 1;
		}
	}
}

static const char *unquoted(const char *field, struct arena *arena)
{
	if (!starts_quote(field, field) || quote_end(field)[1])
		return field;
	char *text = arena_strdup(arena, field), *out = text;

	for (const char *at = field + 1; at[0] && at[1]; at += *at == *field ? 2 : 1)
		*out++ = *at;
	return copy_trimmed(arena, text, out);
}

/* Also takes C's (5UL), and the 5.0 that spreadsheets and data frames write. */
static enum number_status scan_value(const char *text, bool is_c, uint64_t *value)
{
	size_t length = strlen(text);
	struct integer integer = { 0 };

	if (length > 2 && is_one_of(*text, "(\"'") && text[length - 1] == (*text == '(' ? ')' : *text)) {
		text++;
		length -= 2;
	}
	while (length && is_one_of(text[length - 1], "uUlL"))
		length--;
	if (length > 2 && text[length - 2] == '.' && text[length - 1] == '0')
		length -= 2;
	enum number_status status = (is_c ? c_integer_scan : integer_scan)(text, length, &integer);

	*value = integer_bits(integer);
	return status;
}

static bool is_value(const char *field)
{
	uint64_t value;

	return scan_value(field, false, &value) != NUMBER_MALFORMED;
}

/* A mistyped or fractional number, but not a title's date or time. */
static bool looks_like_value(const char *field)
{
	const char *digits = field + strspn(field, "\"'(+-"), *rest = skip_name(digits);

	return is_digit(*digits) && !(is_one_of(*rest, "-/:.") && strchr(rest + 1, *rest));
}

static const char *join_fields(const string_list *fields, size_t first, size_t count, struct arena *arena)
{
	char *text = arena_array(arena, MAX_LABEL_LINE_LENGTH + 2, 1), *out = text;

	for (size_t i = first; i < first + count; i++)
		out = stpcpy(stpcpy(out, i > first ? " " : ""), fields->items[i]);
	return text;
}

/* Between blanks, all but the number is the name. Between separators, further columns are notes. */
static void read_fields(struct label_line *row, const string_list *fields, bool is_c, struct arena *scratch)
{
	size_t other = row->separator == ' ' ? fields->count - 1 : 1;
	const char *first = fields->items[0], *second = fields->items[other];

	row->is_value_first = is_value(first);
	bool has_quoted_name = row->is_value_first && is_one_of(*second, "\"'") && !is_one_of(*first, "\"'");

	if (row->is_value_first == is_value(second) && !has_quoted_name) {
		row->problem = row->is_value_first ? "has two numbers, so its value is ambiguous"
						   : "has no whole number beside a name";
		row->may_be_title = !looks_like_value(first) && !looks_like_value(second) && !is_c;
		return;
	}
	const char *value = row->is_value_first ? first : second;

	if (scan_value(value, is_c, &row->label.value) != NUMBER_OK)
		row->problem = "has a number that is malformed, or does not fit in 64 bits";
	else if (*value == '(' && !is_c && row->separator != '=')
		row->problem = "has a number in brackets, which may or may not be negative";
	row->label.name = unquoted(join_fields(fields, row->is_value_first, other, scratch), scratch);
	if (!*row->label.name)
		row->problem = "has an empty name";
}

static bool is_assignment(const string_list *fields)
{
	return fields->count == 2 && (is_value(fields->items[0]) || is_value(fields->items[1]));
}

static bool groups_digits(const char *line)
{
	const char *comma = strchr(line, ','), *start = comma;

	if (!comma || strspn(comma + 1, DIGITS) != 3 || is_name_character(comma[4]))
		return false;
	while (start > line && is_name_character(start[-1]))
		start--;
	return start < comma && comma - start <= 3 && start + strspn(start, DIGITS) == comma;
}

static void read_row(struct label_line *row, struct arena *scratch)
{
	const char *text = row->text;
	bool is_define = starts_define(text);

	if (is_define)
		text += strlen("#define");
	char *line = arena_strdup(scratch, text);
	size_t length = strlen(line);
	bool is_c = is_define || (strchr(line, '=') && text_ends_with(line, ","));

	if (*line == '"' && !starts_quote(line, line)) {
		row->problem = "has a quote that is not closed on its line";
		return;
	}
	while (length && is_one_of(line[length - 1], ",; \t"))
		line[--length] = '\0';
	for (const char *separator = is_define ? " " : SEPARATORS; *separator; separator++) {
		string_list fields = split_fields(line, *separator, scratch);

		if (fields.count < 2 || (is_one_of(*separator, "=:") && !is_assignment(&fields)))
			continue;
		row->separator = *separator;
		row->may_group_digits = *separator == ',' && groups_digits(line);
		if (*separator == ' ' && fields.count > 2 && (is_define || strchr(line, '=')))
			break;
		read_fields(row, &fields, is_c, scratch);
		/* A tab may only line up the columns of `1,<tab>IDLE`, and a name may hold a bar. */
		if (!row->problem || !is_one_of(*separator, "\t|") || !strpbrk(line, ",;:"))
			return;
		row->problem = NULL;
	}
	row->problem = "is not a name and a number";
	row->may_be_title = !looks_like_value(line) && !is_c;
}

bool label_line_is_filler(const char *text)
{
	if (text_starts_with(text + (*text == '"'), "sep=") && !is_name_character(text[4 + (*text == '"')]))
		return true;
	if (!text[strspn(text, BLANKS ",;|\"-=+:{")] || *text == '}' || text_ends_with(text, "{"))
		return true;
	if (text_starts_with(text, "```"))
		return true;
	if (*text == '#')
		return !*skip_name(skip_blanks(skip_name(skip_blanks(text + 1))));
	return (*text == '[' && text_ends_with(text, "]")) || (text_starts_with(text, "; ") && !strchr(text + 1, ';'));
}

void label_line_parse(struct label_line *row, struct arena *arena)
{
	struct arena scratch = { 0 };

	read_row(row, &scratch);
	if (row->label.name)
		row->label.name = arena_strdup(arena, row->label.name);
	arena_free(&scratch);
}
