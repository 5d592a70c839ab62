/* The settings that are not zero. The words are spelled out here, so that renaming a member changes no dump. */
#include <string.h>

#include "plan_dump.h"

struct setting {
	const char *words;
	size_t offset, size;
};

#define IN(member) offsetof(struct pk_settings, member), sizeof(((struct pk_settings *)0)->member)

static const struct setting switches[] = {
	{ "follows children", IN(follows_children) },
	{ "only counts", IN(only_counts) },
	{ "has switch", IN(has_switch) },
	{ "switch starts open", IN(switch_starts_open) },
	{ "has within", IN(has_within) },
	{ "has spans", IN(has_spans) },
	{ "has match", IN(has_match) },
	{ "has graph", IN(has_graph) },
	{ "has off cpu", IN(has_off_cpu) },
	{ "keeps ended spans", IN(keeps_ended_spans) },
	{ "has marks", IN(has_marks) },
	{ "has phases", IN(has_phases) },
	{ "has images", IN(has_images) },
	{ "has holds", IN(has_holds) },
	{ "has return probes", IN(has_return_probes) },
	{ "reads memory", IN(reads_memory) },
	{ "reads text", IN(reads_text) },
	{ "uses anchors", IN(uses_bases) },
	{ "has patterns", IN(has_patterns) },
	{ "has unwind tables", IN(has_unwind_tables) },
	{ "streams", IN(streams) },
	{ "streams slowest", IN(streams_slowest) },
	{ "totals", IN(totals) },
	{ "totals by probe only", IN(totals_by_probe_only) },
	{ "has interval extremes", IN(has_interval_extremes) },
	{ "drops stack when full", IN(drops_stack_when_full) },
	{ "has python", IN(has_python) },
	{ "has looks", IN(has_looks) },
	{ "repeats waits", IN(repeats_waits) },
};

static const struct setting numbers[] = {
	{ "cgroup id", IN(cgroup_id) },
	{ "event limit", IN(event_limit) },
	{ "pid namespace", IN(pid_namespace) },
	{ "max fetches", IN(max_fetches) },
	{ "max steps", IN(max_steps) },
	{ "max loads", IN(max_loads) },
	{ "kernel arguments", IN(kernel_arguments) },
	{ "sites per syscall", IN(sites_per_syscall) },
	{ "slot count", IN(slot_count) },
	{ "record size", IN(record_size) },
	{ "max text", IN(max_text) },
	{ "converters", IN(converters) },
	{ "max sql length", IN(max_sql_length) },
	{ "part count", IN(part_count) },
	{ "test count", IN(test_count) },
	{ "max open calls", IN(max_open_calls) },
	{ "mark text size", IN(mark_text_size) },
	{ "mark texts size", IN(mark_texts_size) },
	{ "key count", IN(key_count) },
	{ "key size", IN(key_size) },
	{ "max rows", IN(max_rows) },
	{ "cpu count", IN(cpu_count) },
	{ "spare frames", IN(spare_scratch) },
	{ "sample site", IN(sample_site) },
	{ "off cpu site", IN(off_cpu_site) },
};

/* Clears what it reads, so that whatever is left at the end is a setting that has no words yet. */
static unsigned long long take(struct pk_settings *left, size_t offset, size_t size)
{
	unsigned long long value = 0;

	memcpy(&value, (char *)left + offset, size);
	memset((char *)left + offset, 0, size);
	return value;
}

static void dump_named(FILE *out, const char *words, const char *names, unsigned number)
{
	if (!number)
		return;
	fprintf(out, "  %s:", words);
	dump_choice(out, names, number);
	fputc('\n', out);
}

static void dump_slot(FILE *out, const char *words, unsigned slot)
{
	if (slot != PK_NO_SLOT)
		fprintf(out, "  %s: %u\n", words, slot);
}

static void dump_ring(FILE *out, const struct request *request, unsigned size)
{
	if (size && request->sampled && request->sampled->is_clock && !request->wall && !request->buffer_size)
		fputs("  ring size: by the number of CPUs\n", out);
	else if (size)
		fprintf(out, "  ring size: %u\n", size);
}

void dump_settings(FILE *out, const struct plan *plan)
{
	struct pk_settings left;

	memcpy(&left, &plan->settings, sizeof(left));
	fputs("settings\n", out);
	dump_named(out, "scope", "all processes threads", take(&left, IN(scope)));
	dump_named(out, "gate reach", "thread process global", take(&left, IN(gate_reach)));
	dump_named(out, "stacks", "none leaf frame-pointer snapshot build-id", take(&left, IN(stacks)));
	for (size_t i = 0; i < COUNT_OF(switches); i++)
		if (take(&left, switches[i].offset, switches[i].size))
			fprintf(out, "  %s\n", switches[i].words);
	for (size_t i = 0; i < COUNT_OF(numbers); i++) {
		unsigned long long value = take(&left, numbers[i].offset, numbers[i].size);

		if (value)
			fprintf(out, "  %s: %llu\n", numbers[i].words, value);
	}
	dump_ring(out, plan->request, take(&left, IN(ring_size)));
	dump_slot(out, "state slot", take(&left, IN(state_slot)));
	dump_slot(out, "stack slot", take(&left, IN(stack_slot)));
	dump_slot(out, "sum slot", take(&left, IN(sum_slot)));
	dump_slot(out, "hist slot", take(&left, IN(hist_slot)));
	dump_slot(out, "sched slot", take(&left, IN(sched_slot)));
	dump_slot(out, "stack key", take(&left, IN(stack_key)));
	for (uint32_t i = 0; i < plan->settings.key_count; i++) {
		fprintf(out, "  key %u: slot %u, %u bytes at %u\n", i, left.keys[i].slot, left.keys[i].size,
			left.keys[i].offset);
		left.keys[i] = (struct pk_key_column){ 0 };
	}
	for (size_t i = 0; i < sizeof(left); i++)
		if (((const char *)&left)[i])
			fprintf(out, "  byte %zu is set, and plan_dump_settings.c has no words for it\n", i);
}
