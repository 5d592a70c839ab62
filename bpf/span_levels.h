/*
 * The table of open spans. Those of one thread and one pair of probes are a list, whose entries are called levels.
 *
 * On one stack, the stack pointer tells a nested start from one that follows an abandoned span. But a thread may also
 * switch between fibers, or run a signal handler on another stack, and nothing says where a stack ends. So a span is
 * given up only for a start or an end that is close above it. One that is far below is kept, as displaced, for an end
 * that is close to it.
 */
#pragma once

#include "gate.h"

/* More than most frames take, and less than the smallest stack that fibers are given. */
#define ONE_STACK_REACH (7 * 1024)

MAP(spans, LRU_HASH, sizeof(struct pk_span_key), sizeof(struct pk_span), 0);
enum span_cursor {
	LEVELS_OPEN,
	LEVEL_FOUND, /* plus one */
	FOUND_DISTANCE,
	FOUND_DEPTH,
};

struct span_walk {
	struct frame *frame;
	__u64 is_kernel;
};

struct level_walk {
	struct frame *frame;
	__u64 depth, top_level;
};

/* Linux 6.1 takes a key from the stack, but not from memory that a stage was given. */
static __always_inline struct pk_span *span_at(struct frame *frame, __u64 level)
{
	frame->span.level = level;
	struct pk_span_key key = frame->span;

	return bpf_map_lookup_elem(&spans, &key);
}

static __always_inline bool delete_span(const struct frame *frame)
{
	struct pk_span_key key = frame->span;

	return bpf_map_delete_elem(&spans, &key) == 0;
}

static __always_inline __u64 count_levels(struct frame *frame)
{
	const struct pk_span *outermost = span_at(frame, 0);

	return frame->cursor[LEVELS_OPEN] = outermost ? outermost->levels : 0;
}

static __always_inline void store_levels(struct frame *frame, __u32 levels)
{
	struct pk_span *outermost = span_at(frame, 0);

	if (outermost)
		outermost->levels = levels;
}

static long drop_innermost(__u32 step __attribute__((unused)), struct span_walk *walk)
{
	walk->frame->span.level = --walk->frame->cursor[LEVELS_OPEN];
	delete_span(walk->frame);
	return 0;
}

/* The last level takes the place of the one that goes. */
static __always_inline void remove_level(struct frame *frame, __u64 level)
{
	const struct pk_span *last = span_at(frame, --frame->cursor[LEVELS_OPEN]);
	struct pk_span_key key = { frame->span.owner, frame->span.pid, frame->span.pair, level };

	if (last && level != frame->span.level)
		bpf_map_update_elem(&spans, &key, last, BPF_ANY);
	delete_span(frame);
}

static __always_inline void load_order(struct frame *frame)
{
	const struct pk_span *outermost = span_at(frame, 0);

	frame->spans_are_unordered = outermost && outermost->is_unordered;
}

static long settle_level(__u32 step, struct level_walk *walk)
{
	struct frame *frame = walk->frame;
	struct pk_span *span = span_at(frame, walk->top_level - step);

	if (span && span->depth > walk->depth)
		return frame->spans_are_unordered ? 0 : 1;
	if (!span || walk->depth - span->depth < ONE_STACK_REACH)
		remove_level(frame, walk->top_level - step);
	else
		frame->spans_are_unordered = span->is_displaced = true;
	return 0;
}

/* Gives up or displaces the spans at `depth` and below. cursor[LEVELS_OPEN] has the number of levels, before and after.
 */
STAGE int pk_settle_spans(struct frame *frame, __u64 depth)
{
	if (!frame || !settings.has_spans)
		return 0;
	struct level_walk walk = { frame, depth, frame->cursor[LEVELS_OPEN] - 1 };

	load_order(frame);
	bpf_loop(frame->cursor[LEVELS_OPEN], settle_level, &walk, 0);
	struct pk_span *outermost = span_at(frame, 0);

	if (outermost) {
		outermost->levels = frame->cursor[LEVELS_OPEN];
		outermost->is_unordered = frame->spans_are_unordered;
	}
	return 0;
}

/* All that are close count as equally so, and then the innermost wins. */
static long weigh_level(__u32 step, struct level_walk *walk)
{
	struct frame *frame = walk->frame;
	const struct pk_span *span = span_at(frame, walk->top_level - step);

	if (!span)
		return 0;
	__u64 distance = span->depth > walk->depth ? span->depth - walk->depth : walk->depth - span->depth;
	bool is_same_frame = walk->depth - span->depth <= CALLEE_POPPED;

	if (span->is_displaced && distance >= ONE_STACK_REACH)
		return 0;
	if (distance < ONE_STACK_REACH)
		distance = ONE_STACK_REACH;
	if (is_same_frame || distance < frame->cursor[FOUND_DISTANCE] ||
	    (distance == frame->cursor[FOUND_DISTANCE] && span->depth < frame->cursor[FOUND_DEPTH])) {
		frame->cursor[LEVEL_FOUND] = frame->span.level + 1;
		frame->cursor[FOUND_DISTANCE] = distance;
		frame->cursor[FOUND_DEPTH] = span->depth;
	}
	return is_same_frame || (!frame->spans_are_unordered && span->depth > walk->depth) ? 1 : 0;
}

/* Leaves in the cursors the span that began in this stack frame, else the nearest one. */
STAGE int pk_find_nearest_span(struct frame *frame)
{
	if (!frame || !settings.has_spans)
		return 0;
	struct level_walk walk = { frame, frame->depth, frame->cursor[LEVELS_OPEN] - 1 };

	load_order(frame);
	frame->cursor[LEVEL_FOUND] = 0;
	frame->cursor[FOUND_DISTANCE] = ~0ULL;
	bpf_loop(frame->cursor[LEVELS_OPEN], weigh_level, &walk, 0);
	return 0;
}
