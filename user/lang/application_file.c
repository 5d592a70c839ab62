#include "lang/application_file.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/hashmap.h"
#include "base/match.h"
#include "base/set.h"
#include "base/text.h"
#include "lang/characters.h"
#include "lang/filter.h"
#include "lang/labels.h"
#include "lang/list.h"
#include "tables.h"

#define FIRST_WORD "probekit-application"

struct parser {
	struct arena *arena;
	const struct program_test *test;
	struct application *kept, ignored;
	struct application *into; /* one of those: what a `when` rules out is still checked */
	size_t label_count;
	unsigned section, section_of_values[MAX_APPLICATION_VALUES];
};

static char *trimmed(struct parser *parser, const char *text)
{
	return copy_trimmed(parser->arena, text, text + strlen(text));
}

/* Gives the next word, which is "" at the end, and moves past it. */
static char *next_word(struct parser *parser, char **rest)
{
	char *start = *rest + strspn(*rest, BLANKS), *end = start + strcspn(start, BLANKS);

	*rest = end + strspn(end, BLANKS);
	return arena_strndup(parser->arena, start, (size_t)(end - start));
}

/* Leaves what is before the `=` in `text`, and gives what follows. NULL, with an error. */
static char *cut_at_equals(struct parser *parser, char *text, const char *example)
{
	char *equals = strchr(text, '=');

	if (!equals) {
		error_set(STATUS_BAD_INPUT, "there is no '='");
		error_hint("for example: %s", example);
		return NULL;
	}
	*equals = '\0';
	return trimmed(parser, equals + 1);
}

static int take_program(struct parser *parser, char *rest)
{
	return list_split(rest, parser->arena, &parser->into->programs);
}

static int take_keys(struct parser *parser, char *rest)
{
	parser->into->keys = rest;
	return value_list_parse(rest, parser->arena, &(value_list){ 0 });
}

static int take_idle(struct parser *parser, char *rest)
{
	parser->into->idle_filter = rest;
	return filter_parse(rest, parser->arena) ? 0 : -1;
}

static int take_warning(struct parser *parser, char *rest)
{
	parser->into->warning = *rest ? trimmed(parser, rest) : NULL;
	return 0;
}

static int take_refusal(struct parser *parser, char *rest)
{
	parser->into->refusal = *rest ? trimmed(parser, rest) : NULL;
	return 0;
}

/* A later section replaces a definition. Within one, the marks of a name add up. NULL, with an error. */
static struct application_value *define(struct parser *parser, const char *name)
{
	struct application *into = parser->into;
	const struct application_value *old = application_value(into, name);
	size_t index = old ? (size_t)(old - into->values.items) : into->values.count;
	struct value_spec word;

	if (value_parse(name, parser->arena, &word) || word.source != VALUE_NAMED || !text_equals(word.name, name)) {
		error_set(STATUS_BAD_INPUT, "'%s' cannot be the name of a value", name);
		error_hint("use letters, digits and '_', and none of the tracer's own names, such as pid or state");
		return NULL;
	}
	if (index == MAX_APPLICATION_VALUES) {
		error_set(STATUS_BAD_INPUT, "an application can define at most %d values", MAX_APPLICATION_VALUES);
		return NULL;
	}
	if (!old)
		vec_push(parser->arena, &into->values, (struct application_value){ .name = name });
	if (into == parser->kept) {
		if (parser->section_of_values[index] != parser->section)
			into->values.items[index].marks.count = 0;
		parser->section_of_values[index] = parser->section;
	}
	return &into->values.items[index];
}

static int take_value(struct parser *parser, char *rest)
{
	const char *text = cut_at_equals(parser, rest, "value query = sql(current_query)");
	struct application_value *value = text ? define(parser, trimmed(parser, rest)) : NULL;

	if (!value)
		return -1;
	value->marks.count = 0;
	return value_parse(text, parser->arena, &value->value);
}

static int take_mark(struct parser *parser, char *rest)
{
	const char *text = cut_at_equals(parser, rest, "mark query = sql(arg0)@usdt:app:query__start");
	struct application_value *value = text ? define(parser, trimmed(parser, rest)) : NULL;
	struct mark_spec mark;

	if (!value || mark_parse(text, BARE_IS_MARKER, parser->arena, &mark))
		return -1;
	if (value->marks.count && value_is_text(&mark.value) != value_is_text(&value->value))
		return fail_input("%s is text at one probe, and a number at another", value->name);
	value->value = mark.value;
	vec_push(parser->arena, &value->marks, mark);
	return 0;
}

/* VALUE[@PROBE] FIRST [PREFIX] */
struct run {
	label_list *labels;
	uint64_t first;
	const char *prefix;
};

static int begin_run(struct parser *parser, char *head, struct run *run)
{
	char *probe = next_word(parser, &head);
	const char *value = strsep(&probe, "@"), *first = next_word(parser, &head);
	struct integer number;

	if (integer_scan(first, strlen(first), &number) != NUMBER_OK)
		return fail_input_hint("the value's name comes first, and then the number of the first name",
				       "'%s' is not a number", first);
	*run = (struct run){ .first = integer_bits(number), .prefix = trimmed(parser, head) };
	vec_each(names, &parser->into->names)
		if (text_equals(names->value, value) && text_equals(names->probe ?: "", probe ?: ""))
			run->labels = &names->labels;
	if (run->labels)
		return 0;
	if (parser->into->names.count == MAX_APPLICATION_VALUES)
		return fail_input("an application can name the numbers of at most %d values", MAX_APPLICATION_VALUES);
	struct application_names added = { .value = value, .probe = probe };

	run->labels = &vec_push(parser->arena, &parser->into->names, added)->labels;
	return 0;
}

static int add_label(struct parser *parser, const struct run *run, uint64_t place, const char *name)
{
	if (++parser->label_count > MAX_LABELS)
		return fail_input("an application can have at most %d names", MAX_LABELS);
	if (strlen(run->prefix) + strlen(name) >= PK_LABEL_SIZE)
		return fail_input_hint("names have commas between them", "a name can have at most %d bytes",
				       PK_LABEL_SIZE - 1);
	vec_push(parser->arena, run->labels,
		 (struct label){ run->first + place, arena_printf(parser->arena, "%s%s", run->prefix, name) });
	return 0;
}

static int take_names(struct parser *parser, char *rest)
{
	char *list = cut_at_equals(parser, rest, "names step 0 = idle, parse, run");
	struct run run;

	if (!list || begin_run(parser, rest, &run))
		return -1;
	for (uint64_t place = 0; list; place++) {
		const char *name = trimmed(parser, strsep(&list, ","));

		if (*name && add_label(parser, &run, place, name))
			return -1;
	}
	return 0;
}

static int take_numbers(struct parser *parser, char *rest)
{
	const char *text = cut_at_equals(parser, rest, "numbers wait 0x100 Lock: = 64");
	struct run run;
	uint64_t count;

	if (!text || begin_run(parser, rest, &run) || unsigned_parse("numbers", text, 1, MAX_LABELS, &count))
		return -1;
	for (uint64_t place = 0; place < count; place++)
		if (add_label(parser, &run, place, arena_printf(parser->arena, "%" PRIu64, place)))
			return -1;
	return 0;
}

static int take_when(struct parser *parser, char *rest)
{
	const struct program_test *test = parser->test;
	const char *kind = next_word(parser, &rest);
	bool is_text = text_equals(kind, "text"), is_marker = text_equals(kind, "marker"), holds = false;
	char *list = *rest ? rest : NULL;

	if (!list || !(is_text || is_marker || text_equals(kind, "function")))
		return fail_input_hint("write `when text TEXT`, `when function SYMBOL` or `when marker PROVIDER:NAME`, "
				       "with | between choices",
				       "`when` lacks its condition");
	while (list) {
		const char *wanted = trimmed(parser, strsep(&list, "|"));

		if (!*wanted)
			return fail_input("`when` has an empty choice");
		if (test && !holds)
			holds = (is_text     ? test->has_text
				 : is_marker ? test->has_marker
					     : test->has_function)(test->program, wanted);
	}
	parser->section++;
	parser->ignored = (struct application){ 0 };
	parser->into = holds ? parser->kept : &parser->ignored;
	return 0;
}

static int take_statement(struct parser *parser, char *rest)
{
	static const struct {
		const char *word;
		int (*take)(struct parser *parser, char *rest);
	} statements[] = { { "program", take_program }, { "by", take_keys },	    { "idle", take_idle },
			   { "warn", take_warning },	{ "refuse", take_refusal }, { "value", take_value },
			   { "mark", take_mark },	{ "names", take_names },    { "numbers", take_numbers },
			   { "when", take_when } };
	struct near_matches near = { .wanted = next_word(parser, &rest) };

	for (size_t i = 0; i < COUNT_OF(statements); i++) {
		if (text_equals(statements[i].word, near.wanted))
			return statements[i].take(parser, rest);
		near_matches_offer(&near, statements[i].word);
	}
	error_set(STATUS_BAD_INPUT, "there is no statement '%.40s'", near.wanted);
	return fail_hint("%sman probekit lists them", near_matches_question(&near, parser->arena));
}

static int check_version(struct parser *parser, char *rest)
{
	uint64_t version;

	if (!text_equals(next_word(parser, &rest), FIRST_WORD))
		return fail_input_hint("such a file begins with: " FIRST_WORD " 1", "this is not an application file");
	if (unsigned_parse(FIRST_WORD, next_word(parser, &rest), 1, UINT32_MAX, &version))
		return -1;
	if (version > APPLICATION_FORMAT_VERSION)
		return fail_input_hint("it needs a newer Probekit", "the file has version %" PRIu64 ", and %d is known",
				       version, APPLICATION_FORMAT_VERSION);
	return 0;
}

static bool is_blank_or_comment(const char *line)
{
	line += strspn(line, " \t");
	return !*line || *line == '\n' || *line == '#';
}

struct cursor {
	char *rest;
	unsigned line, next_line;
	size_t margin; /* the first statement's indent, which a file that was pasted from a page has on all */
};

/* Joins its lines in place. NULL at the end. */
static char *next_statement(struct cursor *cursor)
{
	char *statement = NULL, *end = NULL;

	while (cursor->rest) {
		size_t indent = strspn(cursor->rest, " \t");
		bool is_blank = is_blank_or_comment(cursor->rest);

		if (!is_blank && statement && indent <= cursor->margin)
			break;
		char *line = strsep(&cursor->rest, "\n") + indent;
		size_t length = strlen(line);

		cursor->next_line++;
		if (is_blank)
			continue;
		if (statement) {
			*end++ = ' ';
		} else {
			cursor->margin = cursor->line ? cursor->margin : indent;
			cursor->line = cursor->next_line;
			statement = end = line;
		}
		memmove(end, line, length + 1);
		end += length;
	}
	return statement;
}

/* The last name for a number is the one that counts. */
static void drop_replaced_labels(label_list *labels)
{
	struct hashmap latest = { 0 };
	size_t kept = 0;

	vec_each(label, labels)
		*hashmap_slot(&latest, &label->value, sizeof(label->value)) = label;
	vec_each(label, labels)
		if (hashmap_get(&latest, &label->value, sizeof(label->value)) == label)
			labels->items[kept++] = *label;
	labels->count = kept;
	hashmap_free(&latest);
}

/* A filter on such a name would match only one of its numbers. */
static int check_names_differ(const char *path, const struct application_names *names)
{
	struct set seen = { 0 };
	const char *repeated = NULL;

	vec_each(label, &names->labels)
		if (!set_add(&seen, label->name, strlen(label->name)))
			repeated = label->name;
	set_free(&seen);
	return repeated ? fail_input("%s: two numbers of %s have the name %s", path, names->value, repeated) : 0;
}

int application_parse(const char *path, const char *text, const struct program_test *test, struct arena *arena,
		      struct application *application)
{
	struct parser parser = { arena, test, application, .into = application };
	struct cursor cursor = { .rest = arena_strdup(arena, text) };
	char *statement = next_statement(&cursor);
	int failed = check_version(&parser, statement ?: arena_strdup(arena, ""));

	*application = (struct application){ .path = path };
	while (!failed && (statement = next_statement(&cursor)))
		failed = take_statement(&parser, statement);
	if (failed) {
		const char *cause = arena_strdup(arena, error_text());

		error_set(STATUS_BAD_INPUT, "%s:%u: ", path, cursor.line ?: 1);
		error_restore(STATUS_BAD_INPUT, arena_printf(arena, "%s%s", error_text(), cause));
		return -1;
	}
	vec_each(names, &application->names) {
		drop_replaced_labels(&names->labels);
		if (check_names_differ(path, names))
			return -1;
	}
	return 0;
}
