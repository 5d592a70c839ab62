/*
 * The formats flame and html: one page that needs nothing else. The data goes in as JSON, which page/data.js describes,
 * and the scripts of that folder draw it. html differs only in having the timeline.
 */
#include <inttypes.h>

#include "base/clock.h"
#include "base/text.h"
#include "output/format.h"
#include "output/losses.h"
#include "output/paths.h"

#define FILE_OF_PAGE(name) ".incbin \"user/output/page/" name "\"\n"
#define EMBED(name, files)                                                                                             \
	__asm__(".pushsection .rodata\n" #name ":\n" files ".byte 0\n.popsection");                                    \
	extern const char name[] __attribute__((visibility("hidden")))

EMBED(page_html, FILE_OF_PAGE("page.html"));
EMBED(page_css, FILE_OF_PAGE("page.css"));
EMBED(page_js, FILE_OF_PAGE("data.js") FILE_OF_PAGE("view.js") FILE_OF_PAGE("flame.js") FILE_OF_PAGE("tables.js")
		       FILE_OF_PAGE("timeline.js") FILE_OF_PAGE("main.js"));

/* put_label() writes dots that are the text's own in this way, so that a program can tell them from a cut. */
#define ESCAPED_DOTS "..\\x2e"

struct page {
	struct writer *writer;
	const struct table *table;
	const struct profile *profile;
	struct hashmap name_numbers;
	struct buffer names; /* the items of a JSON array */
	struct buffer key;
	string_list key_names;
	bool has_stacks;
	struct arena arena;
};

static void put_string(struct buffer *buffer, const char *before, const char *text)
{
	put(buffer, before);
	put_char(buffer, '"');
	put_name(buffer, text, ESCAPE_SCRIPT);
	put_char(buffer, '"');
}

static void put_number(struct buffer *buffer, const char *before, wide_int number)
{
	put(buffer, before);
	put_integer(buffer, number);
}

static size_t number_of(struct page *page, const struct path *path, const struct step *step)
{
	static const char *const kinds[] = {
		[STEP_KEY] = "key",
		[STEP_USER] = "user",
		[STEP_KERNEL] = "kernel",
		[STEP_NOTE] = "note",
	};
	const char *name = path->names.data + step->start;
	size_t number = page->name_numbers.count, dots = strlen(ESCAPED_DOTS);
	bool has_dots = step->length >= dots && memcmp(name + step->length - dots, ESCAPED_DOTS, dots) == 0;

	page->key.used = 0;
	put(&page->key, "[\"");
	put_escaped(&page->key, name, step->length - (has_dots ? dots : 0), ESCAPE_SCRIPT);
	put_string(&page->key, has_dots ? "...\"," : "\",", kinds[step->kind]);
	put_char(&page->key, ']');
	void **slot = hashmap_slot(&page->name_numbers, page->key.data, page->key.used);

	if (!*slot) {
		*slot = arena_copy(&page->arena, &number, sizeof(number));
		put(&page->names, number ? ",\n" : "");
		put_bytes(&page->names, page->key.data, page->key.used);
	}
	return *(size_t *)*slot;
}

static wide_int weight_of(const struct page *page, uint64_t count, wide_int sum)
{
	return page->table->shape.sum.name || page->profile ? sum : count;
}

static void put_paths(struct page *page)
{
	struct path_walk walk = { .table = page->table, .profile = page->profile, .dialect = ESCAPE_BARE };
	struct buffer *buffer = &page->writer->buffer;
	const char *opening = "\n[";

	put(buffer, ",\"paths\":[");
	for (const struct path *path = path_next(&walk); path; path = path_next(&walk)) {
		wide_int weight = weight_of(page, path->count, path->sum);

		put_number(buffer, opening, path->is_off_cpu);
		opening = ",\n[";
		put_number(buffer, ",", weight_is_drawable(weight) ? weight : 0);
		put_number(buffer, ",", path->count);
		vec_each(step, &path->steps) {
			put_number(buffer, ",", number_of(page, path, step));
			page->has_stacks |= step->kind == STEP_USER || step->kind == STEP_KERNEL;
			if (step->kind == STEP_KEY && (size_t)(step - path->steps.items) == page->key_names.count)
				vec_push(&page->arena, &page->key_names, step->key_name);
		}
		put_char(buffer, ']');
		writer_flush_if_full(page->writer);
	}
	put_char(buffer, ']');
}

/* `unit` is that of the sums: "ns", something else, or NULL to weigh by count. */
static void put_measure(struct buffer *buffer, const char *title, const char *counted, const char *unit,
			bool is_off_cpu)
{
	put_string(buffer, is_off_cpu ? ",{\"title\":" : "{\"title\":", title);
	put_string(buffer, ",\"counted\":", counted);
	put_string(buffer, ",\"unit\":", unit);
	put_format(buffer, ",\"isOffCpu\":%s}", is_off_cpu ? "true" : "false");
}

static void put_measures(struct page *page)
{
	const struct profile *profile = page->profile;
	const struct measure *sum = &page->table->shape.sum;
	struct buffer *buffer = &page->writer->buffer;

	put(buffer, ",\"measures\":[");
	if (profile)
		put_measure(buffer, profile->is_clock ? "On CPU" : profile->event, "sample",
			    profile->is_clock ? "ns" : profile->event, false);
	else
		put_measure(buffer, sum->name ? arena_printf(&page->arena, "Sum of %s", sum->name) : "Hits", "hit",
			    sum->name && sum->style == PROBEKIT_NANOSECONDS ? "ns" : sum->name, false);
	if (profile && profile->has_off_cpu)
		put_measure(buffer, "Off CPU", "wait", "ns", true);
	put_char(buffer, ']');
}

/*
 * A table with one row for each of the timeline's, in its order. A walk gives no path for a row that adds up to
 * nothing, so `paths` gets the number of each row's path, or -1.
 */
static const struct table *add_up_timeline(struct page *page, const struct timeline *timeline, long *paths)
{
	struct table *table = arena_new(&page->arena, struct table);
	long path_count = 0;

	table->shape = page->table->shape;
	vec_each(row, &timeline->rows) {
		struct row empty = { .probe = (*row)->probe, .is_other = (*row)->is_other, .keys = (*row)->keys };

		vec_push(&page->arena, &table->rows, arena_copy(&page->arena, &empty, sizeof(empty)));
	}
	vec_each(step, &timeline->steps) {
		for (size_t i = 0; i < step->count; i++) {
			const struct timeline_entry *entry = &step->entries[i];

			table->rows.items[entry->row]->count += entry->count;
			table->rows.items[entry->row]->sum += entry->sum;
		}
	}
	for (size_t i = 0; i < table->rows.count; i++) {
		const struct row *row = table->rows.items[i];

		paths[i] = row->count || row->sum ? path_count++ : -1;
	}
	return table;
}

static void put_steps(struct page *page, const struct timeline *timeline, const long *paths)
{
	struct buffer *buffer = &page->writer->buffer;

	put(buffer, ",\"steps\":[");
	vec_each(step, &timeline->steps) {
		put_number(buffer, step == timeline->steps.items ? "\n[" : ",\n[", step->start_ns / NS_PER_MS);
		put_number(buffer, ",", step->end_ns / NS_PER_MS);
		put_number(buffer, ",", step->covered_ns / NS_PER_MS);
		for (size_t i = 0; i < step->count; i++) {
			const struct timeline_entry *entry = &step->entries[i];

			if (paths[entry->row] < 0)
				continue;
			put_number(buffer, ",", paths[entry->row]);
			put_number(buffer, ",", weight_of(page, entry->count, entry->sum));
			put_number(buffer, ",", entry->count);
		}
		put_char(buffer, ']');
		writer_flush_if_full(page->writer);
	}
	put_char(buffer, ']');
}

static void put_data(struct page *page, const struct output *output)
{
	const struct timeline *timeline = output->format->wants_timeline ? output->timeline : NULL;
	struct buffer *buffer = &page->writer->buffer;

	put_string(buffer, "{\"title\":",
		   arena_printf(&page->arena, "%s%s%s", output->title ?: "Profile", output->scope ? " " : "",
				output->scope ?: ""));
	put_number(buffer, ",\"start\":", output->start_unix_ns / NS_PER_MS);
	put_number(buffer, ",\"length\":", output->duration_ns / NS_PER_MS);
	put_measures(page);
	if (timeline) {
		long *paths = arena_array(&page->arena, timeline->rows.count + 1, sizeof(*paths));

		page->table = add_up_timeline(page, timeline, paths);
		put_steps(page, timeline, paths);
	}
	put_paths(page);
	put_format(buffer, ",\"isProfile\":%s,\"hasStacks\":%s,\"keys\":[", page->profile ? "true" : "false",
		   page->has_stacks || !timeline ? "true" : "false");
	vec_each(name, &page->key_names)
		put_string(buffer, name == page->key_names.items ? "" : ",", *name);
	put(buffer, "],\"names\":[\n");
	put_char(&page->names, ']');
	put_bytes(buffer, page->names.data, page->names.used);
	put_char(buffer, '}');
}

static void write_page(struct output *output, const struct table *table, const struct profile *profile)
{
	struct page page = { .writer = &output->writer, .table = table, .profile = profile };
	struct buffer *buffer = &output->writer.buffer;

	put(buffer, page_html);
	put_format(buffer, "<style>\n%s</style>\n<script id=\"data\" type=\"application/json\">", page_css);
	put_data(&page, output);
	put_format(buffer, "</script>\n<script type=\"module\">\n%s</script>\n", page_js);
	*(bool *)output->state = true;
	hashmap_free(&page.name_numbers);
	buffer_free(&page.names);
	buffer_free(&page.key);
	arena_free(&page.arena);
}

/* Whoever is sent the page has not seen the warnings. A module runs once all the page is read, so this may come last.
 */
static void write_losses(struct output *output)
{
	struct buffer *buffer = &output->writer.buffer;
	const char *opening = "\"";

	if (!*(bool *)output->state)
		return;
	put(buffer, "<script id=\"loss-data\" type=\"application/json\">[");
	for (const struct loss *loss = losses; loss < losses + LOSS_COUNT; loss++) {
		bool is_shown_as_rows = text_equals(loss->name, "unfinished") && output->counters.reports_unfinished;

		if (!loss_value(loss, &output->counters) || text_equals(loss->name, "unmatched") || is_shown_as_rows)
			continue;
		put_format(buffer, "%s%s: %" PRIu64 " (%s)\"", opening, loss->name, loss_value(loss, &output->counters),
			   loss->meaning);
		opening = ",\"";
	}
	put(buffer, "]</script>\n");
}

const struct format flame_format = {
	.name = "flame",
	.shows = OUTPUT_TOTALS_BY_STACK | OUTPUT_PROFILE,
	.state_size = sizeof(bool), /* whether the page was written */
	.paths = write_page,
	.end = write_losses,
};

const struct format html_format = {
	.name = "html",
	.shows = OUTPUT_TOTALS | OUTPUT_TOTALS_BY_STACK | OUTPUT_PROFILE,
	.state_size = sizeof(bool),
	.wants_timeline = true,
	.paths = write_page,
	.end = write_losses,
};
