/*
 * Prometheus's text format. Metric names are fixed, and what was traced is in labels, so that one query covers many
 * traces. Every series of one trace must differ in its labels, or the whole file is refused.
 */
#include <ctype.h>
#include <stdlib.h>

#include "base/identifier.h"
#include "base/text.h"
#include "output/escape.h"
#include "output/format.h"
#include "output/losses.h"
#include "output/partial.h"

/*
 * A histogram's `le` bounds are fixed, so that its series stay the same from one reading to the next. Each is 2^N - 1,
 * where one of our buckets ends: from 255 ns to 18 minutes for times, and else from 0 to a trillion.
 */
#define FIRST_TIME_POWER 8
#define LAST_POWER 40
#define NS_DECIMALS 9

struct metrics {
	struct output *output;
	struct buffer *buffer;
	string_list label_names; /* one for each key */
	size_t key_count;
	struct buffer labels; /* of the row at hand, with no braces */
	struct buffer scratch;
	struct arena arena;
};

/* The last four have a meaning to Prometheus. */
static const char *const reserved_labels[] = { "trace", "probe", "measure", "le", "quantile", "job", "instance" };

static void metrics_init(struct metrics *metrics, struct output *output, const char *const *key_names, size_t key_count)
{
	struct set taken = { 0 };

	*metrics = (struct metrics){ .output = output, .buffer = &output->writer.buffer, .key_count = key_count };
	for (size_t i = 0; i < COUNT_OF(reserved_labels); i++)
		identifier_for(reserved_labels[i], &taken, &metrics->arena);
	for (size_t i = 0; i < key_count; i++) {
		char *name = arena_strdup(&metrics->arena, key_names[i]);

		for (char *letter = name; *letter; letter++)
			*letter = (char)tolower((unsigned char)*letter);
		vec_push(&metrics->arena, &metrics->label_names, identifier_for(name, &taken, &metrics->arena));
	}
	set_free(&taken);
}

/*
 * A table whose keys are the labels' very text. Rows that differ only in what a label does not show, as do two calls
 * from static functions of one name, become one.
 */
static struct table *label_rows(const struct table *table, size_t labelled_keys)
{
	struct table *labelled = table_new(&table->shape);
	struct cell *cells = xcalloc(table->shape.key_count + 1, sizeof(*cells));
	struct buffer *texts = xcalloc(labelled_keys + 1, sizeof(*texts));

	vec_each(each, &table->rows) {
		struct row row = **each;

		for (size_t i = 0; row.keys && i < labelled_keys; i++) {
			texts[i].used = 0;
			put_label(&texts[i], &row.keys[i], ESCAPE_BARE);
			put_char(&texts[i], '\0');
			cells[i] =
				(struct cell){ .kind = CELL_TEXT, .text = texts[i].data, .length = texts[i].used - 1 };
		}
		row.keys = row.keys ? cells : NULL;
		table_add(labelled, &row);
	}
	labelled->omitted = table->omitted;
	for (size_t i = 0; i < labelled_keys; i++)
		buffer_free(&texts[i]);
	free(texts);
	free(cells);
	return labelled;
}

static void metrics_free(struct metrics *metrics)
{
	buffer_free(&metrics->labels);
	buffer_free(&metrics->scratch);
	arena_free(&metrics->arena);
}

/* Adds a label whose value is the text in `scratch`. */
static void add_label(struct metrics *metrics, const char *name)
{
	put_format(&metrics->labels, "%s%s=\"", metrics->labels.used ? "," : "", name);
	for (size_t i = 0; i < metrics->scratch.used; i++) {
		char character = metrics->scratch.data[i];

		if (character == '"' || character == '\\')
			put_char(&metrics->labels, '\\');
		put_char(&metrics->labels, character);
	}
	put_char(&metrics->labels, '"');
	metrics->scratch.used = 0;
}

static void add_text_label(struct metrics *metrics, const char *name, const char *text)
{
	put_name(&metrics->scratch, text, ESCAPE_BARE);
	add_label(metrics, name);
}

static void set_trace_label(struct metrics *metrics)
{
	metrics->labels.used = 0;
	add_text_label(metrics, "trace", metrics->output->title);
}

/* The row is from label_rows(). `measure` may be NULL. */
static void set_labels(struct metrics *metrics, const struct row *row, const struct measure *measure)
{
	set_trace_label(metrics);
	add_text_label(metrics, "probe", row->probe);
	for (size_t i = 0; (row->keys || row->is_other) && i < metrics->key_count; i++) {
		if (row->keys)
			put_bytes(&metrics->scratch, row->keys[i].text, row->keys[i].length);
		else
			put(&metrics->scratch, LABEL_OTHER);
		add_label(metrics, metrics->label_names.items[i]);
	}
	if (row->is_other && !metrics->key_count)
		add_text_label(metrics, "other", "true");
	if (measure)
		add_text_label(metrics, "measure", measure->name);
}

static void put_family(struct metrics *metrics, const char *name, const char *type, const char *help)
{
	put_format(metrics->buffer, "# HELP probekit_%s %s\n# TYPE probekit_%s %s\n", name, help, name, type);
}

static void put_number(struct buffer *buffer, wide_int number, bool is_time)
{
	if (is_time)
		put_fixed(buffer, number, NS_DECIMALS);
	else
		put_integer(buffer, number);
}

static void put_sample(struct metrics *metrics, const char *name, const char *suffix, wide_int value, bool is_time)
{
	put(metrics->buffer, "probekit_");
	put(metrics->buffer, name);
	put(metrics->buffer, suffix);
	put_char(metrics->buffer, '{');
	put_bytes(metrics->buffer, metrics->labels.data, metrics->labels.used);
	put(metrics->buffer, "} ");
	put_number(metrics->buffer, value, is_time);
	put_char(metrics->buffer, '\n');
	writer_flush_if_full(&metrics->output->writer);
}

/* A NULL bound is infinity. */
static void put_bucket(struct metrics *metrics, const char *name, const wide_int *bound, bool is_time, uint64_t count)
{
	size_t row_labels = metrics->labels.used;

	put(&metrics->labels, ",le=\"");
	if (bound)
		put_number(&metrics->labels, *bound, is_time);
	else
		put(&metrics->labels, "+Inf");
	put_char(&metrics->labels, '"');
	put_sample(metrics, name, "_bucket", count, false);
	metrics->labels.used = row_labels;
}

static void put_histogram(struct metrics *metrics, const char *name, const struct row *row, bool is_time)
{
	const struct histogram *hist = &row->hist;
	uint64_t total = histogram_readable(hist, row->count), seen = 0;
	size_t at = 0;

	/* A bucket that was read after its row can be ahead of the row's count. */
	if (histogram_bucketed(hist) > total)
		total = histogram_bucketed(hist);
	for (int power = is_time ? FIRST_TIME_POWER : -1; power <= LAST_POWER; power++) {
		wide_int bound = power < 0 ? -1 : ((wide_int)1 << power) - 1;

		for (; at < hist->bucket_count && bucket_high(hist->buckets[at].number) <= bound; at++)
			seen += hist->buckets[at].count;
		put_bucket(metrics, name, &bound, is_time, seen);
	}
	put_bucket(metrics, name, NULL, is_time, total);
	put_sample(metrics, name, "_sum", hist->sum, is_time);
	put_sample(metrics, name, "_count", total, false);
}

static void put_histograms(struct metrics *metrics, const struct table *table)
{
	bool is_time = table->shape.hist.style == PROBEKIT_NANOSECONDS;
	const char *name = is_time ? "duration_seconds" : "value";

	put_family(metrics, name, "histogram", "The distribution of the --hist value.");
	vec_each(row, &table->rows) {
		set_labels(metrics, *row, &table->shape.hist);
		put_histogram(metrics, name, *row, is_time);
	}
	put_family(metrics, "hist_unreadable_total", "counter", "Hits whose --hist value could not be read.");
	vec_each(row, &table->rows) {
		set_labels(metrics, *row, &table->shape.hist);
		put_sample(metrics, "hist_unreadable_total", "", (*row)->hist.unreadable, false);
	}
}

static void put_sums(struct metrics *metrics, const struct table *table)
{
	/* Only a duration is sure never to be negative. */
	bool is_time = table->shape.sum.style == PROBEKIT_NANOSECONDS;
	const char *name = is_time ? "summed_seconds_total" : "summed";

	put_family(metrics, name, is_time ? "counter" : "gauge", "The total of the --sum value.");
	vec_each(row, &table->rows) {
		set_labels(metrics, *row, &table->shape.sum);
		put_sample(metrics, name, "", (*row)->sum, is_time);
	}
	put_family(metrics, "sum_unreadable_total", "counter", "Hits whose --sum value could not be read.");
	vec_each(row, &table->rows) {
		set_labels(metrics, *row, &table->shape.sum);
		put_sample(metrics, "sum_unreadable_total", "", (*row)->sum_unreadable, false);
	}
}

static void put_single(struct metrics *metrics, const char *name, const char *type, const char *help, wide_int value)
{
	put_family(metrics, name, type, help);
	set_trace_label(metrics);
	put_sample(metrics, name, "", value, text_ends_with(name, "_seconds"));
}

static void put_omitted(struct metrics *metrics, const struct omitted *omitted)
{
	if (omitted->rows)
		put_single(metrics, "omitted_hits", "gauge", "Hits in the rows that --top left out.", omitted->count);
}

static void write_table(struct output *output, const struct table *totals, const struct period *period)
{
	struct table *table = label_rows(totals, totals->shape.key_count);
	struct metrics metrics;

	(void)period;
	metrics_init(&metrics, output, table->shape.key_names, table->shape.key_count);
	put_family(&metrics, "hits_total", "counter", "Hits that passed the filter.");
	vec_each(row, &table->rows) {
		set_labels(&metrics, *row, NULL);
		put_sample(&metrics, "hits_total", "", (*row)->count, false);
	}
	if (table->shape.sum.name)
		put_sums(&metrics, table);
	if (table->shape.hist.name)
		put_histograms(&metrics, table);
	put_omitted(&metrics, &table->omitted);
	metrics_free(&metrics);
	table_free(table);
}

static void write_profile(struct output *output, const struct profile *profile, const struct period *period)
{
	const struct {
		const char *name, *help;
		bool is_shown;
	} families[] = {
		{ "samples_total", "Samples taken in the state.", true },
		{ "cpu_seconds_total", "Time on the CPU in the state, estimated from samples.", profile->is_clock },
		{ "estimated_events_total", "Events in the state, estimated from samples.", !profile->is_clock },
		{ "off_cpu_seconds_total", "Time off the CPU in the state.", profile->has_off_cpu },
		{ "off_cpu_waits_total", "Times that a thread left the CPU in the state.", profile->has_off_cpu },
	};
	bool hides_stack = profile->has_stack && !profile->is_by_stack;
	struct table *table = label_rows(profile->table, profile->table->shape.key_count - hides_stack);
	struct profile labelled = *profile;
	struct profile_groups result;
	struct metrics metrics;

	(void)period;
	labelled.table = table;
	profile_group(&labelled, &result);
	metrics_init(&metrics, output, profile->table->shape.key_names, result.key_count);
	for (size_t i = 0; i < COUNT_OF(families); i++) {
		if (!families[i].is_shown)
			continue;
		put_family(&metrics, families[i].name, "counter", families[i].help);
		vec_each(group, &result.groups) {
			const struct profile_weight *weight = &group->weight;
			wide_int values[] = { weight->samples, weight->amount, weight->amount, weight->off_cpu_ns,
					      weight->off_cpu_count };
			struct row row = { .probe = profile->event, .is_other = !group->keys, .keys = group->keys };

			set_labels(&metrics, &row, NULL);
			put_sample(&metrics, families[i].name, "", values[i],
				   text_ends_with(families[i].name, "_seconds_total"));
		}
	}
	put_omitted(&metrics, &result.omitted);
	metrics_free(&metrics);
	profile_groups_free(&result);
	table_free(table);
}

/* A family of its own: one more label on a row's series would make them new series when a file changes. */
static void put_partial_probes(struct metrics *metrics, const struct schema *schema)
{
	bool has_any = false;

	vec_each(probe, &schema->probes) {
		each_partial_reason(reason, schema_partial_reasons(probe)) {
			if (!has_any)
				put_family(metrics, "partial", "gauge",
					   "1 for a probe whose series lack some of its hits.");
			has_any = true;
			set_trace_label(metrics);
			add_text_label(metrics, "probe", probe->name);
			add_text_label(metrics, "reason", reason->name);
			put_sample(metrics, "partial", "", 1, false);
		}
	}
}

static void put_changed_files(struct metrics *metrics, const struct summary *summary)
{
	struct set seen = { 0 };

	if (summary->changed_files.count)
		put_family(metrics, "file_changed", "gauge",
			   "1 for a probed file that has changed since the trace began.");
	for (size_t i = 0; i < summary->changed_files.count; i++) {
		set_trace_label(metrics);
		add_text_label(metrics, "path", summary->changed_files.items[i]);
		add_text_label(metrics, "change", summary_file_change(summary, i));
		/* Files of two containers can have one path, and a repeated series would spoil the whole file. */
		if (set_add(&seen, metrics->labels.data, metrics->labels.used))
			put_sample(metrics, "file_changed", "", 1, false);
	}
	set_free(&seen);
	if (summary->unchecked_files)
		put_single(metrics, "unchecked_files", "gauge",
			   "Probed files that are out of reach, and may have changed.", summary->unchecked_files);
}

static void write_summary(struct output *output, const struct summary *summary)
{
	struct metrics metrics;

	metrics_init(&metrics, output, NULL, 0);
	for (const struct loss *loss = losses; loss < losses + LOSS_COUNT; loss++) {
		/* Spans that are open now are among the unfinished, so that number goes down again. */
		bool is_gauge = loss->offset == offsetof(struct summary, unfinished);

		if (!loss_was_counted(loss, summary))
			continue;
		put_single(&metrics, arena_printf(&metrics.arena, "%s%s", loss->name, is_gauge ? "" : "_total"),
			   is_gauge ? "gauge" : "counter",
			   arena_printf(&metrics.arena, "The number of %s.", loss->meaning), loss_value(loss, summary));
	}
	put_changed_files(&metrics, summary);
	if (summary->schema)
		put_partial_probes(&metrics, summary->schema);
	if (summary->is_pinned)
		put_single(&metrics, "running", "gauge",
			   "1 while the pinned trace is counting, and 0 once it has stopped.", !summary->has_stopped);
	if (output->start_unix_ns)
		put_single(&metrics, "start_time_seconds", "gauge", "When the trace began, in Unix time.",
			   output->start_unix_ns);
	metrics_free(&metrics);
}

const struct format prometheus_format = {
	.name = "prometheus",
	.shows = OUTPUT_TOTALS | OUTPUT_TOTALS_BY_STACK | OUTPUT_PROFILE,
	.table = write_table,
	.profile = write_profile,
	.summary = write_summary,
};
