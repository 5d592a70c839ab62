#include "store/pin/reader.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "attach/kernel_links.h"
#include "attach/sampling.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/log.h"
#include "loader/programs.h"
#include "python_stack.h"

#define MAX_READINGS 100
#define WRITER_PAUSE_US 10000

static int fail_to_read(const struct pinned *pinned, enum pin_kind kind, int cause)
{
	const char *path = pinned->folder.path;

	if (cause == ENOENT && kind == PIN_META)
		return fail_input_hint("tracepin list shows the traces that are pinned",
				       "%s is not a Probekit trace: it has no meta", path);
	if (cause == EACCES || cause == EPERM)
		return fail_system_hint("run it with sudo, or pin the trace with --share", "cannot read %s/%s: %s",
					path, pin_kind_name(kind), strerror(cause));
	return fail_input_hint("clear it with tracepin remove", "cannot read %s/%s: %s", path, pin_kind_name(kind),
			       cause == EMEDIUMTYPE ? "it is not the map that meta describes" : strerror(cause));
}

static bool has_revision(const void *meta, size_t size)
{
	return size >= sizeof(struct probekit_meta) && pin_meta_has_magic(meta, size) &&
	       ((const struct probekit_meta *)meta)->head.version == PROBEKIT_LAYOUT_VERSION;
}

/* A copy is whole if the copies before and after it have its revision, and that is even. */
static struct probekit_meta *read_whole_meta(int map, size_t *size)
{
	struct probekit_meta *kept = pin_read_value(map, size);

	for (int reading = 0, agreed = 0; reading < MAX_READINGS && has_revision(kept, *size); reading++) {
		struct probekit_meta *next = pin_read_value(map, size);

		agreed = next->revision == kept->revision && next->revision % 2 == 0 ? agreed + 1 : 0;
		free(agreed == 2 ? next : kept);
		if (agreed == 2)
			return kept;
		kept = next;
		if (!agreed)
			usleep(WRITER_PAUSE_US);
	}
	return kept;
}

static enum pinned_state state_of(const struct probekit_meta *meta, bool had_tracer)
{
	if (meta->status == PROBEKIT_STARTING || meta->revision % 2)
		return had_tracer ? PINNED_STARTING : PINNED_INCOMPLETE;
	if (meta->status == PROBEKIT_ATTACHED)
		return had_tracer ? PINNED_ATTACHED : PINNED_KILLED;
	return meta->status == PROBEKIT_DETACHED ? PINNED_DETACHED : PINNED_STOPPED;
}

int pinned_update(struct pinned *pinned)
{
	/* First, as a tracer sets the status before it goes. */
	bool had_tracer = pin_folder_has_tracer(&pinned->folder);
	size_t size;

	free(pinned->meta);
	arena_free(&pinned->arena);
	pinned->arena = (struct arena){ 0 };
	pinned->meta = read_whole_meta(pinned->maps.meta, &size);
	if (pin_meta_parse(pinned->meta, size, pinned->folder.path, &pinned->arena, &pinned->description) == 0) {
		pinned->state = state_of(pinned->meta, had_tracer);
		return 0;
	}
	if (!pin_meta_has_magic(pinned->meta, size)) {
		free(pinned->meta);
		pinned->meta = NULL;
	}
	return -1;
}

int pinned_open(struct pinned *pinned, const char *path)
{
	*pinned = (struct pinned){ .maps = { .meta = -1, .totals = -1, .buckets = -1, .extremes = -1, .stacks = -1 } };
	if (pin_folder_open(&pinned->folder, path))
		return -1;
	pinned->maps.meta = pin_folder_get_any(&pinned->folder, pin_kind_name(PIN_META), BPF_F_RDONLY);
	return pinned->maps.meta < 0 ? fail_to_read(pinned, PIN_META, -pinned->maps.meta) : pinned_update(pinned);
}

static int open_map(const struct pinned *pinned, enum pin_kind kind, size_t key_size, size_t value_size, int *map)
{
	*map = pin_folder_get(&pinned->folder, (struct pin_entry){ kind, .name = pin_kind_name(kind) });
	if (*map < 0)
		return fail_to_read(pinned, kind, -*map);
	struct bpf_map_info info = pin_map_info(*map);

	if (info.type != BPF_MAP_TYPE_HASH || info.key_size != key_size || info.value_size != value_size)
		return fail_to_read(pinned, kind, EMEDIUMTYPE);
	return 0;
}

static bool has_stacks(const struct schema *schema)
{
	vec_each(probe, &schema->probes)
		for (uint32_t key = 0; key < schema->key_count; key++)
			if (probe->keys[key].style == PROBEKIT_STACK)
				return true;
	return false;
}

/* Most pins have none. */
static int open_python_frames(struct pinned *pinned)
{
	struct python_maps *maps = &pinned->maps.python;

	maps->is_pinned = faccessat(pinned->folder.fd, pin_kind_name(PIN_PYTHON), F_OK, 0) == 0;
	return maps->is_pinned
		       ? open_map(pinned, PIN_PYTHON, sizeof(uint64_t), sizeof(struct pk_python_piece), &maps->records)
		       : 0;
}

int pinned_open_maps(struct pinned *pinned)
{
	const struct schema *schema = &pinned->description.schema;
	struct result_maps *maps = &pinned->maps;

	if (pinned->state == PINNED_STARTING)
		return fail_system_hint("try again in a moment", "%s is still starting", pinned->folder.path);
	if (pinned->state == PINNED_INCOMPLETE)
		return fail_system_hint("clear it with tracepin remove",
					"%s is incomplete, as its tracer was killed while it started",
					pinned->folder.path);
	if (open_map(pinned, PIN_TOTALS, schema->key_size, sizeof(struct probekit_total), &maps->totals) ||
	    (schema->hist.name &&
	     open_map(pinned, PIN_BUCKETS, sizeof(struct probekit_bucket_key), sizeof(uint64_t), &maps->buckets)))
		return -1;
	/* The probes of a later library may have stacks, though none has yet. */
	if (!has_stacks(schema) && faccessat(pinned->folder.fd, pin_kind_name(PIN_STACKS), F_OK, 0))
		return 0;
	return open_map(pinned, PIN_STACKS, sizeof(uint64_t), sizeof(struct probekit_stack), &maps->stacks)
		       ?: open_python_frames(pinned);
}

static void close_if_open(int descriptor)
{
	if (descriptor >= 0)
		close(descriptor);
}

void pinned_close(struct pinned *pinned)
{
	close_if_open(pinned->maps.meta);
	close_if_open(pinned->maps.totals);
	close_if_open(pinned->maps.buckets);
	close_if_open(pinned->maps.stacks);
	if (pinned->maps.python.is_pinned)
		close_if_open(pinned->maps.python.records);
	pin_folder_close(&pinned->folder);
	arena_free(&pinned->arena);
	free(pinned->meta);
}

uint64_t pinned_elapsed_ns(const struct pinned *pinned)
{
	uint64_t end_ns = pinned_is_running(pinned) ? monotonic_ns() : pinned->meta->last_seen_ns;

	return end_ns > pinned->meta->start_ns ? end_ns - pinned->meta->start_ns : 0;
}

int pinned_open_first(const struct pinned *pinned, enum pin_kind kind)
{
	struct arena scratch = { 0 };
	pin_entry_list entries = { 0 };
	int object = -1;

	(void)pin_folder_list(&pinned->folder, &scratch, &entries);
	vec_each(entry, &entries)
		if (entry->kind == kind && object < 0)
			object = pin_folder_get(&pinned->folder, *entry);
	arena_free(&scratch);
	return object;
}

void pinned_flush_waits(const struct pinned *pinned)
{
	if (pinned->state != PINNED_DETACHED || !pinned->description.schema.profile.has_off_cpu)
		return;
	int waits = pinned_open_first(pinned, PIN_WAITS), program = pinned_open_first(pinned, PIN_FLUSH);

	if (waits >= 0 && program >= 0)
		sampling_flush_waits(waits, program);
	else
		log_warning("waits that are not over yet are left out: only the trace's owner can add them");
	close_if_open(waits);
	close_if_open(program);
}

uint64_t pinned_missed(const struct pinned *pinned)
{
	struct arena scratch = { 0 };
	pin_entry_list entries = { 0 };
	uint64_t missed = pinned->meta->kernel_missed;

	if (pinned->state != PINNED_DETACHED || !(pinned->meta->head.flags & PROBEKIT_CAN_MISS))
		return missed;
	int asker = pinned_open_first(pinned, PIN_MISSES);

	(void)pin_folder_list(&pinned->folder, &scratch, &entries);
	vec_each(entry, &entries) {
		if (entry->kind != PIN_KPROBE && entry->kind != PIN_PROGRAM)
			continue;
		int object = pin_folder_get(&pinned->folder, *entry);

		if (object >= 0)
			missed +=
				entry->kind == PIN_KPROBE ? kprobe_link_misses(object, asker) : program_misses(object);
		else if (object != -EMEDIUMTYPE)
			log_warning("hits that the kernel skipped are not in `missed`: only the trace's owner can see "
				    "them");
		close_if_open(object);
	}
	close_if_open(asker);
	arena_free(&scratch);
	return missed;
}
