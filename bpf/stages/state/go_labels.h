/*
 * Go's pprof labels. `g.labels` points to a labelMap (runtime/pprof/label.go), which never changes once it is there. Up
 * to Go 1.23 that is a map[string]string, laid out as in runtime/map.go. After that it is a slice of pairs of strings.
 */
#pragma once

#include "core/goroutine.h"
#include "stages/state/space.h"

#define MAX_GO_LABEL_STEPS 4096

#define MAP_CELLS 8 /* in a bucket */
#define MAP_KEYS 8
#define MAP_VALUES (MAP_KEYS + MAP_CELLS * sizeof(struct counted_text))
#define MAP_OVERFLOW (MAP_VALUES + MAP_CELLS * sizeof(struct counted_text))
#define MAP_BUCKET_SIZE (MAP_OVERFLOW + sizeof(__u64))
#define MAP_LEAST_HASH 5 /* lower ones mark a cell that is empty, or has moved to the new buckets */
#define MAP_SAME_SIZE_GROW 8

struct go_map {
	__u64 count;
	__u8 flags, log_buckets, unused[6];
	__u64 buckets, old_buckets;
};

/* Both addresses are of Go strings. */
GLOBAL int pk_check_go_label(struct scratch *scratch, __u64 key, __u64 value)
{
	struct state_space *space = scratch && settings.state.tag_count ? space_of(scratch) : NULL;

	if (!space || !read_bytes(scratch, &space->value, sizeof(space->value), key))
		return TAG_UNREADABLE;
	const volatile struct pk_tag *tag = tag_numbered(space->tag);
	__u64 difference = 0;

	if (space->value.length != tag->length)
		return TAG_NONE;
	__builtin_memset(space->key, 0, sizeof(space->key));
	if (!read_bytes(scratch, space->key, at_most(tag->length, sizeof(space->key)), space->value.address))
		return TAG_UNREADABLE;
		/* Unrolled, clang 19 loads every word first, and keeps them all on the stack. */
#pragma clang loop unroll(disable)
	for (__u32 i = 0; i < sizeof(space->key) / sizeof(__u64); i++)
		difference |= space->key[i] ^ tag->key[i];
	if (difference)
		return TAG_NONE;
	return read_bytes(scratch, &space->value, sizeof(space->value), value) ? TAG_FOUND : TAG_UNREADABLE;
}

static long visit_label_pair(__u32 step __attribute__((unused)), struct tag_walk *walk)
{
	__u64 pair = walk->space->next;

	if (pair >= walk->space->end)
		return end_walk(walk, TAG_NONE);
	walk->space->next += 2 * sizeof(struct counted_text);
	enum tag_search outcome = pk_check_go_label(walk->scratch, pair, pair + sizeof(struct counted_text));

	return outcome == TAG_NONE ? 0 : end_walk(walk, outcome);
}

/* Goes to the bucket's overflow, or else to the next of the array. Gives 1 at the end of the walk. */
static __always_inline long enter_next_bucket(struct tag_walk *walk)
{
	struct state_space *space = walk->space;

	if (space->bucket && !read_bytes(walk->scratch, &space->bucket, sizeof(__u64), space->bucket + MAP_OVERFLOW))
		return end_walk(walk, TAG_UNREADABLE);
	if (!space->bucket) {
		if (space->next >= space->end)
			return end_walk(walk, TAG_NONE);
		space->bucket = space->next;
		space->next += MAP_BUCKET_SIZE;
	}
	if (!read_bytes(walk->scratch, &space->hashes, sizeof(space->hashes), space->bucket))
		return end_walk(walk, TAG_UNREADABLE);
	return 0;
}

static long visit_map_cell(__u32 step, struct tag_walk *walk)
{
	__u64 cell = step % MAP_CELLS;

	if (!cell && enter_next_bucket(walk))
		return 1;
	if ((__u8)(walk->space->hashes >> 8 * cell) < MAP_LEAST_HASH)
		return 0;
	__u64 place = walk->space->bucket + cell * sizeof(struct counted_text);
	enum tag_search outcome = pk_check_go_label(walk->scratch, place + MAP_KEYS, place + MAP_VALUES);

	return outcome == TAG_NONE ? 0 : end_walk(walk, outcome);
}

/* A walk that runs out of steps leaves the tag unreadable. */
static __always_inline void begin_walk(struct state_space *space, __u64 start, __u64 size)
{
	space->search = TAG_UNREADABLE;
	space->next = start;
	space->end = start ? start + size : 0;
	space->bucket = 0;
}

static __always_inline enum tag_search search_label_map(struct tag_walk *walk, __u64 address)
{
	struct go_map map;

	if (!read_bytes(walk->scratch, &map, sizeof(map), address))
		return TAG_UNREADABLE;
	__u64 size = MAP_BUCKET_SIZE << map.log_buckets % 32;

	begin_walk(walk->space, map.buckets, size);
	bpf_loop(MAX_GO_LABEL_STEPS, visit_map_cell, walk, 0);
	if (walk->space->search != TAG_NONE)
		return walk->space->search;
	/* A map grows a little at each write, so one that is no longer written can stay half moved. */
	begin_walk(walk->space, map.old_buckets, map.flags & MAP_SAME_SIZE_GROW ? size : size / 2);
	bpf_loop(MAX_GO_LABEL_STEPS, visit_map_cell, walk, 0);
	return walk->space->search;
}

GLOBAL int pk_find_go_label(struct scratch *scratch)
{
	if (!scratch || !settings.state.tag_count || !settings.state.go_count)
		return TAG_NONE;
	struct tag_walk walk = { scratch, space_of(scratch) };
	const volatile struct pk_go_runtime *runtime = go_runtime(scratch->goroutine.runtime);

	if (scratch->goroutine.search == GOROUTINE_NONE)
		return TAG_NONE;
	if (!walk.space || scratch->goroutine.search != GOROUTINE_FOUND ||
	    !load_pointer(scratch, scratch->goroutine.address + runtime->g_labels))
		return TAG_UNREADABLE;
	__u64 label_map = scratch->memory.word;

	if (label_map && !load_pointer(scratch, label_map))
		return TAG_UNREADABLE;
	__u64 contents = scratch->memory.word;

	if (!contents)
		return TAG_NONE;
	if (runtime->labels_are_map)
		return search_label_map(&walk, contents);
	if (!load_pointer(scratch, label_map + sizeof(__u64)))
		return TAG_UNREADABLE;
	begin_walk(walk.space, contents, scratch->memory.word * 2 * sizeof(struct counted_text));
	bpf_loop(MAX_GO_LABEL_STEPS, visit_label_pair, &walk, 0);
	return (int)walk.space->search;
}
