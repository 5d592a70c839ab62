/*
 * Each line is read on its own, so a file that was typed or pasted together may mix its styles. A line is split at the
 * strongest separator in it, and must then give one number and a name, in either order. Lines without a number are
 * titles and headers until the first label, and errors after it: a skipped label would misname a state in silence.
 */
#include "lang/labels.h"

#include <inttypes.h>

#include "base/error.h"
#include "base/hashmap.h"
#include "base/log.h"
#include "base/text.h"
#include "lang/characters.h"
#include "lang/list.h"
#include "lang/number.h"
#include "lang/text_file.h"

#define FORM "write one label a line, as VALUE,NAME or NAME=VALUE, and quote a name that holds a number or a separator"
#define DIGITS "0123456789"
#define MAX_LINE_LENGTH 4096

struct row {
	unsigned line;
	const char *text;
	const char *problem; /* NULL if it gave a label */
	bool may_be_title;
	char separator;
	bool is_value_first;
	bool may_group_digits; /* its separating comma could be the one in 2,000 */
	struct label label;
};

typedef VEC(struct row) row_list;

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

static void blank_comments(char *line, bool *is_in_comment)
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
	char *text = arena_array(arena, MAX_LINE_LENGTH + 2, 1), *out = text;

	for (size_t i = first; i < first + count; i++)
		out = stpcpy(stpcpy(out, i > first ? " " : ""), fields->items[i]);
	return text;
}

/* Between blanks, all but the number is the name. Between separators, further columns are notes. */
static void read_fields(struct row *row, const string_list *fields, bool is_c, struct arena *scratch)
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

static void read_row(struct row *row, struct arena *scratch)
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
	for (const char *separator = is_define ? " " : "=\t;|,: "; *separator; separator++) {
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

/* Lines that carry nothing: a spreadsheet's empty rows, rules, code fences, include guards, and the braces of an enum.
 */
static bool is_filler(const char *text)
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

static int read_rows(const char *path, char *text, struct arena *arena, row_list *rows)
{
	bool is_in_comment = false;

	for (unsigned number = 1; text; number++) {
		char *line = strsep(&text, "\n");

		if (strlen(line) > MAX_LINE_LENGTH)
			return fail_input("%s:%u: the line is longer than %d bytes", path, number, MAX_LINE_LENGTH);
		blank_comments(line, &is_in_comment);
		struct row row = { .line = number, .text = copy_trimmed(arena, line, line + strlen(line)) };

		if (is_filler(row.text))
			continue;
		if (rows->count == MAX_LABELS)
			return fail_input("%s has more than %d labels", path, MAX_LABELS);
		struct arena scratch = { 0 };

		read_row(&row, &scratch);
		row.label.name = row.label.name ? arena_strdup(arena, row.label.name) : NULL;
		arena_free(&scratch);
		vec_push(arena, rows, row);
	}
	return is_in_comment ? fail_input("%s: a /* comment is never closed", path) : 0;
}

static bool is_header(const struct row *row)
{
	static const char *const words[] = { "value", "name", "label", "id", "code", "number", "key", "hex", "state" };

	for (size_t i = 0; i < COUNT_OF(words) && row->problem && row->may_be_title; i++) {
		const char *found = strcasestr(row->text, words[i]);

		if (found && !isalpha((unsigned char)found[strlen(words[i])]))
			return true;
	}
	return false;
}

/* "States of release 15" reads as a label too, but not as one of the shape that the file's last has. */
static bool is_title(const struct row *row, const struct row *last)
{
	if (row->problem)
		return row->may_be_title;
	return !row->is_value_first && !last->problem && strchr(row->label.name, ' ') &&
	       (row->separator != last->separator || last->is_value_first);
}

/* After the header, a row of the labels' own shape is a label, however broken. */
static size_t count_titles(const char *path, const row_list *rows)
{
	bool follows_header = false;
	size_t count = 0;

	for (; count < rows->count; count++) {
		const struct row *row = &rows->items[count], *last = &rows->items[rows->count - 1];
		bool has_shape = row->separator == last->separator;
		/* A label that has lost its value is one word, perhaps beside an empty cell. */
		bool is_bare_name = !row->separator && !is_header(row);

		if (!is_title(row, last) || (follows_header && (has_shape || is_bare_name) && !is_header(row)))
			break;
		follows_header = has_shape && is_header(row);
		if (!last->problem && (!row->problem || is_bare_name || (has_shape && !follows_header)))
			log_warning("%s:%u: taking '%.100s' for a title, not a label", path, row->line, row->text);
	}
	return count;
}

static int add_label(const char *path, struct row *row, struct hashmap *seen, struct arena *arena, label_list *labels)
{
	if (row->problem)
		return fail_input_hint(FORM, "%s:%u: '%.100s' %s", path, row->line, row->text, row->problem);
	void **slot = hashmap_slot(seen, &row->label.value, sizeof(row->label.value));
	const struct row *earlier = *slot;

	if (earlier && !text_equals(earlier->label.name, row->label.name))
		return fail_input_hint("keep one name for each value",
				       "%s:%u: %" PRId64 " is %s here, but %s on line %u", path, row->line,
				       (int64_t)row->label.value, row->label.name, earlier->label.name, earlier->line);
	if (!earlier) {
		*slot = row;
		vec_push(arena, labels, (struct label){ row->label.value, arena_strdup(arena, row->label.name) });
	}
	return 0;
}

/* `WAIT 2,000` also splits into a name and 000, which is believed only in a file that plainly uses commas. */
static void doubt_grouped_digits(const row_list *rows)
{
	vec_each(row, rows)
		if (row->separator == ',' && !row->may_group_digits && (!row->problem || is_header(row)))
			return;
	vec_each(row, rows)
		if (row->may_group_digits && !row->problem)
			row->problem = "has a comma between digits: write its number without one";
}

static int add_labels(const char *path, const row_list *rows, struct arena *arena, label_list *labels)
{
	doubt_grouped_digits(rows);
	struct hashmap seen = { 0 };
	size_t first = count_titles(path, rows);
	int result = 0;

	if (first == rows->count)
		return fail_input_hint(FORM, "%s holds no labels", path);
	for (size_t i = first; i < rows->count && !result; i++) {
		/* Files that were joined repeat their header. */
		if (!first || !text_equals(rows->items[i].text, rows->items[first - 1].text))
			result = add_label(path, &rows->items[i], &seen, arena, labels);
	}
	hashmap_free(&seen);
	return result;
}

int labels_parse(const char *path, const char *bytes, size_t size, struct arena *arena, label_list *labels)
{
	struct arena scratch = { 0 };
	char *text = text_file_decode(path, bytes, size, &scratch);
	row_list rows = { 0 };
	int result = !text || read_rows(path, text, &scratch, &rows) ? -1 : add_labels(path, &rows, arena, labels);

	arena_free(&scratch);
	return result;
}

int labels_load(const char *path, struct arena *arena, label_list *labels)
{
	struct arena scratch = { 0 };
	size_t size;
	const char *bytes = text_file_read(path, &scratch, &size);
	int result = bytes ? labels_parse(path, bytes, size, arena, labels) : -1;

	arena_free(&scratch);
	return result;
}
