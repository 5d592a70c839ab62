/*
 * OpenTelemetry's thread context (OTEP 4947). A thread-local points to a record: the ids of the trace and the span, and
 * then attributes, each a key's number, a length and a value. The keys' names are in the process context (OTEP 4719),
 * which user/follow/otel_keys.c reads. Its timestamp changes when a key is added.
 */
#pragma once

#include "core/fetch.h"
#include "stages/state/space.h"

#define MAX_OTEL_ATTRIBUTES 1024
#define OTEL_ASKING_INTERVAL_NS 50000000

MAP(otel_keys, HASH, sizeof(__u32), sizeof(struct pk_otel_keys), BPF_F_NO_PREALLOC);

static __always_inline enum tag_search read_otel_record(struct scratch *scratch, struct state_space *space,
							const volatile struct pk_otel_writer *writer)
{
	__u64 earlier_failure = scratch->memory.failed_address;

	forget_failed_read(scratch);
	/* If no read failed, the thread has no storage for the variable yet, and so has never set it. */
	if (pk_fetch(scratch, element(&fetches, writer->fetch)) < 0)
		return scratch->memory.failed_address ? TAG_UNREADABLE : TAG_NONE;
	scratch->memory.failed_address = earlier_failure;
	if (!pk_load(scratch, scratch->fetch.word, writer->pointer_size, true))
		return TAG_UNREADABLE;
	struct otel_record *record = &space->record;
	__u64 address = scratch->memory.word;

	if (address && !read_bytes(scratch, record, sizeof(*record), address))
		return TAG_UNREADABLE;
	if (!address || record->valid != 1)
		return TAG_NONE;
	space->attributes = address + sizeof(*record);
	return TAG_FOUND;
}

/* Fills in the record in the hit's space, for all its tags. */
GLOBAL int pk_find_otel_record(struct scratch *scratch)
{
	struct state_space *space = scratch && settings.state.otel_count ? space_of(scratch) : NULL;

	if (!space)
		return 0;
	space->record_search = TAG_NO_WRITER;
	for (__u32 i = 0; i < settings.state.otel_count && i < PK_MAX_RUNTIMES; i++) {
		if (!pk_find_image(scratch, settings.state.otel[i].image))
			continue;
		space->record_search = read_otel_record(scratch, space, &settings.state.otel[i]);
		if (space->record_search != TAG_NONE)
			break;
	}
	return 0;
}

static __always_inline struct pk_otel_keys *otel_keys_of(struct scratch *scratch)
{
	__u32 pid = scratch->pid; /* Linux 6.1 takes no key from a function's argument */
	struct pk_otel_keys *keys = bpf_map_lookup_elem(&otel_keys, &pid);
	void *empty = element(&zeros, 0);

	if (keys || !empty || task_has_flag(task_of(scratch), PF_EXITING))
		return keys;
	bpf_map_update_elem(&otel_keys, &pid, empty, BPF_NOEXIST);
	return bpf_map_lookup_elem(&otel_keys, &pid);
}

/* 0 if it cannot be read, and while the process context is being written. */
static __always_inline __u64 otel_keys_version(struct scratch *scratch, const struct pk_otel_keys *keys)
{
	return keys->version_address && pk_load(scratch, keys->version_address, sizeof(__u64), true)
		       ? scratch->memory.word
		       : 0;
}

static __always_inline void ask_for_otel_keys(const struct scratch *scratch, struct pk_otel_keys *keys)
{
	__u64 now = bpf_ktime_get_ns();

	if (now < keys->asked_ns + OTEL_ASKING_INTERVAL_NS || control.is_detached)
		return;
	keys->asked_ns = now;
	struct pk_control_event *message = bpf_ringbuf_reserve(&control_events, sizeof(*message), 0);

	if (!message)
		return;
	message->kind = PK_CONTROL_OTEL_KEYS;
	message->pid = scratch->pid;
	bpf_ringbuf_submit(message, BPF_RB_FORCE_WAKEUP);
}

/* Whether the tracer has names to learn for this hit. A uprobe can wait for that, which happens once for each change.
 */
GLOBAL int pk_awaits_otel_keys(struct scratch *scratch)
{
	if (!scratch || !settings.state.needs_otel_keys || control.is_detached || control.holds_are_off)
		return false;
	struct state_space *space = space_of(scratch);

	pk_find_otel_record(scratch);
	if (!space || space->record_search != TAG_FOUND || !space->record.attributes_size)
		return false;
	const struct pk_otel_keys *keys = otel_keys_of(scratch);

	if (!keys)
		return false;
	__u64 version = otel_keys_version(scratch, keys);

	return !keys->was_answered || (version && version != keys->version);
}

/* Leaves the outcome in `search`. Of several entries with one key, the last counts. */
static long visit_attribute(__u32 step __attribute__((unused)), struct tag_walk *walk)
{
	struct state_space *space = walk->space;
	__u64 value = space->next + 2;

	if (value > space->end)
		return 1;
	if (!pk_load(walk->scratch, space->next, 2, true))
		return end_walk(walk, TAG_UNREADABLE);
	__u64 number = walk->scratch->memory.word & 0xff, length = walk->scratch->memory.word >> 8;

	space->next = value + length;
	if (space->next > space->end)
		return 1;
	if (number == space->key_number) {
		space->value = (struct counted_text){ value, length };
		space->search = TAG_FOUND;
	}
	return 0;
}

static __always_inline enum tag_search find_otel_attribute(struct tag_walk *walk)
{
	struct pk_otel_keys *keys = otel_keys_of(walk->scratch);

	if (!keys)
		return TAG_UNREADABLE;
	__u64 version = otel_keys_version(walk->scratch, keys);
	bool is_current = version && version == keys->version;
	int number = keys->numbers[at_most(walk->space->tag, PK_MAX_TAGS - 1)];

	if (!is_current)
		ask_for_otel_keys(walk->scratch, keys);
	/* Keys are only ever added, so a number that we have stays right. */
	if (!keys->has_numbers || number == PK_OTEL_NO_SUCH_KEY)
		return keys->has_numbers && is_current ? TAG_NONE : TAG_UNREADABLE;
	walk->space->key_number = number;
	walk->space->search = TAG_NONE;
	walk->space->next = walk->space->attributes;
	walk->space->end = walk->space->attributes + walk->space->record.attributes_size;
	if (bpf_loop(MAX_OTEL_ATTRIBUTES + 2, visit_attribute, walk, 0) > MAX_OTEL_ATTRIBUTES + 1)
		return TAG_UNREADABLE;
	return walk->space->search;
}

/* Zeros mean that there is no trace. */
static __always_inline enum tag_search take_otel_id(struct state_space *space, const __u32 *id, const __u32 size)
{
	__u32 any = 0;

	for (__u32 i = 0; i < size / sizeof(*id); i++)
		any |= id[i];
	__builtin_memcpy(space->id, id, size);
	space->value.length = size;
	return any ? TAG_ID : TAG_NONE;
}

/* It follows pk_find_otel_record(). */
GLOBAL int pk_find_otel_tag(struct scratch *scratch)
{
	if (!scratch || !settings.state.otel_count)
		return TAG_NO_WRITER;
	struct tag_walk walk = { scratch, space_of(scratch) };

	if (!walk.space)
		return TAG_UNREADABLE;
	if (walk.space->record_search != TAG_FOUND)
		return (int)walk.space->record_search;
	const struct otel_record *record = &walk.space->record;
	__u32 kind = tag_numbered(walk.space->tag)->kind;

	if (kind == PK_TAG_TRACE_ID)
		return take_otel_id(walk.space, record->trace_id, sizeof(record->trace_id));
	if (kind == PK_TAG_SPAN_ID)
		return take_otel_id(walk.space, record->span_id, sizeof(record->span_id));
	if (!settings.state.needs_otel_keys || !record->attributes_size)
		return TAG_NONE;
	return find_otel_attribute(&walk);
}
