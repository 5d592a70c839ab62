/*
 * Where results come from: a running trace (engine/live_source.h) or a pinned one (store/pin/source.h).
 *
 * What a source gives is decoded, and its stacks have their names, so nothing that reports knows of maps or rings.
 * Only the main thread calls a source. An operation may be NULL where its comment says what that means.
 */
#pragma once

#include "plan/schema.h"
#include "report/table.h"

struct trace_source;

typedef void event_receiver(void *context, const struct event *event);

struct trace_source_ops {
	/* Its address is fixed, but any later operation may replace what it holds, as probes can turn up late. */
	const struct schema *(*schema)(struct trace_source *source);

	/*
	 * Events. Delivers the next batch, and says whether more are waiting. It also does the source's upkeep, so call
	 * it at least once a second. NULL: the source has only totals.
	 */
	bool (*read_events)(struct trace_source *source, event_receiver *receive, void *context);
	/* Says that shorter spans are no longer wanted. NULL: it cannot save work by that. */
	void (*skip_spans_below)(struct trace_source *source, uint64_t duration_ns);

	/* Totals. All that has been counted, with a row of 0 for each probe that has no hits. NULL, with an error. */
	struct table *(*read_totals)(struct trace_source *source);
	/*
	 * Adds the time so far of each thread that is off the CPU. Some of it reaches the totals only through
	 * read_events(). NULL: read_totals() has it all.
	 */
	void (*flush_waits)(struct trace_source *source);
	/*
	 * What was added since the last call, at a cost that does not grow with the totals. It has one caller: see
	 * report/seconds.h. NULL: that subtracts two readings.
	 */
	struct table *(*take_change)(struct trace_source *source);
	/* Ends an interval, and gives the time of that on the clock of events. */
	uint64_t (*end_interval)(struct trace_source *source);
	/* Gives that interval's rows their exact minimum and maximum. NULL: only what subtraction shows is known. */
	void (*add_extremes)(struct trace_source *source, struct table *change);

	/*
	 * Stacks. Replaces the final totals with a table in which frames have the names that came only at the end, as
	 * a JVM's do. NULL: none come late.
	 */
	struct table *(*name_late_frames)(struct trace_source *source, struct table *totals);

	/* Counters. Fills in all of the summary but `events` and `calls_dropped`, which depend on what was shown. */
	int (*read_summary)(struct trace_source *source, struct summary *summary);
};

/* The first member of each source's own struct. */
struct trace_source {
	const struct trace_source_ops *ops;
};

static inline const struct schema *source_schema(struct trace_source *source)
{
	return source->ops->schema(source);
}

static inline bool source_read_events(struct trace_source *source, event_receiver *receive, void *context)
{
	return source->ops->read_events && source->ops->read_events(source, receive, context);
}

static inline void source_skip_spans_below(struct trace_source *source, uint64_t duration_ns)
{
	if (source->ops->skip_spans_below)
		source->ops->skip_spans_below(source, duration_ns);
}

static inline struct table *source_read_totals(struct trace_source *source)
{
	return source->ops->read_totals(source);
}

static inline void source_flush_waits(struct trace_source *source)
{
	if (source->ops->flush_waits)
		source->ops->flush_waits(source);
}

static inline uint64_t source_end_interval(struct trace_source *source)
{
	return source->ops->end_interval(source);
}

static inline void source_add_extremes(struct trace_source *source, struct table *change)
{
	if (source->ops->add_extremes)
		source->ops->add_extremes(source, change);
}

static inline struct table *source_name_late_frames(struct trace_source *source, struct table *totals)
{
	return source->ops->name_late_frames ? source->ops->name_late_frames(source, totals) : totals;
}

static inline int source_read_summary(struct trace_source *source, struct summary *summary)
{
	return source->ops->read_summary(source, summary);
}
