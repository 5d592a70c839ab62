#include "cli/results.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/clock.h"
#include "cli/tables.h"
#include "report/events.h"
#include "report/silent_markers.h"
#include "report/slowest.h"
#include "report/totals.h"

#define RECORDS_AT_ONCE 1024
/* Unwinding is slow, and Ctrl-C waits for the end of a batch. */
#define SNAPSHOTS_AT_ONCE 64
#define LEAST_WAITING_SNAPSHOTS 65536

struct results {
	const struct invocation *invocation;
	const struct plan *plan; /* `copy`, which is safe to read without the follower's lock */
	struct engine *engine;
	struct follower *follower;
	struct output *output;
	bool output_failed;

	const struct plan *original;
	struct plan copy;

	struct symbolizer *symbolizer;
	struct event_decoder decoder;
	struct totals_source totals;
	struct table *unwound; /* the hits that were totalled here, not in the kernel */
	struct table *last_totals;
	struct slowest *slowest;
	struct call_graph *graph;

	uint64_t events_shown;
	uint64_t start_ns, interval_start_ns, last_tidied_ns;
};

static void follow_address_spaces(struct results *results, pid_t launched)
{
	const struct plan *plan = results->plan;

	results->symbolizer = symbolizer_new(request_names_processes(plan->request) ? SYMBOLIZE_ADDED : SYMBOLIZE_ALL);
	if (plan->request->sampled)
		symbolizer_serve_profile(results->symbolizer);
	vec_each(pid, engine_first_processes(results->engine))
		symbolizer_add_process(results->symbolizer, *pid);
	if (launched)
		symbolizer_add_process(results->symbolizer, launched);
	vec_each(file, engine_pinned_files(results->engine))
		symbolizer_add_hint(results->symbolizer, file->build_id, file->path);
	results->totals.stacks = results->decoder.stacks = stacks_new(
		results->symbolizer, results->totals.maps.stacks, plan->settings.stacks == PK_STACKS_BUILD_ID,
		MAX(4 * MAX(plan->request->max_spans, plan->request->max_keys), LEAST_WAITING_SNAPSHOTS));
}

/*
 * The follower adds to the plan when a library is loaded. The plan's arrays are in an arena and only grow, so a shallow
 * copy stays valid. The probes are copied whole, as a later site can change the columns of an earlier probe.
 */
static void copy_plan(struct results *results)
{
	struct schema_probe *probes = results->copy.schema.probes.items;

	follower_lock(results->follower);
	const struct schema *schema = engine_schema(results->engine);
	size_t count = schema->probes.count;

	probes = xreallocarray(probes, count + 1, sizeof(*probes));
	if (count)
		memcpy(probes, schema->probes.items, count * sizeof(*probes));
	results->copy = *results->original;
	results->copy.schema.probes.items = probes;
	follower_unlock(results->follower);
}

/* A site is planned before it is attached, so a record from a new one never comes before the count has grown. */
static void copy_plan_if_grown(struct results *results)
{
	if (__atomic_load_n(&results->original->sites.count, __ATOMIC_RELAXED) != results->copy.sites.count)
		copy_plan(results);
}

struct results *results_new(const struct invocation *invocation, const struct plan *plan, struct engine *engine,
			    struct follower *follower, struct output *output, pid_t launched)
{
	struct results *results = xcalloc(1, sizeof(*results));

	*results = (struct results){ invocation,
				     &results->copy,
				     engine,
				     follower,
				     output,
				     .original = plan,
				     .decoder.plan = &results->copy,
				     .totals = { &results->copy.schema, .maps = engine_result_maps(engine) } };
	copy_plan(results);
	if (plan->settings.stacks != PK_STACKS_NONE)
		follow_address_spaces(results, launched);
	results->unwound = totals_new_table(&plan->schema);
	if (plan->request->slowest)
		results->slowest = slowest_new(plan->request->slowest);
	if (plan->request->graphs)
		results->graph = call_graph_new(CALL_GRAPH_MAX_BYTES);
	results->start_ns = results->interval_start_ns = results->last_tidied_ns = monotonic_ns();
	return results;
}

void results_free(struct results *results)
{
	if (!results)
		return;
	table_free(results->unwound);
	table_free(results->last_totals);
	slowest_free(results->slowest);
	call_graph_free(results->graph);
	stacks_free(results->totals.stacks);
	if (results->symbolizer)
		symbolizer_free(results->symbolizer);
	free(results->copy.schema.probes.items);
	free(results);
}

bool results_have_probes(struct results *results)
{
	copy_plan_if_grown(results);
	return results->plan->schema.probes.count > 0;
}

int results_descriptor(const struct results *results)
{
	return results->symbolizer ? symbolizer_descriptor(results->symbolizer) : -1;
}

static void show_event(struct results *results, const struct event *event)
{
	if (results->slowest) {
		slowest_offer(results->slowest, event);
	} else if (results->graph) {
		const struct call_tree *tree = call_graph_add(results->graph, event);

		results->events_shown += tree ? tree->count : 0;
		results->output_failed |= tree && output_call_tree(results->output, tree);
	} else {
		results->events_shown++;
		results->output_failed |= output_event(results->output, event) != 0;
	}
}

static void take_record(void *context, const void *record, size_t size)
{
	struct results *results = context;
	const struct pk_event *event = record;

	if (event->kind == PK_RECORD_SNAPSHOT) {
		stacks_add_snapshot(results->decoder.stacks, record, size);
		return;
	}
	copy_plan_if_grown(results);
	if (event->flags & PK_EVENT_TO_TOTAL)
		event_add_to_totals(&results->decoder, event, results->unwound);
	else
		show_event(results, event_decode(&results->decoder, event));
	event_release(&results->decoder, event);
}

/* Says whether more are waiting. */
static bool take_batch(struct results *results)
{
	struct ring *ring = engine_events(results->engine);
	size_t limit = results->plan->settings.stacks == PK_STACKS_SNAPSHOT ? SNAPSHOTS_AT_ONCE : RECORDS_AT_ONCE;
	bool has_more = ring && ring_read(ring, limit, take_record, results) == limit;

	if (results->slowest)
		engine_set_slowest_floor(results->engine, slowest_threshold(results->slowest));
	return has_more;
}

/* The ring has just been empty, and every stored stack gets its names, so none from the last round is still to come. */
static void tidy_symbols(struct results *results)
{
	uint64_t now = monotonic_ns();

	if (now - results->last_tidied_ns < NS_PER_SECOND)
		return;
	stacks_name_new(results->totals.stacks);
	symbolizer_forget_before(results->symbolizer, results->last_tidied_ns);
	results->last_tidied_ns = now;
}

int results_collect(struct results *results)
{
	if (results->symbolizer)
		symbolizer_poll(results->symbolizer);
	bool has_more = take_batch(results);

	if (!has_more && results->symbolizer)
		tidy_symbols(results);
	if (!has_more || results->output_failed)
		return output_flush(results->output);
	return 1;
}

static struct table *read_totals(struct results *results)
{
	copy_plan(results);
	struct table *table = totals_read(&results->totals);

	if (table)
		table_merge(table, results->unwound);
	return table;
}

static int show_change(struct results *results)
{
	uint64_t number = engine_next_interval(results->engine), now = monotonic_ns();
	struct period period = { .number = number + 1, .time_ns = now, .length_ns = now - results->interval_start_ns };
	struct table *totals = read_totals(results);

	if (!totals)
		return -1;
	struct table *change = table_subtract(totals, results->last_totals);

	totals_take_extremes(&results->totals, number, change);
	int failed = show_totals(results->output, &results->plan->schema, change, results->invocation->top, &period);

	table_free(change);
	table_free(results->last_totals);
	results->last_totals = totals;
	results->interval_start_ns = now;
	return failed;
}

int results_show_interval(struct results *results)
{
	/* Under a flood the ring is never empty, and what is left in it belongs to the next interval. */
	uint64_t deadline = monotonic_ns() + results->plan->request->interval_ns / 4;

	follower_lock(results->follower);
	engine_flush_waits(results->engine);
	follower_unlock(results->follower);
	while (take_batch(results) && monotonic_ns() < deadline)
		;
	return show_change(results);
}

static int show_slowest(struct results *results)
{
	size_t count;
	const struct event *const *events = slowest_events(results->slowest, &count);
	int failed = 0;

	for (size_t i = 0; i < count; i++)
		failed |= output_event(results->output, events[i]);
	return failed;
}

static int show_final_totals(struct results *results, struct summary *summary)
{
	const struct request *request = results->plan->request;
	int failed = request->interval_ns ? show_change(results) : 0;
	struct table *totals = read_totals(results);

	if (!totals)
		return -1;
	if (results->symbolizer)
		totals = symbolizer_name_late(results->symbolizer, totals);
	summary->events = totals_count_hits(totals);
	/* A span that was counted, but found no room in the ring, may have been one of the slowest. */
	if (results->slowest)
		summary->events -= MIN(summary->lost, summary->events);
	if (request->totals)
		failed |= show_totals(results->output, &results->plan->schema, totals, results->invocation->top,
				      request->interval_ns ? &(struct period){ .is_total = true } : NULL);
	table_free(totals);
	return results->slowest ? failed | show_slowest(results) : failed;
}

int results_finish(struct results *results)
{
	uint64_t end_ns = monotonic_ns();
	struct summary summary;

	copy_plan(results);
	while (take_batch(results))
		;
	if (totals_read_counters(&results->totals.maps, &summary))
		return -1;
	summary.events = results->events_shown;
	int failed = results->plan->settings.totals ? show_final_totals(results, &summary) : 0;

	summary.missed += engine_missed(results->engine);
	summary.unheld = engine_holds_cut_short(results->engine);
	summary.endless = MIN(engine_endless_calls(results->engine), summary.unfinished);
	summary.stacks_lost += results->decoder.stacks_lost;
	summary.calls_dropped = results->graph ? call_graph_dropped(results->graph) : 0;
	summary.lost += summary.calls_dropped;
	summary.elapsed_ns = end_ns - results->start_ns;
	follower_lock(results->follower);
	summary.changed_files = *engine_changed_files(results->engine);
	follower_unlock(results->follower);
	summary.schema = &results->plan->schema;
	failed |= output_summary(results->output, &summary);
	explain_silent_markers(&results->decoder, &results->totals);
	return failed;
}
