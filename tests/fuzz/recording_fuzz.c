/*
 * A recording's checksums stop random damage, which tests/unit/recording_test.c tries. This is what lies behind them: a
 * row whose fields are anything at all must be refused, or be safe to filter and to show in every format.
 */
#include "fuzz.h"

#include <fcntl.h>
#include <sys/param.h>
#include <unistd.h>

#include "cli/tables.h"
#include "lang/times.h"
#include "report/cells.h"
#include "report/key_filter.h"
#include "report/totals.h"
#include "store/recording/entries.h"
#include "store/recording/measures.h"

#define MEASURE_FIELDS 8
#define FIELD_COUNT (CELL_FIELDS + FRAME_FIELDS + MEASURE_FIELDS + 2)

static const struct schema schema = {
	.keys = { { .name = "key" }, { .name = "stack" } }, .key_count = 2, .sum.name = "size", .hist.name = "size"
};

/* Each line of the input is a field: NULL if it is empty, an integer after '#', and else text. */
static void split(const char *text, const char *end, struct field *fields, struct arena *arena)
{
	for (size_t i = 0; i < FIELD_COUNT && text < end; i++) {
		size_t length = (size_t)(((const char *)memchr(text, '\n', (size_t)(end - text)) ?: end) - text);
		uint64_t number = 0;

		for (size_t at = 1; at < length; at++)
			number = number * 10 + (uint64_t)(text[at] - '0');
		if (length)
			fields[i] = *text == '#' ? field_integer(number)
						 : field_bytes(arena_copy(arena, text, length), length);
		text += MIN(length + 1, (size_t)(end - text));
	}
}

static void show_everywhere(const struct row *row)
{
	static const char *const formats[] = { "text", "json", "prometheus", "folded", "pprof" };
	int sink = open("/dev/null", O_WRONLY | O_CLOEXEC);

	for (size_t i = 0; i < COUNT_OF(formats); i++) {
		struct output *output =
			output_open(&(struct output_options){ .format = formats[i], .fd = sink, .is_quiet = true });
		struct table *table = totals_new_table(&schema);

		table_add(table, row);
		table_add(table, row);
		show_totals(output, &schema, table, 0, NULL);
		table_free(table);
		output_close(output);
	}
	close(sink);
}

static void try_filter(const char *text, const struct row *row, struct arena *arena)
{
	struct key_filter filter = { filter_parse(text, arena), text,
				     .shape = { 2, .key_names = (const char *[]){ "key", "stack" } } };

	if (key_filter_check(&filter) == 0)
		key_filter_test(&filter, row);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct recording_shape shape = recording_shape_of(&schema);
	struct field fields[FIELD_COUNT] = { 0 };
	struct bucket buckets[MAX_BUCKETS];
	struct arena arena = { 0 };
	struct frame frame;
	struct stack stack = { &frame, .count = 1 };
	struct cell keys[] = { { 0 }, cell_from_stack(&stack) };
	struct row row = { "probe", .keys = keys };

	split((const char *)data, (const char *)data + size, fields, &arena);
	if (cell_from_row(fields, keys, &arena) && frame_from_row(fields + CELL_FIELDS, &frame, &arena) &&
	    measures_from_row(&shape, fields + CELL_FIELDS + FRAME_FIELDS, &row, buckets)) {
		show_everywhere(&row);
		try_filter(field_copy_text(&fields[FIELD_COUNT - 2], &arena) ?: "key", &row, &arena);
	}
	struct typed_time time = { "--from", field_copy_text(&fields[FIELD_COUNT - 1], &arena) };

	(void)time_range_parse(time, time, (struct time_range){ 1ULL << 60, 1ULL << 61 }, &(struct time_range){ 0 });
	arena_free(&arena);
	return 0;
}
