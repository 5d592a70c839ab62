#include "cli/results.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/log.h"
#include "cli/same_file.h"
#include "cli/start_line.h"
#include "cli/tables.h"
#include "cli/uncounted_markers.h"
#include "report/seconds.h"
#include "report/silent_markers.h"
#include "report/slowest.h"
#include "report/totals.h"

struct results {
	const struct request *request;
	size_t top;
	struct trace_source *source;
	struct output *output;
	bool output_failed;

	struct intervals intervals;
	struct seconds seconds;	   /* zeroed unless one of the next follows them */
	struct timeline *timeline; /* for a format that draws one */
	struct recorder *recorder; /* NULL once it has failed */
	struct slowest *slowest;
	struct call_graph *graph;
	uint64_t events_shown;
};

int results_open_recorder(struct invocation *invocation, const struct schema *schema, struct recorder **recorder)
{
	const struct request *request = &invocation->request;

	if (!request->record_path)
		return 0;
	/* Before, to leave an old file untouched; and after, for one that has only then been made. */
	if (check_output_spares(invocation->output_path, request->record_path))
		return -1;
	*recorder = recorder_open(&(struct recorder_options){ request->record_path,
							      describe_scope(request, &invocation->arena),
							      request->keep_ns, describe_selection(invocation) },
				  schema);
	return *recorder ? check_output_spares(invocation->output_path, request->record_path) : -1;
}

struct results *results_new(const struct invocation *invocation, struct trace_source *source, struct output *output,
			    struct recorder *recorder)
{
	struct results *results = xcalloc(1, sizeof(*results));
	const struct request *request = &invocation->request;

	*results = (struct results){
		request, invocation->top,      source,
		output,	 .recorder = recorder, .intervals = intervals_begin(source, NULL, monotonic_ns())
	};
	if (output_wants_timeline(invocation->format))
		results->timeline = timeline_new(0);
	if (results->timeline || recorder)
		results->seconds = seconds_begin(source, !request->interval_ns);
	if (request->slowest)
		results->slowest = slowest_new(request->slowest);
	if (request->graphs)
		results->graph = call_graph_new(CALL_GRAPH_MAX_BYTES);
	return results;
}

void results_free(struct results *results)
{
	if (!results)
		return;
	intervals_free(&results->intervals);
	seconds_free(&results->seconds);
	timeline_free(results->timeline);
	slowest_free(results->slowest);
	call_graph_free(results->graph);
	free(results);
}

static void show_event(void *context, const struct event *event)
{
	struct results *results = context;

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

/* Says whether more are waiting. */
static bool take_batch(struct results *results)
{
	bool has_more = source_read_events(results->source, show_event, results);

	if (results->slowest)
		source_skip_spans_below(results->source, slowest_threshold(results->slowest));
	return has_more;
}

/* Under a flood the events never run out, and those that are left belong to the next interval. */
static void bring_totals_up_to_date(struct results *results, uint64_t interval_ns)
{
	uint64_t deadline = monotonic_ns() + interval_ns / 4;

	source_flush_waits(results->source);
	while (take_batch(results) && monotonic_ns() < deadline)
		;
}

static int end_second(struct results *results)
{
	struct table *change = seconds_next(&results->seconds);

	if (!change)
		return -1;
	if (results->timeline)
		timeline_add_table(results->timeline, change, &results->seconds.period);
	int failed = results->recorder &&
		     recorder_add(results->recorder, change, &results->seconds.period, &results->seconds.summary);

	if (failed)
		results->recorder = NULL;
	table_free(change);
	return failed ? -1 : 0;
}

uint64_t results_due_ns(const struct results *results)
{
	return results->seconds.due_ns ?: UINT64_MAX;
}

int results_collect(struct results *results)
{
	if (results->seconds.due_ns && monotonic_ns() >= results->seconds.due_ns) {
		bring_totals_up_to_date(results, NS_PER_SECOND);
		if (end_second(results))
			return -1;
	}
	bool has_more = take_batch(results);

	return !has_more || results->output_failed ? output_flush(results->output) : 1;
}

int results_show_interval(struct results *results)
{
	bring_totals_up_to_date(results, results->request->interval_ns);
	return show_next_interval(results->output, &results->intervals, results->top);
}

/* --slowest shows only a few spans, so it has them all counted too. */
static bool has_totals(const struct results *results)
{
	return results->request->totals || results->slowest;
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

static int show_final_totals(struct results *results, uint64_t *hits)
{
	const struct request *request = results->request;
	int failed = request->interval_ns ? show_next_interval(results->output, &results->intervals, results->top) : 0;
	struct table *totals = source_read_totals(results->source);
	struct summary summary;

	if (!totals)
		return -1;
	if (source_read_summary(results->source, &summary) == 0)
		output_set_duration(results->output, summary.elapsed_ns);
	totals = source_name_late_frames(results->source, totals);
	if (results->timeline)
		timeline_name_late_frames(results->timeline, results->source);
	output_set_timeline(results->output, results->timeline);
	*hits = totals_count_hits(totals);
	if (request->totals)
		failed |= show_totals(results->output, source_schema(results->source), totals, results->top,
				      request->interval_ns ? &(struct period){ .is_total = true } : NULL);
	table_free(totals);
	return results->slowest ? failed | show_slowest(results) : failed;
}

static void explain_missing_hits(struct results *results, const struct summary *summary)
{
	/* The table that was shown has been cut by --top. */
	bool needs_totals = has_totals(results) && has_markers_that_need_options(summary->schema);
	struct table *totals = needs_totals ? source_read_totals(results->source) : NULL;

	explain_silent_markers(summary, totals);
	table_free(totals);
	explain_uncounted_markers(results->request);
}

int results_finish(struct results *results)
{
	struct summary summary;

	while (take_batch(results))
		;
	uint64_t events = results->events_shown;
	int failed = results->seconds.due_ns ? end_second(results) : 0;

	failed |= results->recorder ? recorder_finish(results->recorder, results->source) : 0;
	failed |= has_totals(results) ? show_final_totals(results, &events) : 0;
	if (source_read_summary(results->source, &summary))
		return -1;
	/* A span that was counted, but found no room in the ring, may have been one of the slowest. */
	summary.events = results->slowest ? events - MIN(summary.lost, events) : events;
	summary.calls_dropped = results->graph ? call_graph_dropped(results->graph) : 0;
	summary.lost += summary.calls_dropped;
	failed |= output_summary(results->output, &summary);
	if (results->slowest && !summary.reports_unfinished && summary.unfinished > summary.endless)
		log_line("--slowest leaves out the spans that failed or are still open, which may be the slowest: add "
			 "--unfinished include.");
	explain_missing_hits(results, &summary);
	return failed;
}
