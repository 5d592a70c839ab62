#include "planner/wall.h"

#include "base/error.h"

static bool is_sched_alone(const struct pk_fetch *fetch)
{
	return fetch->slot != PK_NO_SLOT && fetch->base == PK_SCHED_REGISTER && fetch->index == PK_NO_OPERAND &&
	       !fetch->offset && !fetch->loads;
}

/* A wakeup changes `sched` in the stored event of a wait, which it can do only for one slot that holds nothing else. */
static int find_thread_values(struct plan *plan, const struct pk_fetches *list)
{
	struct pk_settings *settings = &plan->settings;

	for (uint32_t i = 0; i < list->count; i++) {
		const struct pk_fetch *fetch = &plan->fetches.items[list->first + i];
		uint64_t registers = pk_registers_read(fetch);

		for (uint32_t step = 0; step < fetch->step_count; step++)
			registers |= pk_registers_read(&plan->fetches.items[fetch->first_step + step]);
		settings->reads_syscall |= (registers >> PK_SYSCALL_REGISTER) & 1;
		if (!((registers >> PK_SCHED_REGISTER) & 1))
			continue;
		if (!is_sched_alone(fetch) || settings->sched_slot != PK_NO_SLOT)
			return fail_input_hint("write it by itself, as in --by sched or -f 'sched == io'",
					       "sched cannot be part of another value");
		settings->sched_slot = fetch->slot;
	}
	return 0;
}

/* See bpf/repeated_waits.h. A pin's other readers could not ask for what the memos hold. */
static bool wait_depends_only_on_memory(const struct plan *plan)
{
	const struct pk_settings *settings = &plan->settings;

	vec_each(site, &plan->sites)
		if (site->roles & ~(uint32_t)(PK_ROLE_EVENT | PK_ROLE_SPAN_START | PK_ROLE_IMAGE_LOADED | PK_ROLE_HOLD))
			return false;
	vec_each(part, &plan->parts)
		if (part->kind != PK_PART_WATCH && part->kind != PK_PART_PHASE)
			return false;
	vec_each(fetch, &plan->fetches)
		if (fetch->source == PK_FROM_CPU || fetch->source == PK_FROM_UID || fetch->source == PK_FROM_COMM)
			return false;
	return (settings->stacks == PK_STACKS_NONE || settings->stacks == PK_STACKS_LEAF) && !settings->has_python &&
	       !settings->test_count && settings->sched_slot == PK_NO_SLOT && !settings->reads_syscall &&
	       !plan->watches_for_files && !plan->request->pin_folder;
}

int derive_wall(struct plan *plan, const struct slots *slots)
{
	const struct request *request = plan->request;
	struct pk_settings *settings = &plan->settings;

	settings->sched_slot = PK_NO_SLOT;
	settings->has_looks = request->look_permille > 0;
	if (!request->sampled)
		return 0;
	vec_each(slot, &slots->list) {
		if (slot->kind != SLOT_VALUE || !value_uses(slot->value, VALUE_DURATION))
			continue;
		if (!request->wall || settings->has_looks)
			return fail_input_hint("the exact --wall times each wait; sdttrace --span times a function",
					       "a sample has no duration: it is a single moment");
		if (slot->purposes != FOR_FILTER)
			return fail_input_hint("use it in a filter, as in -f 'duration > 50ms'",
					       "a profile cannot be grouped by duration");
		settings->filters_whole_waits = true;
	}
	if (find_thread_values(plan, &plan->sites.items[settings->sample_site].values))
		return -1;
	settings->repeats_waits = plan_times_waits(plan) && wait_depends_only_on_memory(plan);
	return 0;
}
