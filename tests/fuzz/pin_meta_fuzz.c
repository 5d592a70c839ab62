/* Whatever meta is accepted must be safe to show in every format, and must survive being written again. */
#include "fuzz.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/tables.h"
#include "report/cells.h"
#include "report/totals.h"
#include "store/pin/meta.h"

static void write_again(const struct pin_description *description, struct arena *arena)
{
	struct pin_layout laid_out = { 0 };
	struct pin_description again;
	size_t size = pin_meta_lay_out(&laid_out, description, 0);
	struct probekit_meta *meta = memcpy(xcalloc(1, size), &laid_out, sizeof(laid_out));

	if (pin_meta_write(meta, description) || pin_meta_parse(meta, size, "again", arena, &again) ||
	    again.schema.probes.count != description->schema.probes.count ||
	    again.states.count != description->states.count || again.files.count != description->files.count ||
	    again.probed_files.count != description->probed_files.count ||
	    again.file_uses.count != description->file_uses.count)
		abort();
	free(meta);
}

static void show_one_hit_each(const struct schema *schema, const char *format, int sink)
{
	struct output *output = output_open(&(struct output_options){ .format = format, .fd = sink, .is_quiet = true });
	struct table *table = totals_new_table(schema);
	const struct cell one = { .kind = CELL_INTEGER, .integer = 1 };

	vec_each(probe, &schema->probes) {
		struct cell keys[PROBEKIT_MAX_KEYS];

		for (uint32_t i = 0; i < schema->key_count; i++)
			keys[i] = cell_from_word(&probe->keys[i], 1, false);
		table_add_hit(table, probe->name, keys, &one, &one);
	}
	show_totals(output, schema, table, 0, NULL);
	table_free(table);
	output_close(output);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const char *const formats[] = { "text", "json", "prometheus", "folded", "pprof" };
	struct pin_description description;
	struct arena arena = { 0 };

	if (pin_meta_parse(data, size, "fuzzed", &arena, &description) == 0) {
		int sink = open("/dev/null", O_WRONLY | O_CLOEXEC);

		write_again(&description, &arena);
		for (size_t i = 0; i < COUNT_OF(formats); i++)
			show_one_hit_each(&description.schema, formats[i], sink);
		close(sink);
	}
	arena_free(&arena);
	return 0;
}
