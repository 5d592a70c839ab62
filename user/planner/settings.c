#include "planner/settings.h"

#include <sys/param.h>

#include "base/error.h"
#include "base/log.h"
#include "planner/python.h"
#include "planner/wall.h"
#include "records.h"
#include "value/late.h"

#define DEFAULT_MAX_KEYS 16384
#define DEFAULT_MAX_PROFILE_KEYS 65536
#define DEFAULT_MAX_OPEN_CALLS 16384
#define MAX_STATE_KEY_SIZE 2048
#define MAX_PAIRS_KEPT 2
#define MIB (1U << 20)

/* What is kept for the arguments of markers that have not been seen yet. */
#define LATE_STRINGS 6

struct inputs {
	struct plan *plan;
	const struct request *request;
	const struct targets *targets;
	const struct values *values;
	const struct slots *slots;
	const struct state_text *state;
	uint32_t state_size; /* with the marks' texts */
};

static uint8_t slot_or_none(const struct inputs *in, enum value_source source)
{
	int slot = slot_of_source(in->slots, source);

	return slot < 0 ? PK_NO_SLOT : (uint8_t)slot;
}

static void derive_scope(const struct inputs *in, struct pk_settings *settings)
{
	const struct request *request = in->request;

	settings->scope = request->tids.count		     ? PK_SCOPE_THREADS
			  : request_names_processes(request) ? PK_SCOPE_PROCESSES
							     : PK_SCOPE_ALL;
	settings->follows_children = !request->no_follow;
	settings->cgroup_id = in->targets->cgroup.id;
	settings->event_limit = request->event_limit;
}

static void derive_stages(const struct inputs *in, struct pk_settings *settings)
{
	const struct plan *plan = in->plan;
	const struct request *request = plan->request;
	uint32_t roles = 0;

	vec_each(site, &plan->sites) {
		roles |= site->flags & PK_SITE_OFF_CPU ? 0 : site->roles;
		settings->has_return_probes |= (site->flags & (PK_SITE_RETURN | PK_SITE_KERNEL)) == PK_SITE_RETURN;
		settings->saved_words = MAX(settings->saved_words, site->saved.count);
		settings->has_process_spans |= (site->flags & PK_SITE_SPAN_BY_PROCESS) != 0;
		settings->has_global_keys |= (site->flags & PK_SITE_GLOBAL_KEY) != 0;
		settings->has_ends_anywhere |= (site->flags & PK_SITE_ENDS_ANYWHERE) != 0;
	}
	settings->has_marks = in->state->mark_count > 0;
	vec_each(part, &plan->parts)
		settings->has_phases |= part->kind == PK_PART_PHASE;
	settings->has_switch = request->starts.count || request->stops.count;
	settings->switch_starts_open = !request->starts.count;
	settings->has_within = (roles & PK_ROLE_WITHIN_ENTER) != 0;
	settings->gate_reach = (uint8_t)request->gate_reach;
	settings->has_spans = request->spans || (roles & PK_ROLE_SPAN_START);
	if (roles & PK_ROLE_NOTE_CALL)
		settings->max_open_calls = (uint32_t)request->max_spans ?: DEFAULT_MAX_OPEN_CALLS;
	settings->has_match = request->match.count > 0;
	/* Ended spans take room from open ones, so they are kept only where the map has plenty. */
	settings->keeps_ended_spans = !settings->has_match && !request->max_spans && !request->wall &&
				      !plan_has_kernel_probes(plan) && !plan->watches_for_files &&
				      plan->pair_count <= MAX_PAIRS_KEPT;
	settings->unfinished = (uint8_t)request->unfinished;
	settings->has_peeks = request->unfinished && request->pin_folder;
	in->plan->schema.has_unfinished = request->unfinished;
	settings->has_off_cpu = request->wall;
	settings->has_graph = request->graphs;
	settings->has_images = plan->images.count > 0;
	settings->has_holds = plan->watches_for_files || (roles & PK_ROLE_HOLD) || settings->state.needs_otel_keys;
	settings->part_count = (uint32_t)plan->parts.count;
	settings->test_count = (uint32_t)plan->tests.count;
	settings->streams = request_streams(request);
	settings->streams_slowest = request->slowest > 0;
	settings->totals = request->totals || request->slowest;
	settings->totals_by_probe_only =
		settings->totals && !plan->schema.key_count && !request->hist && !request->pin_folder;
	settings->drains_totals = request->record_path && !request->pin_folder && !settings->totals_by_probe_only;
	settings->has_interval_extremes =
		request->hist && (request->interval_ns || request->record_path) && !settings->drains_totals;
	settings->only_counts = settings->totals_by_probe_only && !in->slots->list.count && !settings->streams &&
				!request->event_limit && !plan->watches_for_files && !settings->cell_count &&
				roles == PK_ROLE_EVENT;
	vec_each(site, &plan->sites)
		settings->only_counts &= site->roles != 0;
}

static void derive_fetching(const struct inputs *in, struct pk_settings *settings)
{
	const struct plan *plan = in->plan;

	settings->max_fetches = MAX(in->values->most_fetches, plan->fetches.count > 0);
	settings->slot_count = MAX(in->values->most_slots, (uint32_t)in->slots->list.count);
	vec_each(fetch, &plan->fetches) {
		settings->max_loads = MAX(settings->max_loads, fetch->loads);
		settings->max_text = MAX(settings->max_text, fetch->max_length);
		settings->reads_text |= (fetch->flags & PK_FETCH_TEXT) != 0;
		settings->converters |= pk_converter_of(fetch->form) | (fetch->field ? PK_CONVERTS_FIELDS : 0);
		settings->uses_bases |= fetch->relative_to != PK_BASE_NONE;
		settings->max_steps = MAX(settings->max_steps, fetch->step_count);
		for (uint32_t i = 0; plan_has_kernel_probes(plan) && i < PK_KERNEL_ARGUMENTS; i++)
			if (pk_registers_read(fetch) >> i & 1)
				settings->kernel_arguments = MAX(settings->kernel_arguments, i + 1);
	}
	if (plan->watches_for_files) {
		settings->slot_count = settings->has_match || settings->has_marks
					       ? PK_MAX_SLOTS
					       : MIN(settings->slot_count + 2 * MAX_ARGUMENTS, PK_MAX_SLOTS);
		settings->max_fetches = MAX(settings->max_fetches, settings->slot_count);
		settings->max_loads = PK_MAX_LOADS;
		settings->max_steps = PK_MAX_STEPS;
		settings->reads_text = settings->uses_bases = true;
		late_values_reserve(in->slots, settings);
	}
	if (settings->converters & PK_CONVERTS_SQL)
		settings->max_sql_length = in->request->sampled ? PK_MAX_SAMPLED_SQL_LENGTH : PK_MAX_SQL_LENGTH;
	settings->reads_memory = settings->max_loads || settings->uses_bases;
	settings->has_patterns = settings->test_count && (settings->reads_text || settings->part_count);
	settings->state_slot = slot_or_none(in, VALUE_STATE);
	settings->stack_slot = slot_or_none(in, VALUE_STACK);
}

/* A thread has two copies of each mark, so that a sample never sees one that is half written. */
static void derive_marks(struct inputs *in, struct pk_settings *settings)
{
	uint32_t marks = in->state->mark_count, lengths[PK_MAX_MARKS] = { 0 }, longest = 0;

	for (uint32_t i = 0; i < marks; i++) {
		lengths[i] = in->plan->watches_for_files ? settings->max_text : in->state->mark_lengths[i];
		longest = MAX(longest, lengths[i]);
	}
	vec_each(part, &in->plan->parts)
		if (part->kind == PK_PART_MARK)
			in->state_size += lengths[part->mark];
	settings->mark_text_size = longest ? (uint32_t)roundup(longest + 1, sizeof(uint64_t)) : 0;
	settings->mark_texts_size = 2 * marks * settings->mark_text_size;
}

static uint32_t text_size_of(const struct inputs *in, const struct slot *slot)
{
	const struct pk_settings *settings = &in->plan->settings;

	if (slot->kind != SLOT_VALUE)
		return 0;
	if (slot->value->source == VALUE_STATE)
		return MIN(in->state_size, MAX_STATE_KEY_SIZE + in->plan->parts.count * settings->max_text);
	if (in->plan->watches_for_files && value_may_be_text(slot->value))
		return MAX(settings->max_text, slot->max_text);
	return slot->max_text;
}

static int derive_record(const struct inputs *in, struct pk_settings *settings)
{
	const struct plan *plan = in->plan;
	uint64_t named_text = 0;

	vec_each(slot, &in->slots->list)
		named_text += text_size_of(in, slot);
	/* A span holds the texts of both of its ends; a mark or a --match key is read in the space after the last. */
	uint64_t size = sizeof(struct pk_event) + settings->slot_count * sizeof(uint64_t) +
			MAX(named_text, in->values->most_text + in->state_size) + PK_COMM_SIZE;

	if (settings->has_spans && settings->streams && !plan->request->printed.count)
		size += named_text;
	if (settings->has_marks || settings->has_match)
		size += settings->max_text;
	if (settings->part_count)
		size += PK_LABEL_SIZE;
	if (size > PK_MAX_RECORD_SIZE)
		return fail_input_hint("lower --strlen, or use fewer strings", "an event would have more than %d bytes",
				       PK_MAX_RECORD_SIZE);
	if (plan->watches_for_files && settings->streams)
		size = MIN(size + (uint64_t)LATE_STRINGS * settings->max_text, PK_MAX_RECORD_SIZE);
	settings->record_size = (uint32_t)roundup(size, sizeof(uint64_t));
	return 0;
}

static void derive_totals(const struct inputs *in, struct pk_settings *settings)
{
	const struct request *request = in->request;
	struct schema *schema = &in->plan->schema;

	schema->key_size = sizeof(struct probekit_key_head);
	settings->stack_key = PK_NO_SLOT;
	for (uint32_t i = 0; i < schema->key_count; i++) {
		uint8_t slot = in->slots->of_keys[i];
		uint32_t text_size = text_size_of(in, &in->slots->list.items[slot]);

		schema->keys[i].offset = schema->key_size;
		/* BPF tells a text's column from a number's by its being wider. */
		schema->keys[i].size =
			text_size ? (uint32_t)roundup(MAX(text_size, sizeof(uint64_t)) + 1, sizeof(uint64_t))
				  : (uint32_t)sizeof(uint64_t);
		schema->key_size += schema->keys[i].size;
		settings->keys[i] = (struct pk_key_column){ slot, (uint16_t)schema->keys[i].offset,
							    (uint16_t)schema->keys[i].size };
		if (slot == settings->stack_slot)
			settings->stack_key = (uint8_t)i;
	}
	settings->key_count = schema->key_count;
	settings->key_size = schema->key_size;
	settings->drops_stack_when_full = schema->profile.has_stack;
	settings->max_rows = request->max_keys		 ? (uint32_t)request->max_keys
			     : schema->profile.has_stack ? DEFAULT_MAX_PROFILE_KEYS
							 : DEFAULT_MAX_KEYS;
	if (!schema->key_count)
		settings->max_rows = (uint32_t)schema->probes.count + (in->plan->watches_for_files ? LATE_PROBES : 0);
}

static bool needs_only_leaf(const struct request *request)
{
	vec_each(key, &request->keys)
		if (key->source == VALUE_STACK)
			return false;
	return request->sampled && !request->adds_stack && !request->wants_whole_stacks && !request->record_path;
}

static enum pk_stacks choose_stacks(const struct inputs *in)
{
	const struct request *request = in->request;

	if (in->plan->settings.stack_slot == PK_NO_SLOT)
		return PK_STACKS_NONE;
	if (request->pin_folder)
		return PK_STACKS_BUILD_ID;
	if (needs_only_leaf(request))
		return PK_STACKS_LEAF;
	return request->unwind == UNWIND_FRAME_POINTER ? PK_STACKS_FRAME_POINTER : PK_STACKS_SNAPSHOT;
}

/* Room for the stacks of about half a second, as the reader stops to load each new file's symbols. */
static uint32_t ring_size_for_samples(uint64_t per_second, bool has_tables)
{
	uint32_t size = has_tables ? MIB / 2 : 2 * MIB;

	/* Only the stacks that meet a file before its table is made are then copied. */
	per_second /= has_tables ? 8 : 1;
	while (size < 64 * MIB && size < per_second * (16 << 10))
		size *= 2;
	return size;
}

static uint32_t choose_ring_size(const struct request *request, const struct pk_settings *settings)
{
	if (!settings->streams && settings->stacks != PK_STACKS_SNAPSHOT)
		return 0;
	if (request->buffer_size)
		return (uint32_t)request->buffer_size;
	/* A clock's samples come at a known, low rate; hits and context switches come in bursts. */
	if (request->sampled && request->sampled->is_clock && !request->wall)
		return ring_size_for_samples(request->frequency * (uint64_t)perf_cpu_limit(),
					     settings->has_unwind_tables);
	/* A flood takes a quarter of a second to fill this, and a write to a file can stall for a tenth. */
	return 32 * MIB;
}

int settings_derive(struct plan *plan, const struct values *values, const struct state_text *state)
{
	struct inputs *in = &(struct inputs){ plan,  plan->request, &values->finder->targets, values, values->slots,
					      state, state->size };
	struct pk_settings *settings = &plan->settings;

	derive_scope(in, settings);
	derive_stages(in, settings);
	derive_fetching(in, settings);
	derive_marks(in, settings);
	if (derive_record(in, settings))
		return -1;
	derive_totals(in, settings);
	settings->stacks = (uint8_t)choose_stacks(in);
	settings->has_unwind_tables =
		(settings->stacks == PK_STACKS_SNAPSHOT || settings->stacks == PK_STACKS_BUILD_ID) &&
		(in->request->unwind == UNWIND_AUTO || in->request->unwind == UNWIND_TABLE);
	plan_python(plan, &values->finder->targets);
	settings->ring_size = choose_ring_size(in->request, settings);
	return derive_wall(plan, in->slots);
}
