#include "engine/live_source.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/clock.h"
#include "engine/decoder.h"
#include "engine/drained_totals.h"
#include "report/totals.h"

#define RECORDS_AT_ONCE 1024
/* Unwinding is slow, and Ctrl-C waits for the end of a batch. */
#define SNAPSHOTS_AT_ONCE 64
/* As many as there can be open spans, unless --max-spans says more. The room is taken as it is needed. */
#define LEAST_WAITING_SNAPSHOTS 262144

struct live_source {
	struct trace_source base;
	struct trace_source_ops ops;
	const struct plan *plan; /* without the follower's lock, only its request and settings may be used */
	struct engine *engine;
	struct follower *follower;

	struct schema schema; /* a copy, which needs no lock */
	size_t site_count;    /* the plan's, when that was copied */

	struct map_reader maps;
	struct decoder decoder;
	struct table *unwound;	       /* the hits that were totalled here, as BPF could not walk their stacks */
	struct drained_totals drained; /* zeroed unless the settings say drains_totals */
	event_receiver *receive;
	void *receiver_context;

	uint64_t ended_interval;
	uint64_t start_ns, last_tidied_ns;
	bool has_stopped;
};

static struct live_source *live_of(struct trace_source *source)
{
	return (struct live_source *)source;
}

/*
 * The follower adds probes and views when a library is loaded. The views are in an arena and never change, so the
 * copy can share them. The probes are copied whole, as a later site can change the columns of an earlier probe.
 */
static void copy_schema(struct live_source *live)
{
	struct schema_probe *probes = live->schema.probes.items;

	follower_lock(live->follower);
	const struct schema *schema = engine_schema(live->engine);
	size_t count = schema->probes.count;

	probes = xreallocarray(probes, count + 1, sizeof(*probes));
	if (count)
		memcpy(probes, schema->probes.items, count * sizeof(*probes));
	live->schema = *schema;
	live->schema.probes.items = probes;
	live->site_count = live->plan->sites.count;
	follower_unlock(live->follower);
}

/*
 * This runs for each record, so it takes no lock unless the plan has grown. A site is planned before it is attached,
 * so a record from a new one never comes before the count has changed.
 */
static void copy_schema_if_grown(struct live_source *live)
{
	if (__atomic_load_n(&live->plan->sites.count, __ATOMIC_RELAXED) != live->site_count)
		copy_schema(live);
}

static const struct schema *get_schema(struct trace_source *source)
{
	copy_schema_if_grown(live_of(source));
	return &live_of(source)->schema;
}

static void take_record(void *context, const void *record, size_t size)
{
	struct live_source *live = context;
	const struct pk_event *event = record;

	if (event->kind == PK_RECORD_SNAPSHOT) {
		decoder_take_snapshot(&live->decoder, record, size);
		drain_note_snapshot(&live->drained.drain);
		return;
	}
	copy_schema_if_grown(live);
	if (event->flags & PK_EVENT_TO_TOTAL)
		decoder_add_to_totals(&live->decoder, event, live->unwound);
	else if (event->flags & PK_EVENT_TO_SHOW)
		live->receive(live->receiver_context, decoder_event(&live->decoder, event));
	decoder_release(&live->decoder, event);
}

/*
 * Lets the symbolizer forget old mappings. The ring has just been empty and each stack in the kernel's table is named
 * here, so no stack from before the last call is still to come.
 */
static void tidy_symbols(struct live_source *live)
{
	uint64_t now = monotonic_ns();

	if (now - live->last_tidied_ns < NS_PER_SECOND)
		return;
	if (live->plan->settings.drains_totals)
		drain_stacks(&live->drained.drain);
	else
		map_reader_name_new_stacks(&live->maps);
	symbolizer_forget_before(live->maps.symbolizer, live->last_tidied_ns);
	live->last_tidied_ns = now;
}

static bool read_events(struct trace_source *source, event_receiver *receive, void *context)
{
	struct live_source *live = live_of(source);
	struct ring *ring = engine_events(live->engine);
	size_t limit = live->plan->settings.stacks == PK_STACKS_SNAPSHOT ? SNAPSHOTS_AT_ONCE : RECORDS_AT_ONCE;

	if (live->maps.symbolizer)
		symbolizer_poll(live->maps.symbolizer);
	live->receive = receive;
	live->receiver_context = context;
	bool has_unreported = unfinished_report(engine_unfinished(live->engine), false);
	bool has_more = (ring && ring_read(ring, limit, take_record, live) == limit) || has_unreported;

	if (!has_more && live->maps.symbolizer && !live->has_stopped)
		tidy_symbols(live);
	return has_more;
}

static void skip_spans_below(struct trace_source *source, uint64_t duration_ns)
{
	engine_set_slowest_floor(live_of(source)->engine, duration_ns);
}

static struct table *read_totals(struct trace_source *source)
{
	struct live_source *live = live_of(source);

	/* A row can be marked as partial though the plan has not grown. */
	copy_schema(live);
	if (live->plan->settings.drains_totals)
		return drained_totals_read(&live->drained, &live->unwound);
	struct table *table = map_reader_totals(&live->maps);

	if (table)
		table_merge(table, live->unwound);
	return table;
}

static struct table *take_change(struct trace_source *source)
{
	struct live_source *live = live_of(source);

	copy_schema(live);
	return drained_totals_take_change(&live->drained, &live->unwound);
}

static void flush_waits(struct trace_source *source)
{
	struct live_source *live = live_of(source);

	follower_lock(live->follower);
	engine_flush_waits(live->engine);
	follower_unlock(live->follower);
	unfinished_report(engine_unfinished(live->engine), true);
}

static uint64_t end_interval(struct trace_source *source)
{
	struct live_source *live = live_of(source);

	live->ended_interval = engine_next_interval(live->engine);
	return engine_traced_until_ns(live->engine);
}

static void add_extremes(struct trace_source *source, struct table *change)
{
	struct live_source *live = live_of(source);

	if (live->plan->settings.drains_totals)
		drained_totals_give_extremes(&live->drained, change);
	else
		map_reader_take_extremes(&live->maps, live->ended_interval, change);
}

static struct table *name_late_frames(struct trace_source *source, struct table *totals)
{
	struct symbolizer *symbolizer = live_of(source)->maps.symbolizer;

	return symbolizer ? symbolizer_name_late(symbolizer, totals) : totals;
}

static int read_summary(struct trace_source *source, struct summary *summary)
{
	struct live_source *live = live_of(source);

	if (map_reader_counters(&live->maps, summary))
		return -1;
	summary->unheld = engine_holds_cut_short(live->engine);
	summary->endless = MIN(engine_endless_calls(live->engine), summary->unfinished);
	summary->stacks_lost += live->decoder.stacks_lost + live->drained.drain.stacks_lost;
	summary->options_seen = (string_list){ live->decoder.options_seen, .count = live->decoder.options_seen_count };
	summary->elapsed_ns = engine_traced_until_ns(live->engine) - live->start_ns;
	follower_lock(live->follower);
	summary->missed += engine_missed(live->engine);
	summary->changed_files = *engine_changed_files(live->engine);
	follower_unlock(live->follower);
	return 0;
}

static const struct trace_source_ops live_ops = {
	.schema = get_schema,
	.read_events = read_events,
	.skip_spans_below = skip_spans_below,
	.read_totals = read_totals,
	.flush_waits = flush_waits,
	.end_interval = end_interval,
	.add_extremes = add_extremes,
	.name_late_frames = name_late_frames,
	.read_summary = read_summary,
};

static void prepare_stacks(struct live_source *live, pid_t launched)
{
	const struct request *request = live->plan->request;
	struct symbolizer *symbolizer =
		symbolizer_new(request_names_processes(request) ? SYMBOLIZE_ADDED : SYMBOLIZE_ALL);

	if (request->sampled)
		symbolizer_serve_profile(symbolizer);
	if (request->wants_places)
		symbolizer_keep_places(symbolizer);
	symbolizer_follow_python(symbolizer, &live->maps.maps.python, request->python == PYTHON_OFF);
	/* Until its exec it has the tracer's own files, which need no tables. */
	if (launched)
		symbolizer_add_process(symbolizer, launched);
	symbolizer_keep_tables(symbolizer, engine_unwind_tables(live->engine));
	vec_each(pid, engine_first_processes(live->engine))
		symbolizer_add_process(symbolizer, *pid);
	vec_each(file, engine_pinned_files(live->engine))
		symbolizer_add_hint(symbolizer, file->build_id, file->path);
	live->maps.symbolizer = symbolizer;
	live->maps.stacks =
		stack_cache_new(MAX(4 * MAX(request->max_spans, request->max_keys), LEAST_WAITING_SNAPSHOTS));
	live->maps.stacks_are_unwound = live->plan->settings.has_unwind_tables;
	live->maps.stacks_have_build_ids = live->plan->settings.stacks == PK_STACKS_BUILD_ID;
}

struct live_source *live_source_new(const struct plan *plan, struct engine *engine, struct follower *follower,
				    pid_t launched)
{
	struct live_source *live = xcalloc(1, sizeof(*live));

	*live = (struct live_source){
		.base = { &live->ops },
		.ops = live_ops,
		.plan = plan,
		.engine = engine,
		.follower = follower,
		.maps = { .schema = &live->schema, .maps = engine_result_maps(engine) },
		.decoder = { .schema = &live->schema, .maps = &live->maps },
	};
	copy_schema(live);
	if (plan->settings.stacks != PK_STACKS_NONE)
		prepare_stacks(live, launched);
	live->unwound = totals_new_table(&live->schema);
	if (plan->settings.drains_totals) {
		drained_totals_begin(&live->drained, plan, &live->maps, engine_control(engine));
		live->ops.take_change = take_change;
	}
	live->start_ns = monotonic_ns();
	live->last_tidied_ns = live->start_ns;
	return live;
}

void live_source_free(struct live_source *live)
{
	if (!live)
		return;
	table_free(live->unwound);
	drained_totals_free(&live->drained);
	stack_cache_free(live->maps.older_stacks);
	stack_cache_free(live->maps.stacks);
	if (live->maps.symbolizer)
		symbolizer_free(live->maps.symbolizer);
	free(live->schema.probes.items);
	free(live);
}

struct trace_source *live_source_base(struct live_source *live)
{
	return &live->base;
}

int live_source_descriptor(const struct live_source *live)
{
	return live->maps.symbolizer ? symbolizer_descriptor(live->maps.symbolizer) : -1;
}

void live_source_note_stop(struct live_source *live)
{
	live->has_stopped = true;
	copy_schema(live);
}
