#include "value/slots.h"

#include "base/error.h"
#include "base/log.h"
#include "base/text.h"

static const struct value_spec state_value = { .text = "state", .source = VALUE_STATE };
static const struct value_spec stack_value = { .text = "stack", .source = VALUE_STACK };
static const struct value_spec duration_value = { .text = "duration", .source = VALUE_DURATION };
static const struct value_spec retval_value = { .text = "retval", .source = VALUE_RETVAL };

int slot_add(struct slots *slots, struct slot slot)
{
	if (slots->list.count == PK_MAX_SLOTS - 1)
		return fail_input_hint("use fewer values, or numbers in place of enumerators",
				       "more than %d different values are in use", PK_MAX_SLOTS - 1);
	vec_push(slots->arena, &slots->list, slot);
	return (int)slots->list.count - 1;
}

int slot_of_source(const struct slots *slots, enum value_source source)
{
	vec_each(slot, &slots->list)
		if (slot->kind == SLOT_VALUE && slot->value->source == source)
			return (int)(slot - slots->list.items);
	return -1;
}

/* A span that runs from a return to some other kind of probe has only its start's result. */
static bool result_comes_at_end(const struct request *request)
{
	vec_each(end, &request->ends)
		if (end->is_return)
			return true;
	return !request->ends.count;
}

static bool uses_after(const struct value_spec *value)
{
	return value && (value_is_after(value) || uses_after(value->operands[0]) || uses_after(value->operands[1]));
}

bool value_comes_at_end(const struct request *request, const struct value_spec *value)
{
	return value_uses(value, VALUE_DURATION) || uses_after(value) ||
	       (value_uses(value, VALUE_RETVAL) && result_comes_at_end(request));
}

static bool is_constant(const struct value_spec *value)
{
	return !value || value->source == VALUE_NUMBER ||
	       (value->operands[0] && is_constant(value->operands[0]) && is_constant(value->operands[1]));
}

static int carry_part(struct slots *slots, const struct value_spec *part)
{
	vec_each(slot, &slots->list)
		if (slot->kind == SLOT_CARRIED && text_equals(slot->value->text, part->text))
			return 0;
	return slot_add(slots, (struct slot){ .kind = SLOT_CARRIED, .value = part }) < 0 ? -1 : 0;
}

int slots_carry(struct slots *slots, const struct value_spec *value)
{
	const struct request *request = slots->plan->request;

	if (!value_comes_at_end(request, value) || value_is_after(value))
		return 0;
	for (size_t i = 0; i < MAX_OPERANDS; i++) {
		const struct value_spec *part = value->operands[i];

		if (!is_constant(part) &&
		    (value_comes_at_end(request, part) ? slots_carry(slots, part) : carry_part(slots, part)))
			return -1;
	}
	return 0;
}

static int check_purpose(const struct value_spec *value, enum slot_purpose purpose)
{
	if (value->source == VALUE_STACK && (purpose & (FOR_ARITHMETIC | FOR_FILTER)))
		return fail_input_hint("use it with --by or --print", "a stack cannot be compared or added up");
	if (value_is_text(value) && purpose == FOR_ARITHMETIC)
		return fail_input_hint("to count by it, use --by", "%s is text, not a number", value->text);
	return 0;
}

/* The state and the stack each have one slot, however they are spelled. */
static bool is_same_value(const struct value_spec *one, const struct value_spec *other)
{
	if (one->source == VALUE_STATE || one->source == VALUE_STACK)
		return one->source == other->source;
	return text_equals(one->text, other->text);
}

int slot_for_value(struct slots *slots, const struct value_spec *value, enum slot_purpose purpose)
{
	if (check_purpose(value, purpose))
		return -1;
	vec_each(slot, &slots->list) {
		if (slot->kind == SLOT_VALUE && is_same_value(slot->value, value)) {
			slot->purposes |= purpose;
			return (int)(slot - slots->list.items);
		}
	}
	if (slots_carry(slots, value))
		return -1;
	return slot_add(slots, (struct slot){ .purposes = purpose, .value = value, .related = PK_NO_SLOT });
}

static int add_key(struct slots *slots, const struct value_spec *value)
{
	struct schema *schema = &slots->plan->schema;
	int slot = slot_for_value(slots, value, FOR_KEY);

	if (slot < 0)
		return -1;
	for (uint32_t i = 0; i < schema->key_count; i++) {
		if (slots->of_keys[i] == slot) {
			schema->keys[i].name = value->column_name ?: schema->keys[i].name;
			return 0;
		}
	}
	if (schema->key_count == PROBEKIT_MAX_KEYS)
		return fail_input_hint("leave some out of --by", "totals take at most %d keys", PROBEKIT_MAX_KEYS);
	slots->of_keys[schema->key_count] = (uint8_t)slot;
	schema->keys[schema->key_count++].name = value_column_name(value);
	return 0;
}

static int add_measure(struct slots *slots, const struct value_spec *value, struct schema_measure *measure,
		       uint8_t *slot)
{
	int added = value ? slot_for_value(slots, value, FOR_ARITHMETIC) : PK_NO_SLOT;

	*slot = (uint8_t)added;
	measure->name = value ? value->text : NULL;
	return added < 0 ? -1 : 0;
}

/* A profile's keys are the state, the user's own, and last the stack. */
static int collect_profile(struct slots *slots)
{
	const struct request *request = slots->plan->request;
	struct plan *plan = slots->plan;
	struct schema_profile *profile = &plan->schema.profile;
	const struct value_spec *ip = NULL; /* a stack of one frame */

	/* An application's values take the place of a state that nothing would set. */
	if ((!request->application || request->state_sources.count || !request->keys.count) &&
	    add_key(slots, &state_value))
		return -1;
	vec_each(key, &request->keys) {
		if (key->source == VALUE_STACK)
			profile->is_by_stack = true;
		else if (key->source == VALUE_IP)
			ip = key;
		else if (add_key(slots, key))
			return -1;
	}
	bool is_whole = profile->is_by_stack || request->adds_stack || request->wants_whole_stacks;

	profile->is_by_stack |= request->adds_stack || ip;
	profile->has_stack = profile->is_by_stack || request->wants_whole_stacks || request->wants_leaf;
	if (profile->has_stack && add_key(slots, &stack_value))
		return -1;
	if (ip && !is_whole)
		plan->schema.keys[plan->schema.key_count - 1].name = ip->text;
	int weight = slot_add(slots, (struct slot){ .kind = SLOT_WEIGHT, .purposes = FOR_ARITHMETIC });

	plan->settings.sum_slot = (uint8_t)weight;
	plan->schema.sum.name = request->sampled->is_clock ? "time" : request->sampled->name;
	return weight < 0 ? -1 : 0;
}

static int collect_totals(struct slots *slots)
{
	const struct request *request = slots->plan->request;
	struct plan *plan = slots->plan;

	vec_each(key, &request->keys)
		if (add_key(slots, key))
			return -1;
	if (request->adds_stack && !request->slowest && add_key(slots, &stack_value))
		return -1;
	if (add_measure(slots, request->sum, &plan->schema.sum, &plan->settings.sum_slot))
		return -1;
	return add_measure(slots, request->hist, &plan->schema.hist, &plan->settings.hist_slot);
}

static int add_printed(struct slots *slots, const struct value_spec *value)
{
	int slot = slot_for_value(slots, value, FOR_SHOWING);

	if (slot < 0)
		return -1;
	vec_each(printed, &slots->printed)
		if (printed->slot == slot &&
		    (value->source == VALUE_STACK || text_equals(printed->name, value_column_name(value))))
			return 0;
	vec_push(slots->arena, &slots->printed, (struct printed){ value_column_name(value), (uint8_t)slot });
	return 0;
}

static bool traces_a_return(const struct request *request)
{
	vec_each(probe, &request->probes)
		if (probe->is_return || (request->spans && !request->ends.count && probe->kind != PROBE_MARKER))
			return true;
	vec_each(probe, &request->ends)
		if (probe->is_return)
			return true;
	return request->spans && !request->probes.count;
}

/* Without --print, each probe's own arguments come before these. */
static int collect_printed(struct slots *slots)
{
	const struct request *request = slots->plan->request;

	vec_each(value, &request->printed)
		if (add_printed(slots, value))
			return -1;
	if (!request->printed.count && traces_a_return(request)) {
		int slot = slot_for_value(slots, &retval_value, 0);

		if (slot < 0)
			return -1;
		vec_push(slots->arena, &slots->printed, (struct printed){ retval_value.text, (uint8_t)slot });
	}
	if (!request->printed.count && request->state_sources.count && add_printed(slots, &state_value))
		return -1;
	if (!request->printed.count && request->spans && add_printed(slots, &duration_value))
		return -1;
	return request->adds_stack ? add_printed(slots, &stack_value) : 0;
}

int slots_collect(struct slots *slots)
{
	const struct request *request = slots->plan->request;

	slots->plan->settings.sum_slot = PK_NO_SLOT;
	slots->plan->settings.hist_slot = PK_NO_SLOT;
	if (request->sampled)
		return collect_profile(slots);
	if (request->totals && collect_totals(slots))
		return -1;
	return request_streams(request) ? collect_printed(slots) : 0;
}

int slots_check(struct slots *slots)
{
	vec_each(slot, &slots->list) {
		if (slot->kind != SLOT_VALUE || !slot->first_error || !slot->purposes)
			continue;
		if (!slot->is_valid_somewhere && !slots->plan->watches_for_files) {
			error_restore(STATUS_BAD_INPUT, slot->first_error);
			return -1;
		}
		log_warning("%s is unreadable at some probes: %.*s", slot->value->text,
			    first_line_length(slot->first_error), slot->first_error);
	}
	return 0;
}
