/* One HTML page that needs nothing else. The data goes in as JSON, and flame_page.js draws it. */
#include "output/format.h"
#include "output/paths.h"

#define EMBED(name, path)                                                                                              \
	__asm__(".pushsection .rodata\n" #name ": .incbin \"" path "\"\n.byte 0\n.popsection");                        \
	extern const char name[] __attribute__((visibility("hidden")))

EMBED(flame_page_html, "user/output/flame_page.html");
EMBED(flame_page_css, "user/output/flame_page.css");
EMBED(flame_page_js, "user/output/flame_page.js");

struct page {
	struct writer *writer;
	const struct table *table;
	const struct profile *profile;
	struct hashmap name_numbers;
	struct buffer names; /* the items of a JSON array */
	struct buffer key;
	struct arena arena;
};

static void put_string(struct buffer *buffer, const char *before, const char *text)
{
	put(buffer, before);
	put_char(buffer, '"');
	put_name(buffer, text, ESCAPE_SCRIPT);
	put_char(buffer, '"');
}

static size_t number_of(struct page *page, const struct path *path, const struct step *step)
{
	static const char *const kinds[] = {
		[STEP_KEY] = "key",
		[STEP_USER] = "user",
		[STEP_KERNEL] = "kernel",
		[STEP_NOTE] = "note",
	};
	size_t number = page->name_numbers.count;

	page->key.used = 0;
	put(&page->key, "[\"");
	put_escaped(&page->key, path->names.data + step->start, step->length, ESCAPE_SCRIPT);
	put_string(&page->key, "\",", kinds[step->kind]);
	put_char(&page->key, ']');
	void **slot = hashmap_slot(&page->name_numbers, page->key.data, page->key.used);

	if (!*slot) {
		*slot = arena_copy(&page->arena, &number, sizeof(number));
		put(&page->names, number ? ",\n" : "");
		put_bytes(&page->names, page->key.data, page->key.used);
	}
	return *(size_t *)*slot;
}

/* `unit` is that of the sums: "ns", something else, or NULL to weigh by count. */
static void put_graph(struct page *page, const char *title, const char *counted, const char *unit, bool is_off_cpu)
{
	struct path_walk walk = { .table = page->table, .profile = page->profile, .dialect = ESCAPE_BARE };
	struct buffer *buffer = &page->writer->buffer;
	const char *opening = "\n[";

	put_string(buffer, "{\"title\":", title);
	put_string(buffer, ",\"counted\":", counted);
	put_string(buffer, ",\"unit\":", unit);
	put_format(buffer, ",\"isOffCpu\":%s,\"paths\":[", is_off_cpu ? "true" : "false");
	for (const struct path *path = path_next(&walk); path; path = path_next(&walk)) {
		wide_int weight = unit ? path->sum : path->count;

		if (path->is_off_cpu != is_off_cpu || !weight_is_drawable(weight))
			continue;
		put(buffer, opening);
		opening = ",\n[";
		put_integer(buffer, weight);
		put_char(buffer, ',');
		put_integer(buffer, path->count);
		vec_each(step, &path->steps) {
			put_char(buffer, ',');
			put_integer(buffer, number_of(page, path, step));
		}
		put_char(buffer, ']');
		writer_flush_if_full(page->writer);
	}
	put(buffer, "]}");
}

static void put_graphs(struct page *page)
{
	const struct profile *profile = page->profile;
	const struct measure *sum = &page->table->shape.sum;

	if (!profile) {
		put_graph(page, sum->name ?: "Hits", "hits",
			  sum->name && sum->style == PROBEKIT_NANOSECONDS ? "ns" : sum->name, false);
		return;
	}
	put_graph(page, profile->is_clock ? "On CPU" : profile->event, "samples",
		  profile->is_clock ? "ns" : profile->event, false);
	if (profile->has_off_cpu) {
		put_char(&page->writer->buffer, ',');
		put_graph(page, "Off CPU", "waits", "ns", true);
	}
}

static void write_page(struct output *output, const struct table *table, const struct profile *profile)
{
	struct page page = { .writer = &output->writer, .table = table, .profile = profile };
	struct buffer *buffer = &output->writer.buffer;

	put(buffer, flame_page_html);
	put_format(buffer, "<style>\n%s</style>\n<script id=\"data\" type=\"application/json\">", flame_page_css);
	put_string(buffer, "{\"title\":", output->title ?: "Flame graph");
	put_string(buffer, ",\"rootKind\":", profile ? "states" : "roots");
	put(buffer, ",\"graphs\":[");
	put_graphs(&page);
	put(buffer, "],\"names\":[\n");
	put_char(&page.names, ']');
	put_bytes(buffer, page.names.data, page.names.used);
	put_format(buffer, "}</script>\n<script type=\"module\">\n%s</script>\n", flame_page_js);
	hashmap_free(&page.name_numbers);
	buffer_free(&page.names);
	buffer_free(&page.key);
	arena_free(&page.arena);
}

const struct format flame_format = {
	.name = "flame",
	.shows = OUTPUT_TOTALS_BY_STACK | OUTPUT_PROFILE,
	.paths = write_page,
};
