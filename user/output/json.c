/* JSON Lines. docs/json.md describes the records. */
#include "output/format.h"
#include "output/json_values.h"
#include "output/partial.h"

static void put_event_fields(struct buffer *buffer, const struct event *event)
{
	put(buffer, "{\"type\":\"event\",\"time_ns\":");
	put_padded(buffer, event->time_ns, 1);
	put(buffer, ",\"probe\":");
	json_put_string(buffer, event->probe);
	put(buffer, ",\"pid\":");
	put_padded(buffer, event->pid, 1);
	put(buffer, ",\"tid\":");
	put_padded(buffer, event->tid, 1);
	put(buffer, ",\"cpu\":");
	put_padded(buffer, event->cpu, 1);
	put(buffer, ",\"comm\":");
	json_put_string(buffer, event->comm);
	put(buffer, ",\"values\":");
	json_put_cells(buffer, event->names, event->values, event->value_count);
	json_put_truncated(buffer, event->names, event->values, event->value_count);
	if (event->is_span)
		json_put_number(buffer, "duration_ns", event->duration_ns);
	if (event->is_unfinished)
		put(buffer, ",\"unfinished\":true");
}

static void write_event(struct output *output, const struct event *event)
{
	struct buffer *buffer = &output->writer.buffer;
	size_t start = buffer->used;

	put_event_fields(buffer, event);
	put(buffer, "}\n");
	writer_end_event(&output->writer, start);
}

static void write_call_tree(struct output *output, const struct call_tree *tree)
{
	struct buffer *buffer = &output->writer.buffer;

	for (size_t i = 0; i < tree->count; i++) {
		size_t start = buffer->used;

		put_event_fields(buffer, tree->calls[i].event);
		json_put_number(buffer, "depth", tree->calls[i].depth);
		if (i == 0 && tree->dropped)
			json_put_number(buffer, "calls_dropped", tree->dropped);
		put(buffer, "}\n");
		writer_end_event(&output->writer, start);
	}
}

static void put_number_or_null(struct buffer *buffer, const char *before, bool is_known, wide_int number)
{
	put(buffer, before);
	if (is_known)
		put_integer(buffer, number);
	else
		put(buffer, "null");
}

static void put_histogram(struct buffer *buffer, const struct row *row)
{
	static const unsigned percents[] = { 50, 90, 99 };
	const struct histogram *hist = &row->hist;

	put_number_or_null(buffer, ",\"hist\":{\"min\":", hist->has_min, hist->min);
	put_number_or_null(buffer, ",\"max\":", hist->has_max, hist->max);
	for (size_t i = 0; i < COUNT_OF(percents); i++) {
		wide_int value = 0;
		bool is_known = histogram_percentile(hist, row->count, percents[i], &value);

		put(buffer, ",\"p");
		put_integer(buffer, percents[i]);
		put_number_or_null(buffer, "\":", is_known, value);
	}
	put(buffer, ",\"buckets\":[");
	for (size_t i = 0; i < hist->bucket_count; i++) {
		put(buffer, i ? ",{\"low\":" : "{\"low\":");
		put_integer(buffer, bucket_low(hist->buckets[i].number));
		json_put_number(buffer, "high", bucket_high(hist->buckets[i].number));
		json_put_number(buffer, "count", hist->buckets[i].count);
		put_char(buffer, '}');
	}
	put_char(buffer, ']');
	if (hist->unreadable)
		json_put_number(buffer, "unreadable", hist->unreadable);
	put_char(buffer, '}');
}

static void begin_row(struct buffer *buffer, const struct table_shape *shape, const struct row *row,
		      const struct period *period)
{
	put(buffer, period && period->is_total ? "{\"type\":\"total\",\"probe\":" : "{\"type\":\"row\",\"probe\":");
	json_put_string(buffer, row->probe);
	put(buffer, ",\"key\":");
	if (row->is_other) {
		put_char(buffer, '{');
		for (size_t i = 0; i < shape->key_count; i++) {
			put(buffer, i ? "," : "");
			json_put_string(buffer, shape->key_names[i]);
			put(buffer, ":\"" LABEL_OTHER "\"");
		}
		put_char(buffer, '}');
	} else {
		json_put_cells(buffer, shape->key_names, row->keys, row->keys ? shape->key_count : 0);
	}
	json_put_number(buffer, "count", row->count);
}

static void end_record(struct output *output, const struct period *period)
{
	struct buffer *buffer = &output->writer.buffer;

	if (period && !period->is_total) {
		json_put_number(buffer, "interval", period->number);
		json_put_number(buffer, "interval_end_ns", period->time_ns);
		json_put_number(buffer, "interval_ns", period->length_ns);
	}
	put(buffer, "}\n");
	writer_flush_if_full(&output->writer);
}

static void end_row(struct output *output, const struct table_shape *shape, const struct row *row,
		    const struct period *period)
{
	json_put_truncated(&output->writer.buffer, shape->key_names, row->keys, row->keys ? shape->key_count : 0);
	if (row->is_other)
		put(&output->writer.buffer, ",\"other\":true");
	if (row->partial) {
		put(&output->writer.buffer, ",\"partial\":[");
		put_partial_reasons(&output->writer.buffer, row->partial, "\"");
		put_char(&output->writer.buffer, ']');
	}
	end_record(output, period);
}

static void put_off_cpu(struct buffer *buffer, const struct profile_weight *weight)
{
	json_put_number(buffer, "off_cpu_ns", weight->off_cpu_ns);
	json_put_number(buffer, "off_cpu_count", weight->off_cpu_count);
}

/* `off_cpu` is NULL except in a profile that has time off the CPU. */
static void write_omitted(struct output *output, const struct omitted *omitted, const char *sum_name,
			  const struct profile_weight *off_cpu, const struct period *period)
{
	struct buffer *buffer = &output->writer.buffer;

	if (!omitted->rows)
		return;
	put(buffer, "{\"type\":\"omitted\"");
	json_put_number(buffer, "rows", omitted->rows);
	json_put_number(buffer, "count", omitted->count);
	if (sum_name)
		json_put_number(buffer, sum_name, omitted->sum);
	if (off_cpu)
		put_off_cpu(buffer, off_cpu);
	if (period && period->is_total)
		put(buffer, ",\"total\":true");
	end_record(output, period);
}

static void write_table(struct output *output, const struct table *table, const struct period *period)
{
	struct buffer *buffer = &output->writer.buffer;
	const struct table_shape *shape = &table->shape;

	vec_each(each, &table->rows) {
		const struct row *row = *each;

		begin_row(buffer, shape, row, period);
		if (shape->sum.name)
			put_number_or_null(buffer, ",\"sum\":", row_has_sum(row), row->sum);
		if (shape->hist.name)
			put_histogram(buffer, row);
		if (row->sum_unreadable)
			json_put_number(buffer, "sum_unreadable", row->sum_unreadable);
		if (period && !period->is_total)
			json_put_number(buffer, "time_ns", period->time_ns);
		end_row(output, shape, row, period);
	}
	write_omitted(output, &table->omitted, shape->sum.name ? "sum" : NULL, NULL, period);
}

static void write_profile(struct output *output, const struct profile *profile, const struct period *period)
{
	struct buffer *buffer = &output->writer.buffer;
	const char *amount_name = profile->is_clock ? "time_ns" : "estimate";
	struct profile_groups result;

	profile_group(profile, &result);
	struct table_shape shape = { .key_count = result.key_count, .key_names = profile->table->shape.key_names };
	uint32_t partial = 0;

	vec_each(row, &profile->table->rows)
		partial |= (*row)->partial;
	vec_each(group, &result.groups) {
		struct row row = { profile->event, !group->keys, group->keys, .count = group->weight.samples,
				   .partial = partial };

		begin_row(buffer, &shape, &row, period);
		json_put_number(buffer, amount_name, group->weight.amount);
		if (profile->has_off_cpu)
			put_off_cpu(buffer, &group->weight);
		end_row(output, &shape, &row, period);
	}
	write_omitted(output, &result.omitted, amount_name, profile->has_off_cpu ? &result.omitted_weight : NULL,
		      period);
	profile_groups_free(&result);
}

static void put_optional(struct buffer *buffer, const char *before, const char *text)
{
	put(buffer, before);
	if (text)
		json_put_string(buffer, text);
	else
		put(buffer, "null");
}

static void write_listed_probe(struct output *output, const struct listed_probe *probe, bool is_verbose)
{
	struct buffer *buffer = &output->writer.buffer;

	(void)is_verbose;
	put_optional(buffer, "{\"type\":\"probe\",\"probe\":", probe->name);
	put_optional(buffer, ",\"file\":", probe->file);
	json_put_number(buffer, "sites", probe->sites);
	put_format(buffer, ",\"semaphore\":%s,\"args\":[", probe->has_semaphore ? "true" : "false");
	for (size_t i = 0; i < probe->argument_count; i++) {
		put_optional(buffer, i ? ",{\"name\":" : "{\"name\":", probe->arguments[i].name);
		put_optional(buffer, ",\"type\":", probe->arguments[i].type);
		put_optional(buffer, ",\"location\":", probe->arguments[i].location);
		put(buffer, probe->arguments[i].is_local ? ",\"local\":true}" : "}");
	}
	put_char(buffer, ']');
	if (probe->prototype)
		put_optional(buffer, ",\"prototype\":", probe->prototype);
	if (probe->obstacle)
		put_optional(buffer, ",\"not_traced\":", probe->obstacle);
	put(buffer, "}\n");
}

static void write_summary(struct output *output, const struct summary *summary)
{
	json_put_summary(&output->writer.buffer, summary);
	put_char(&output->writer.buffer, '\n');
}

const struct format json_format = {
	.name = "json",
	.shows = ~0U,
	.event = write_event,
	.call_tree = write_call_tree,
	.table = write_table,
	.profile = write_profile,
	.listed_probe = write_listed_probe,
	.summary = write_summary,
};
