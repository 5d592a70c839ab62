#include "store/pin/source.h"

#include <string.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/error.h"
#include "binary/elf/binary.h"
#include "lang/provider_advice.h"
#include "store/pin/changed_files.h"

static struct pin_source *pin_of(struct trace_source *source)
{
	return (struct pin_source *)source;
}

static const struct schema *get_schema(struct trace_source *source)
{
	return &pin_of(source)->pinned.description.schema;
}

static struct table *read_totals(struct trace_source *source)
{
	struct pin_source *pin = pin_of(source);

	if (pinned_update(&pin->pinned))
		return NULL;
	/* The meta does not store this. */
	vec_each(probe, &pin->pinned.description.schema.probes)
		probe->needed_option = marker_needed_option(probe->name);
	check_probed_files(&pin->pinned, &pin->arena, &pin->changes);
	pinned_flush_waits(&pin->pinned);
	return map_reader_totals(&pin->maps);
}

/* Each reader has intervals of its own, so the kernel is told nothing. */
static uint64_t end_interval(struct trace_source *source __attribute__((unused)))
{
	return monotonic_ns();
}

static int read_summary(struct trace_source *source, struct summary *summary)
{
	struct pin_source *pin = pin_of(source);
	const struct pinned *pinned = &pin->pinned;

	if (map_reader_counters(&pin->maps, summary))
		return -1;
	summary->missed += pinned_missed(pinned);
	summary->elapsed_ns = pinned_elapsed_ns(pinned);
	summary->unheld = pinned->meta->head.counters.unheld;
	summary->is_old_pin = !(pinned->meta->head.flags & PROBEKIT_COUNTS_UNMATCHED);
	summary->is_pinned = true;
	/* Until it stops, those that are not reported may just be open. */
	summary->unreported = pinned_is_running(pinned) ? 0 : summary->unreported;
	summary->has_stopped = !pinned_is_running(pinned);
	summary->changed_files = pin->changes.changed_files;
	summary->file_changes = pin->changes.file_changes;
	summary->unchecked_files = pin->changes.unchecked_files;
	return 0;
}

static const struct trace_source_ops pin_ops = {
	.schema = get_schema,
	.read_totals = read_totals,
	.end_interval = end_interval,
	.read_summary = read_summary,
};

int pin_source_open(struct pin_source *pin, const char *folder)
{
	*pin = (struct pin_source){ .base = { &pin_ops } };
	if (pinned_open(&pin->pinned, folder) || pinned_open_maps(&pin->pinned))
		return -1;
	pin->maps = (struct map_reader){ .schema = &pin->pinned.description.schema,
					 .maps = pin->pinned.maps,
					 .symbolizer = symbolizer_new(SYMBOLIZE_PINNED),
					 .stacks_have_build_ids = true };
	vec_each(file, &pin->pinned.description.files)
		symbolizer_add_hint(pin->maps.symbolizer, file->build_id, file->path);
	symbolizer_follow_python(pin->maps.symbolizer, &pin->pinned.maps.python, false);
	if (pin_source_has_stacks(pin))
		pin->maps.stacks = stack_cache_new(0);
	return 0;
}

void pin_source_close(struct pin_source *pin)
{
	stack_cache_free(pin->maps.stacks);
	if (pin->maps.symbolizer)
		symbolizer_free(pin->maps.symbolizer);
	pinned_close(&pin->pinned);
	arena_free(&pin->arena);
}

int pin_source_add_file(struct pin_source *pin, const char *path)
{
	struct binary *elf = binary_open(path);
	__u8 build_id[PROBEKIT_BUILD_ID_SIZE] = { 0 };

	if (!elf)
		return -1;
	size_t size = elf->build_id_size;

	memcpy(build_id, elf->build_id, MIN(size, sizeof(build_id)));
	binary_close(elf);
	symbolizer_add_hint(pin->maps.symbolizer, build_id, path);
	return size ? 0 : fail_input("%s has no build ID, so no frame can be matched to it", path);
}

void pin_source_skip_stacks(struct pin_source *pin)
{
	stack_cache_free(pin->maps.stacks);
	pin->maps.stacks = NULL;
}
