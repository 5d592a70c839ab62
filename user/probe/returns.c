/*
 * Chooses how to see a user function return.
 *
 * A kernel return probe (uretprobe) replaces the return address on the stack with a trampoline's, and keeps the true
 * ones in a list for each thread. handle_trampoline() assumes that the calls on that list nest on one stack. So a fiber
 * returns into another's caller, a signal handler on a higher stack makes prepare_uretprobe() drop the calls that it
 * interrupted, and an unwinder or a moving stack meets an address that it does not know. No list of such programs is
 * complete, so that probe is used freely only where nothing can run between the entry and the return.
 *
 * Elsewhere the function's return instructions get ordinary probes. They change nothing, but each hit costs a single
 * step, and all of them must be known. Where they are not, the kernel's probe is used with a warning, or is refused if
 * the program is known to walk its stacks.
 */
#include "probe/returns.h"

#include "base/error.h"
#include "base/log.h"
#include "binary/code/return_address.h"

void returns_free(struct returns *returns)
{
	hashmap_free(&returns->plans_by_function);
	hashmap_free(&returns->hazards.by_file);
}

/* The kernel arms its probe each time the entry runs, so a loop through the entry would multiply the returns. */
static bool is_safe_leaf(struct returns *returns, const struct point *point, const struct exits *exits)
{
	return exits->is_leaf && !exits->loops_to_entry &&
	       return_hazards_of(&returns->hazards, returns->finder, point->file)->is_never_interrupted &&
	       code_keeps_to_its_stack(point->file->elf, point->entry) &&
	       !code_needs_own_return_address(point->file->elf, point->entry);
}

/* Gives 0 if the kernel's probe may be risked. */
static int check_last_resort(struct returns *returns, const struct point *point, const char *obstacle)
{
	error_set(STATUS_BAD_INPUT, "cannot trace the return of %s safely: %s", point->name, obstacle);
	if (binary_is_go(point->file->elf))
		return fail_hint("a kernel return probe would crash a Go program; trace the function's entry instead");
	if (returns->finder->request->returns == RETURNS_AUTO &&
	    code_needs_own_return_address(point->file->elf, point->entry))
		return fail_hint(
			"it needs the stack word that a kernel return probe replaces; trace its entry instead");
	if (returns->finder->request->returns == RETURNS_INSTRUCTIONS ||
	    return_hazards_of(&returns->hazards, returns->finder, point->file)->walks_stacks)
		return fail_hint(
			"a kernel return probe would crash a program that throws through it or switches stacks; "
			"if none does, add --returns kernel");
	return 0;
}

static int choose(struct returns *returns, const struct point *point, bool may_leave_file, struct return_plan *chosen)
{
	enum return_method wish = returns->finder->request->returns;
	bool is_in_go = binary_is_go(point->file->elf);
	struct exits exits;

	if (wish == RETURNS_KERNEL && !is_in_go)
		return 0;
	code_find_exits(point->file->elf, point->entry, returns->finder->arena, &exits);
	if (wish == RETURNS_AUTO && !is_in_go && is_safe_leaf(returns, point, &exits))
		return 0;
	const char *obstacle = collect_returns(returns->finder, point->file, &exits, &chosen->instructions);

	if (!obstacle && chosen->instructions.leave_file && !may_leave_file)
		obstacle = exits.reason;
	if (obstacle) {
		*chosen = (struct return_plan){ .risk = obstacle };
		return check_last_resort(returns, point, obstacle);
	}
	chosen->uses_instructions = true;
	if (exits.is_called_back)
		log_warning("%s may be entered again by a tail call, and calls that return together count as one",
			    point->name);
	if (chosen->instructions.are_shared && returns->finder->request->graphs)
		log_warning(
			"a traced function that is reached by a tail call may be misplaced in the graph, or missing; "
			"--span -c counts every call");
	log_verbose("%s: probing its %zu return instruction(s)", point->name, chosen->instructions.list.count);
	return 0;
}

static const struct return_plan *plan_once(struct returns *returns, const struct point *point, bool may_leave_file)
{
	const uint64_t key[] = { (uintptr_t)point->file, point->entry };
	struct return_plan *chosen = hashmap_get(&returns->plans_by_function, key, sizeof(key));

	if (point->address != point->entry) {
		error_set(STATUS_BAD_INPUT, "%s is not a function's entry, so it has no return to pair with",
			  point->name);
		error_hint("leave the offset out, or name the end with --end");
		return NULL;
	}
	if (!chosen) {
		chosen = arena_new(returns->finder->arena, struct return_plan);
		if (choose(returns, point, may_leave_file, chosen))
			return NULL;
		*hashmap_slot(&returns->plans_by_function, key, sizeof(key)) = chosen;
	}
	/* Each of a function's names gets the warning, and the log gives it once. */
	if (chosen->risk)
		log_warning("%s needs a kernel return probe, which can crash a program that switches stacks or unwinds "
			    "through it (%s); --returns instructions leaves it out",
			    point->name, chosen->risk);
	return chosen;
}

const struct return_plan *plan_return(struct returns *returns, const struct point *point)
{
	return plan_once(returns, point, true);
}

const struct return_plan *plan_steering_return(struct returns *returns, const struct point *point)
{
	return plan_once(returns, point, false);
}
