/*
 * The table of open spans. Those of one thread and one pair of probes are a list, whose entries are called levels.
 *
 * On one stack, the stack pointer tells a nested start from one that follows an abandoned span. But a thread may also
 * switch between fibers, or run a signal handler on another stack, and nothing says where a stack ends. So a span is
 * given up only for a start or an end that is close above it. One that is far below is kept, as displaced, for an end
 * that is close to it.
 */
#pragma once

#include "core/depth.h"
#include "stages/span/abandoned.h"

/* More than most frames take, and less than the smallest stack that fibers are given. */
#define ONE_STACK_REACH (7 * 1024)

struct span_walk {
	struct scratch *scratch;
	__u64 is_kernel;
};

struct level_walk {
	struct scratch *scratch;
	__u64 depth, top_level;
};

/* Linux 6.1 takes a key from the stack, but not from memory that a stage was given. */
static __always_inline struct pk_span *span_at(struct scratch *scratch, __u64 level)
{
	scratch->span.key.level = level;
	struct pk_span_key key = scratch->span.key;

	return bpf_map_lookup_elem(&spans, &key);
}

static __always_inline bool delete_span(const struct scratch *scratch)
{
	struct pk_span_key key = scratch->span.key;

	return bpf_map_delete_elem(&spans, &key) == 0;
}

static __always_inline __u64 count_levels(struct scratch *scratch)
{
	const struct pk_span *outermost = span_at(scratch, 0);

	scratch->span.open_levels = outermost ? outermost->levels : 0;
	return scratch->span.open_levels;
}

static __always_inline void store_levels(struct scratch *scratch, __u32 levels)
{
	struct pk_span *outermost = span_at(scratch, 0);

	if (outermost)
		outermost->levels = levels;
}

static long drop_innermost(__u32 step __attribute__((unused)), struct span_walk *walk)
{
	walk->scratch->span.key.level = --walk->scratch->span.open_levels;
	abandon_span(walk->scratch);
	delete_span(walk->scratch);
	return 0;
}

/* The last level takes the place of the one that goes. */
static __always_inline void remove_level(struct scratch *scratch, __u64 level)
{
	const struct pk_span *last = span_at(scratch, --scratch->span.open_levels);
	struct pk_span_key key = { scratch->span.key.owner, scratch->span.key.pid, scratch->span.key.pair, level };

	if (last && level != scratch->span.key.level)
		bpf_map_update_elem(&spans, &key, last, BPF_ANY);
	delete_span(scratch);
}

static __always_inline void load_order(struct scratch *scratch)
{
	const struct pk_span *outermost = span_at(scratch, 0);

	scratch->span.is_unordered = outermost && outermost->is_unordered;
}

static long settle_level(__u32 step, struct level_walk *walk)
{
	struct scratch *scratch = walk->scratch;
	struct pk_span *span = span_at(scratch, walk->top_level - step);

	if (span && span->depth > walk->depth)
		return scratch->span.is_unordered ? 0 : 1;
	if (!span || walk->depth - span->depth < ONE_STACK_REACH) {
		abandon_span(scratch);
		remove_level(scratch, walk->top_level - step);
		return 0;
	}
	span->is_displaced = true;
	scratch->span.is_unordered = true;
	return 0;
}

/* Gives up or displaces the spans at `depth` and below. Call count_levels() first; the count is kept up to date. */
GLOBAL int pk_settle_spans(struct scratch *scratch, __u64 depth)
{
	if (!scratch || !settings.has_spans)
		return 0;
	struct level_walk walk = { scratch, depth, scratch->span.open_levels - 1 };

	load_order(scratch);
	bpf_loop(scratch->span.open_levels, settle_level, &walk, 0);
	struct pk_span *outermost = span_at(scratch, 0);

	if (outermost) {
		outermost->levels = scratch->span.open_levels;
		outermost->is_unordered = scratch->span.is_unordered;
	}
	return 0;
}

/* Spans within ONE_STACK_REACH all count as equally near, and of those the innermost wins. */
static long weigh_level(__u32 step, struct level_walk *walk)
{
	struct scratch *scratch = walk->scratch;
	const struct pk_span *span = span_at(scratch, walk->top_level - step);

	if (!span)
		return 0;
	__u64 distance = span->depth > walk->depth ? span->depth - walk->depth : walk->depth - span->depth;
	bool is_same_frame = walk->depth - span->depth <= CALLEE_POPPED;

	if (span->is_displaced && distance >= ONE_STACK_REACH)
		return 0;
	if (distance < ONE_STACK_REACH)
		distance = ONE_STACK_REACH;
	if (is_same_frame || distance < scratch->span.found_distance ||
	    (distance == scratch->span.found_distance && span->depth < scratch->span.found_depth)) {
		scratch->span.found_level = scratch->span.key.level;
		scratch->span.found_distance = distance;
		scratch->span.found_depth = span->depth;
	}
	return is_same_frame || (!scratch->span.is_unordered && span->depth > walk->depth) ? 1 : 0;
}

/* Leaves in scratch->span.found_level the span that began in this stack frame, else the nearest one. */
GLOBAL int pk_find_nearest_span(struct scratch *scratch)
{
	if (!scratch || !settings.has_spans)
		return 0;
	struct level_walk walk = { scratch, scratch->depth, scratch->span.open_levels - 1 };

	load_order(scratch);
	scratch->span.found_level = NO_LEVEL;
	scratch->span.found_distance = ~0ULL;
	bpf_loop(scratch->span.open_levels, weigh_level, &walk, 0);
	return 0;
}

static __always_inline bool restore_event(struct scratch *scratch, struct pk_span *span)
{
	struct pk_event *event = event_of(scratch), *stored = event_in(span);

	return event && stored && copy_event(event, stored);
}
