/* The probes that are added to a function so that its returns and its durations come out right. */
#include "base/log.h"
#include "planner/planner.h"

static struct pk_site *site_numbered(struct planner *planner, uint32_t number)
{
	return &planner->plan->sites.items[number];
}

/* A span's end looks for its own start, so it is not misled by calls that came in past the entry. */
static bool has_shared_returns(struct planner *planner, const struct point *point, uint32_t first)
{
	const struct return_plan *returns = plan_return(planner, point);
	const struct pk_site *site = site_numbered(planner, first);

	if (!returns || !returns->uses_instructions)
		return false;
	if (returns->is_shared)
		return true;
	if (site->roles == PK_ROLE_SPAN_END && (site->flags & PK_SITE_ENDS_OWN_CALL))
		return false;
	return !point->is_go && code_is_entered_past_entry(point->file->elf, point->entry);
}

/* See bpf/open_calls.h. */
static void note_calls(struct planner *planner, const struct point *point, uint32_t first)
{
	struct point entry = *point;

	entry.is_return = false;
	uint32_t noting = site_for(planner, &entry, PK_ROLE_NOTE_CALL, 0);

	site_numbered(planner, noting)->call = noting;
	for (uint32_t next = first + 1; next; next = planner->drafts.items[next - 1].next_here) {
		struct pk_site *site = site_numbered(planner, next - 1);

		site->call = noting;
		site->flags |=
			PK_SITE_SHARED_RETURN | (planner->drafts.items[next - 1].next_here ? 0 : PK_SITE_CLOSES_CALL);
	}
}

static void say_who_else_pays(struct planner *planner, const struct point *point, size_t count)
{
	const char *callee = plan_return(planner, point)->callee ?: "another function";

	if (count == 1)
		log_line("%s ends in a tail call, so each call of %s is slowed too; --returns kernel avoids that, at a "
			 "risk.",
			 point->name, callee);
	else
		log_line("%s and %zu more end in tail calls, so each call of %s and the like is slowed too.",
			 point->name, count - 1, callee);
}

/* A call's end has its start's stack pointer, which no other fiber or signal handler has. Go's stacks move. */
static void pair_by_frame(struct planner *planner, const struct point *point, struct pk_site *end)
{
	if (!(end->flags & PK_SITE_ENDS_OWN_CALL) || point->is_go)
		return;
	end->flags |= PK_SITE_SPAN_BY_FRAME;
	for (uint32_t next = first_site_at(planner, point, false); next;
	     next = planner->drafts.items[next - 1].next_here) {
		struct pk_site *start = site_numbered(planner, next - 1);

		if ((start->roles & PK_ROLE_SPAN_START) && start->started_pair == end->ended_pair)
			start->flags |= PK_SITE_SPAN_BY_FRAME;
	}
}

void pair_returns_with_calls(struct planner *planner)
{
	size_t planned_count = planner->drafts.count, tail_callers = 0;
	struct point first_tail_caller = { 0 };

	for (uint32_t number = (uint32_t)planner->placed_count; number < planned_count; number++) {
		const struct point point = planner->drafts.items[number].point;

		if (point.kind != POINT_USER_FUNCTION || !point.is_return)
			continue;
		pair_by_frame(planner, &point, site_numbered(planner, number));
		if (first_site_at(planner, &point, true) != number + 1 || !has_shared_returns(planner, &point, number))
			continue;
		note_calls(planner, &point, number);
		if (plan_return(planner, &point)->is_shared && !tail_callers++)
			first_tail_caller = point;
	}
	if (tail_callers)
		say_who_else_pays(planner, &first_tail_caller, tail_callers);
}

static struct pk_site *end_of(struct planner *planner, const struct point *point, uint32_t pair)
{
	for (uint32_t next = first_site_at(planner, point, true); next;
	     next = planner->drafts.items[next - 1].next_here) {
		struct pk_site *site = site_numbered(planner, next - 1);

		if ((site->flags & PK_SITE_SPAN_BY_FRAME) && (site->roles & PK_ROLE_SPAN_END) &&
		    site->ended_pair == pair)
			return site;
	}
	return NULL;
}

/*
 * After a probe has run, the kernel single-steps the instruction that it covers, unless it can emulate that one. The
 * step comes after the span's start, and can take over 10 us. So a second probe, just past it, restarts the clock.
 */
bool exclude_single_step(struct planner *planner, uint32_t start)
{
	struct point point = planner->drafts.items[start].point;
	uint32_t pair = site_numbered(planner, start)->started_pair;
	struct pk_site *end =
		site_numbered(planner, start)->flags & PK_SITE_SPAN_BY_FRAME ? end_of(planner, &point, pair) : NULL;
	struct step_end past = end ? code_step_end(point.file->elf, point.entry) : (struct step_end){ 0 };

	if (!past.address || past.stack_growth > INT16_MAX || is_marker_address(planner, point.file, past.address))
		return false;
	if (past.is_return) {
		end->roles |= PK_ROLE_RESTART_CLOCK;
		return true;
	}
	point.address = past.address;
	struct pk_site *clock = site_numbered(planner, site_for(planner, &point, PK_ROLE_RESTART_CLOCK, ~0U));

	clock->flags |= PK_SITE_SPAN_BY_FRAME;
	clock->ended_pair = pair;
	clock->sp_shift = (int16_t)past.stack_growth;
	return true;
}
