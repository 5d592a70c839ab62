/*
 * A label file is read line by line (label_line.c), and then as a whole. Lines without a number are titles and headers
 * until the first label, and errors after it: a skipped label would misname a state in silence.
 */
#include "lang/labels.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "base/error.h"
#include "base/hashmap.h"
#include "base/log.h"
#include "base/text.h"
#include "lang/label_line.h"
#include "lang/list.h"
#include "lang/text_file.h"

#define FORM "write one label a line, as VALUE,NAME or NAME=VALUE, and quote a name that holds a number or a separator"

typedef VEC(struct label_line) row_list;

static int read_rows(const char *path, char *text, struct arena *arena, row_list *rows)
{
	bool is_in_comment = false;

	for (unsigned number = 1; text; number++) {
		char *line = strsep(&text, "\n");

		if (strlen(line) > MAX_LABEL_LINE_LENGTH)
			return fail_input("%s:%u: the line is longer than %d bytes", path, number,
					  MAX_LABEL_LINE_LENGTH);
		label_line_blank_comments(line, &is_in_comment);
		struct label_line row = { .number = number, .text = copy_trimmed(arena, line, line + strlen(line)) };

		if (label_line_is_filler(row.text))
			continue;
		if (rows->count == MAX_LABELS)
			return fail_input("%s has more than %d labels", path, MAX_LABELS);
		label_line_parse(&row, arena);
		vec_push(arena, rows, row);
	}
	return is_in_comment ? fail_input("%s: a /* comment is never closed", path) : 0;
}

static bool is_header(const struct label_line *row)
{
	static const char *const words[] = { "value", "name", "label", "id", "code", "number", "key", "hex", "state" };

	for (size_t i = 0; i < COUNT_OF(words) && row->problem && row->may_be_title; i++) {
		const char *found = strcasestr(row->text, words[i]);

		if (found && !isalpha((unsigned char)found[strlen(words[i])]))
			return true;
	}
	return false;
}

/* "States of release 15" parses as a label too. It is a title if the file's last line has another layout. */
static bool is_title(const struct label_line *row, const struct label_line *last)
{
	if (row->problem)
		return row->may_be_title;
	return !row->is_value_first && !last->problem && strchr(row->label.name, ' ') &&
	       (row->separator != last->separator || last->is_value_first);
}

/* How many lines come before the labels. After a header, a line with the labels' separator is one, even if broken. */
static size_t count_titles(const char *path, const row_list *rows)
{
	bool follows_header = false;
	size_t count = 0;

	for (; count < rows->count; count++) {
		const struct label_line *row = &rows->items[count], *last = &rows->items[rows->count - 1];
		bool has_shape = row->separator == last->separator;
		/* A label that has lost its value is one word, perhaps beside an empty cell. */
		bool is_bare_name = !row->separator && !is_header(row);

		if (!is_title(row, last) || (follows_header && (has_shape || is_bare_name) && !is_header(row)))
			break;
		follows_header = has_shape && is_header(row);
		if (!last->problem && (!row->problem || is_bare_name || (has_shape && !follows_header)))
			log_warning("%s:%u: taking '%.100s' for a title, not a label", path, row->number, row->text);
	}
	return count;
}

static int add_label(const char *path, struct label_line *row, struct hashmap *seen, struct arena *arena,
		     label_list *labels)
{
	if (row->problem)
		return fail_input_hint(FORM, "%s:%u: '%.100s' %s", path, row->number, row->text, row->problem);
	void **slot = hashmap_slot(seen, &row->label.value, sizeof(row->label.value));
	const struct label_line *earlier = *slot;

	if (earlier && !text_equals(earlier->label.name, row->label.name))
		return fail_input_hint(
			"keep one name for each value", "%s:%u: %" PRId64 " is %s here, but %s on line %u", path,
			row->number, (int64_t)row->label.value, row->label.name, earlier->label.name, earlier->number);
	if (!earlier) {
		*slot = row;
		vec_push(arena, labels, (struct label){ row->label.value, arena_strdup(arena, row->label.name) });
	}
	return 0;
}

/* `WAIT 2,000` could be the name `WAIT 2` and the value 000. That is an error unless other lines use commas too. */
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
