#include "probe/call_helpers.h"

#include "binary/code/entry.h"
#include "binary/code/inflow.h"
#include "probe/user_site.h"

/* Whether other calls reach these returns too. A span's end that is matched to its own start is not misled by those. */
static bool has_shared_returns(struct placement *placement, const struct point *point, uint32_t first)
{
	const struct return_plan *returns = plan_return(&placement->returns, point);
	const struct pk_site *site = site_numbered(placement->sites, first);

	if (!returns || !returns->uses_instructions)
		return false;
	if (returns->instructions.are_shared)
		return true;
	if (site->roles == PK_ROLE_SPAN_END && (site->flags & PK_SITE_ENDS_OWN_CALL))
		return false;
	return !point->is_go && code_is_entered_past_entry(point->file->elf, point->entry);
}

/* See bpf/stages/scope/open_calls.h. */
static void note_calls(struct sites *sites, const struct point *point)
{
	struct point entry = *point;

	entry.is_return = false;
	uint32_t noting = site_for(sites, &entry, PK_ROLE_NOTE_CALL, 0);

	site_numbered(sites, noting)->call = noting;
	each_site_at(number, sites, point, true) {
		struct pk_site *site = site_numbered(sites, number);

		site->call = noting;
		site_numbered(sites, noting)->flags |= site->flags & PK_SITE_ENDS_ANYWHERE;
		site->flags |= PK_SITE_SHARED_RETURN |
			       (sites->drafts.items[number].next_here == NO_SITE ? PK_SITE_CLOSES_CALL : 0);
	}
}

/* A call's end has its start's stack pointer, which no other fiber or signal handler has. Go's stacks move. */
static void pair_by_frame(struct sites *sites, const struct point *point, struct pk_site *end)
{
	if (!(end->flags & PK_SITE_ENDS_OWN_CALL) || point->is_go)
		return;
	end->flags |= PK_SITE_SPAN_BY_FRAME;
	each_site_at(number, sites, point, false) {
		struct pk_site *start = site_numbered(sites, number);

		if ((start->roles & PK_ROLE_SPAN_START) && start->started_pair == end->ended_pair)
			start->flags |= PK_SITE_SPAN_BY_FRAME;
	}
}

void pair_return_with_call(struct placement *placement, uint32_t site)
{
	struct sites *sites = placement->sites;
	const struct point point = *site_point(sites, site);

	pair_by_frame(sites, &point, site_numbered(sites, site));
	if (first_site_at(sites, &point, true) != site || !has_shared_returns(placement, &point, site))
		return;
	note_calls(sites, &point);
	const struct return_instructions *returns = &plan_return(&placement->returns, &point)->instructions;

	if (returns->are_shared && !placement->tail_callers++) {
		placement->first_tail_caller = point.name;
		placement->first_callee = returns->callee;
	}
}

static struct pk_site *end_of(struct sites *sites, const struct point *point, uint32_t pair)
{
	each_site_at(number, sites, point, true) {
		struct pk_site *site = site_numbered(sites, number);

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
bool exclude_single_step(struct placement *placement, uint32_t start)
{
	struct sites *sites = placement->sites;
	struct point point = *site_point(sites, start);
	uint32_t pair = site_numbered(sites, start)->started_pair;
	struct pk_site *end =
		site_numbered(sites, start)->flags & PK_SITE_SPAN_BY_FRAME ? end_of(sites, &point, pair) : NULL;
	struct step_end past = end ? code_step_end(point.file->elf, point.entry) : (struct step_end){ 0 };

	if (!past.address || past.stack_growth > INT16_MAX || is_marker_address(placement, point.file, past.address))
		return false;
	if (past.is_return) {
		end->roles |= PK_ROLE_RESTART_CLOCK;
		return true;
	}
	point.address = past.address;
	struct pk_site *clock = site_numbered(sites, site_for(sites, &point, PK_ROLE_RESTART_CLOCK, ~0U));

	clock->flags |= PK_SITE_SPAN_BY_FRAME;
	clock->ended_pair = pair;
	clock->sp_shift = (int16_t)past.stack_growth;
	return true;
}
