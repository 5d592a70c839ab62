/*
 * A uprobe replaces an instruction with a breakpoint. After a hit the kernel emulates a push, a call, a jump or a nop,
 * and single-steps a copy of any other instruction, which takes a second trap: over 10 us in a virtual machine. Most
 * functions start with one of the others. So an entry's probe is moved to the first emulated instruction, where nothing
 * that the probe reads has changed yet and no jump leads in between.
 */
#include "probe/function_site.h"

#include <inttypes.h>

#include "base/log.h"
#include "binary/code/decode.h"
#include "binary/code/entry.h"
#include "probe/call_helpers.h"
#include "probe/user_site.h"

/*
 * Before Go 1.21, the instruction after the stack check is single-stepped, and that time is charged to the state that a
 * mark has just set. Setting a mark twice does no harm, so its probe can go on the check itself.
 */
static uint64_t go_entry_for(struct placement *placement, const struct point *point)
{
	uint64_t past_check = code_go_entry(point->file->elf, point->entry);
	uint32_t roles = 0;

	each_site_at(number, placement->sites, point, false)
		roles |= site_numbered(placement->sites, number)->roles;
	if (roles != PK_ROLE_MARK || placement->finder->request->stays_at_entry ||
	    !code_is_single_stepped(point->file->elf, past_check))
		return past_check;
	return code_go_check_branch(point->file->elf, point->entry);
}

/* Every site of a function moves as one, since a kernel return probe traps at the entry too. */
static struct cheaper_entry entry_for(struct placement *placement, const struct point *point)
{
	const struct request *request = placement->finder->request;
	const struct sites *sites = placement->sites;
	struct cheaper_entry stay = { .address = point->entry };
	uint64_t registers = 0;
	bool needs_entry_stack = false, has_marker = false;

	if (point->is_go)
		return (struct cheaper_entry){ .address = go_entry_for(placement, point) };
	for (int is_return = 0; is_return <= 1; is_return++) {
		each_site_at(number, sites, point, is_return) {
			registers |= is_return ? 0 : sites->drafts.items[number].registers;
			has_marker |= site_point(sites, number)->marker != NULL;
			/* A kernel return probe looks for the return address there, and a shared return unwinds from
			 * there. */
			needs_entry_stack |= is_return && !plan_return(&placement->returns, point)->uses_instructions;
			needs_entry_stack |=
				placement->takes_stacks && (site_numbered(sites, number)->roles & PK_ROLE_NOTE_CALL);
		}
	}
	struct cheaper_entry moved = code_cheaper_entry(point->file->elf, point->entry, registers);

	if (moved.entry_is_loop_target && !point->is_return)
		log_warning("%s loops back to its first instruction, so each turn of that loop counts as a call",
			    point->name);
	/* A marker's instruction belongs to whoever traces the marker, with its semaphore. */
	if (request->stays_at_entry || has_marker || moved.stack_growth > INT16_MAX ||
	    (needs_entry_stack && moved.stack_growth) ||
	    (placement->takes_stacks && (moved.frame_pointer_changed || request->pin_folder)) ||
	    is_marker_address(placement, point->file, moved.address))
		return stay;
	if (moved.address != point->entry && !point->is_return)
		log_verbose("%s: probe moved from the entry to +%#" PRIx64 ", which the kernel emulates", point->name,
			    moved.address - point->entry);
	return moved;
}

static int place_return_instructions(struct sites *sites, uint32_t number, const struct return_instructions *returns)
{
	struct point point = *site_point(sites, number);

	site_numbered(sites, number)->return_at =
		point.file->elf->arch->has_link_register ? PK_FRAME_RULE_LINK_REGISTER : 0;
	vec_each(instruction, &returns->list) {
		point.file = instruction->file;
		if (add_uprobe(sites, &point, instruction->address, (struct uprobe){ .site = number }))
			return -1;
	}
	return 0;
}

static int place_on_one_instruction(struct placement *placement, uint32_t number)
{
	const struct point *point = site_point(placement->sites, number);
	struct pk_site *site = site_numbered(placement->sites, number);
	struct cheaper_entry place = { .address = point->address };

	if (point->address == point->entry)
		place = entry_for(placement, point);
	site->sp_shift = (int16_t)(site->sp_shift + place.stack_growth);
	/* A kernel return probe fires once the return address has been popped. */
	if (point->is_return && !point->file->elf->arch->has_link_register)
		site->sp_shift = (int16_t)-binary_word_size(point->file->elf);
	return place_at_address(placement, number, place.address);
}

/* A span that begins at a kernel return probe is not stepped. */
static bool span_holds_step(struct placement *placement, uint32_t number, const struct return_plan *returns)
{
	const struct pk_site *site = site_numbered(placement->sites, number);

	if (!(site->roles & PK_ROLE_SPAN_START) || !placement->finder->request->spans)
		return false;
	if (returns)
		return returns->uses_instructions;
	return code_is_single_stepped(site_point(placement->sites, number)->file->elf, site->address) &&
	       !exclude_single_step(placement, number);
}

int place_function_site(struct placement *placement, uint32_t number)
{
	const struct point point = *site_point(placement->sites, number);
	const struct return_plan *returns = point.is_return ? plan_return(&placement->returns, &point) : NULL;

	if (check_runs_here(point.file) || (point.is_return && !returns))
		return -1;
	if (returns && returns->uses_instructions
		    ? place_return_instructions(placement->sites, number, &returns->instructions)
		    : place_on_one_instruction(placement, number))
		return -1;
	if (span_holds_step(placement, number, returns))
		vec_push(placement->sites->arena, &placement->stepped_spans, point.name);
	return 0;
}
