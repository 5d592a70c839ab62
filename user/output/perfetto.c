/* Chrome's trace event JSON, which ui.perfetto.dev opens. Times are in microseconds. */
#include <stdlib.h>

#include "base/text.h"
#include "output/format.h"
#include "output/json_values.h"

/* Past this many, names are forgotten and said again, which keeps memory flat. */
#define MAX_NAMED_THREADS 16384

struct trace {
	struct hashmap thread_names;
	uint64_t last_id;
	bool has_entries, has_summary;
};

static void forget_thread_names(struct trace *trace)
{
	hashmap_each(entry, &trace->thread_names)
		free(entry->value);
	hashmap_free(&trace->thread_names);
}

static void begin(struct output *output)
{
	put(&output->writer.buffer, "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n");
}

/*
 * The comma goes before an entry, and the first entry is always a thread's name, which is never dropped. So the writer
 * can drop any event and leave valid JSON.
 */
static void begin_entry(struct output *output, const char *phase, const char *name, const struct event *event)
{
	struct buffer *buffer = &output->writer.buffer;
	struct trace *trace = output->state;

	put(buffer, trace->has_entries ? ",{\"ph\":" : "{\"ph\":");
	trace->has_entries = true;
	json_put_string(buffer, phase);
	put(buffer, ",\"name\":");
	json_put_string(buffer, name);
	json_put_number(buffer, "pid", event->pid);
	json_put_number(buffer, "tid", event->tid);
}

static void write_name(struct output *output, const char *kind, const struct event *event)
{
	begin_entry(output, "M", kind, event);
	put(&output->writer.buffer, ",\"args\":{\"name\":");
	json_put_string(&output->writer.buffer, event->comm);
	put(&output->writer.buffer, "}}\n");
}

static void name_thread(struct output *output, const struct event *event)
{
	struct trace *trace = output->state;
	uint32_t thread[] = { event->pid, event->tid };
	const char *comm = event->comm ?: "";

	if (trace->thread_names.count >= MAX_NAMED_THREADS)
		forget_thread_names(trace);
	void **known = hashmap_slot(&trace->thread_names, thread, sizeof(thread));

	if (*known && text_equals(*known, comm))
		return;
	free(*known);
	*known = xstrdup(comm);
	write_name(output, "thread_name", event);
	if (event->pid == event->tid)
		write_name(output, "process_name", event);
}

/* An unfinished span lasts until it is found out, by when later ones of its thread may have begun. */
static bool may_overlap(const struct event *event)
{
	return event->may_overlap || event->is_unfinished;
}

static void begin_timed_entry(struct output *output, const char *phase, const struct event *event, uint64_t time_ns)
{
	const struct trace *trace = output->state;

	begin_entry(output, phase, event->probe, event);
	if (may_overlap(event))
		json_put_number(&output->writer.buffer, "id", trace->last_id);
	put(&output->writer.buffer, ",\"cat\":\"probekit\",\"ts\":");
	put_fixed(&output->writer.buffer, time_ns, 3);
}

/* Viewers drop a thread's slices that overlap without nesting, so such spans are written as asynchronous pairs. */
static void write_event(struct output *output, const struct event *event)
{
	struct buffer *buffer = &output->writer.buffer;
	struct trace *trace = output->state;

	name_thread(output, event);
	size_t start = buffer->used;

	if (may_overlap(event)) {
		trace->last_id++;
		begin_timed_entry(output, "b", event, event->time_ns);
	} else if (event->is_span) {
		begin_timed_entry(output, "X", event, event->time_ns);
		put(buffer, ",\"dur\":");
		put_fixed(buffer, event->duration_ns, 3);
	} else {
		begin_timed_entry(output, "i", event, event->time_ns);
		put(buffer, ",\"s\":\"t\"");
	}
	put(buffer, ",\"args\":");
	json_put_cells(buffer, event->names, event->values, event->value_count);
	/* Viewers show only what is inside "args", so reopen it. */
	buffer->used--;
	json_put_truncated(buffer, event->names, event->values, event->value_count);
	if (event->is_unfinished)
		put(buffer, event->value_count ? ",\"unfinished\":true" : "\"unfinished\":true");
	put(buffer, "}}\n");
	if (may_overlap(event)) {
		begin_timed_entry(output, "e", event, event->time_ns + event->duration_ns);
		put(buffer, "}\n");
	}
	writer_end_event(&output->writer, start);
}

static void write_call_tree(struct output *output, const struct call_tree *tree)
{
	for (size_t i = 0; i < tree->count; i++)
		write_event(output, tree->calls[i].event);
}

static void write_summary(struct output *output, const struct summary *summary)
{
	struct trace *trace = output->state;

	put(&output->writer.buffer, "],\"metadata\":");
	json_put_summary(&output->writer.buffer, summary);
	put(&output->writer.buffer, "}\n");
	trace->has_summary = true;
}

static void end(struct output *output)
{
	struct trace *trace = output->state;

	if (!trace->has_summary)
		put(&output->writer.buffer, "]}\n");
	forget_thread_names(trace);
}

const struct format perfetto_format = {
	.name = "perfetto",
	.shows = OUTPUT_EVENTS | OUTPUT_SPANS | OUTPUT_CALL_TREES,
	.state_size = sizeof(struct trace),
	.begin = begin,
	.event = write_event,
	.call_tree = write_call_tree,
	.summary = write_summary,
	.end = end,
};
