#include "store/recording/source.h"

#include <sys/param.h>

#include "base/set.h"
#include "store/recording/counters.h"

static struct recording_source *recording_of(struct trace_source *source)
{
	return (struct recording_source *)source;
}

static const struct schema *get_schema(struct trace_source *source)
{
	return &recording_of(source)->schema;
}

static void begin_scan(struct recording_source *recording)
{
	scan_free(&recording->scan);
	recording->scan = (struct scan){ &recording->database, &recording->catalog.shape, &recording->projection,
					 totals_new_table(&recording->schema), .timeline = recording->query.timeline };
	recording->query.timeline = NULL;
	recording->read_count = 0;
	recording->lossy.count = 0;
}

static int read_interval(struct recording_source *recording)
{
	const struct recorded_interval *interval = recording->intervals.items[recording->read_count++];
	time_range_list *lossy = &recording->lossy;
	bool has_losses = false;

	if (scan_interval(&recording->scan, interval, &has_losses))
		return -1;
	if (has_losses && lossy->count && lossy->items[lossy->count - 1].end_ns == interval->time.start_ns)
		lossy->items[lossy->count - 1].end_ns = interval->time.end_ns;
	else if (has_losses)
		vec_push(&recording->arena, lossy, interval->time);
	return 0;
}

static struct table *with_all_probes(const struct recording_source *recording, struct table *table)
{
	vec_each(probe, &recording->schema.probes)
		if (!probe->is_skipped)
			table_expect_probe(table, probe->name)->partial = probe->partial;
	return table;
}

/* The table is handed over, not copied, so a second call reads the range again. */
static struct table *read_totals(struct trace_source *source)
{
	struct recording_source *recording = recording_of(source);

	if (!recording->scan.totals)
		begin_scan(recording);
	recording->scan.keeps_change = false;
	while (recording->read_count < recording->intervals.count)
		if (read_interval(recording))
			return NULL;
	struct table *totals = recording->scan.totals;

	recording->scan.totals = NULL;
	return with_all_probes(recording, totals);
}

static uint64_t end_interval(struct trace_source *source)
{
	return recording_of(source)->time.end_ns;
}

static int read_summary(struct trace_source *source, struct summary *summary)
{
	struct recording_source *recording = recording_of(source);

	*summary = recording->scan.counters;
	/* A range may end more spans than it begins. */
	for (size_t i = 0; i < COUNTER_COUNT; i++)
		if ((int64_t)*counter_in(summary, i) < 0)
			*counter_in(summary, i) = 0;
	summary->endless = MIN(summary->endless, summary->unfinished);
	summary->reports_unfinished = recording->schema.has_unfinished;
	summary->changed_files = recording->changed_files;
	summary->elapsed_ns = recording->covered_ns;
	summary->schema = &recording->schema;
	return 0;
}

static const struct trace_source_ops recording_ops = {
	.schema = get_schema,
	.read_totals = read_totals,
	.end_interval = end_interval,
	.read_summary = read_summary,
};

int recording_open(struct recording_source *recording, const char *path)
{
	*recording = (struct recording_source){ .base = { &recording_ops }, .database.path = path };
	if (database_open_to_read(&recording->database) || database_run(&recording->database, "BEGIN"))
		return -1;
	return catalog_read(&recording->database, &recording->catalog, &recording->arena);
}

void recording_close(struct recording_source *recording)
{
	table_free(recording->scan.totals);
	scan_free(&recording->scan);
	database_close(&recording->database);
	arena_free(&recording->arena);
}

static void select_intervals(struct recording_source *recording)
{
	const struct catalog *catalog = &recording->catalog;
	struct time_range range = recording->query.range, *time = &recording->time;
	bool *uses_run = arena_array(&recording->arena, catalog->runs.count, sizeof(bool));
	uint64_t covered_until = catalog->time.start_ns;

	vec_each(interval, &catalog->intervals) {
		struct time_range gap = { MAX(covered_until, range.start_ns),
					  MIN(interval->time.start_ns, range.end_ns) };

		if (gap.start_ns < gap.end_ns)
			vec_push(&recording->arena, &recording->gaps, gap);
		covered_until = interval->time.end_ns;
		if (interval_middle_ns(interval) < range.start_ns || interval_middle_ns(interval) >= range.end_ns)
			continue;
		time->start_ns = recording->intervals.count ? MIN(time->start_ns, interval->time.start_ns)
							    : interval->time.start_ns;
		time->end_ns = interval->time.end_ns;
		recording->covered_ns += interval->time.end_ns - interval->time.start_ns;
		uses_run[interval->run] = true;
		vec_push(&recording->arena, &recording->intervals, interval);
	}
	for (size_t i = 0; i < catalog->runs.count; i++)
		if (uses_run[i])
			vec_push(&recording->arena, &recording->runs, &catalog->runs.items[i]);
}

/* `places` has each probe's index in the schema. A probe that only some runs could attach lacks hits. */
static void merge_probe(struct recording_source *recording, struct hashmap *places, const struct schema_probe *probe)
{
	struct schema *schema = &recording->schema;
	void **place = hashmap_slot(places, probe->name, strlen(probe->name));

	if (!schema->probes.items || !*place) {
		*place = arena_copy(&recording->arena, &schema->probes.count, sizeof(size_t));
		vec_push(&recording->arena, &schema->probes, *probe);
		return;
	}
	struct schema_probe *merged = &schema->probes.items[*(size_t *)*place];

	merged->partial |= probe->partial | (merged->is_skipped != probe->is_skipped ? PROBEKIT_PARTIAL_SKIPPED : 0);
	merged->is_skipped &= probe->is_skipped;
}

static void make_schema(struct recording_source *recording)
{
	const struct recording_shape *shape = &recording->projection.shape;
	struct schema *schema = &recording->schema;
	struct hashmap places = { 0 };
	struct set paths = { 0 };

	*schema = (struct schema){
		.key_count = shape->key_count, .sum = shape->sum, .hist = shape->hist, .profile = shape->profile
	};
	for (uint32_t i = 0; i < shape->key_count; i++)
		schema->keys[i].name = shape->keys[i];
	vec_each(run, &recording->runs) {
		schema->profile.sample_ns = (*run)->sample_ns;
		schema->has_unfinished |= (*run)->has_unfinished;
		vec_each(probe, &(*run)->probes)
			merge_probe(recording, &places, probe);
		vec_each(path, &(*run)->changed_files)
			if (set_add(&paths, *path, strlen(*path)))
				vec_push(&recording->arena, &recording->changed_files, *path);
	}
	hashmap_free(&places);
	set_free(&paths);
}

int recording_select(struct recording_source *recording, const struct recording_query *query)
{
	recording->query = *query;
	recording->projection = (struct projection){ &recording->query.by, query->detail,
						     .filter = { query->filter, .text = query->filter_text } };
	if (projection_prepare(&recording->projection, &recording->catalog.shape))
		return -1;
	select_intervals(recording);
	make_schema(recording);
	if (query->timeline)
		timeline_expect(query->timeline, recording->covered_ns);
	begin_scan(recording);
	return 0;
}

bool recording_has_next_step(const struct recording_source *recording)
{
	return recording->read_count < recording->intervals.count;
}

static uint64_t step_of_next(const struct recording_source *recording)
{
	return (interval_middle_ns(recording->intervals.items[recording->read_count]) -
		recording->query.range.start_ns) /
	       recording->query.step_ns;
}

struct table *recording_next_step(struct recording_source *recording, struct period *period)
{
	*period = (struct period){ .number = ++recording->step_count, .is_unix_time = true };
	recording->scan.keeps_change = true;
	for (uint64_t step = step_of_next(recording);
	     recording_has_next_step(recording) && step_of_next(recording) == step;) {
		struct time_range time = recording->intervals.items[recording->read_count]->time;

		period->time_ns = time.end_ns;
		period->length_ns += time.end_ns - time.start_ns;
		if (read_interval(recording))
			return NULL;
	}
	return with_all_probes(recording, scan_take_change(&recording->scan));
}
