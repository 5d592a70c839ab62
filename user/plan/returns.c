/*
 * The kernel sees a return by replacing the return address on the stack. Whatever walks or moves that stack then fails:
 * a C++ exception, a Rust panic, Go growing it, or a function that asks who called it. Where that can happen we probe
 * the return instructions instead, which costs more for each hit and needs every one of them to be known.
 */
#include "base/error.h"
#include "base/log.h"
#include "elf/functions.h"
#include "elf/symbols.h"
#include "plan/planner.h"

enum hazard {
	HAZARD_NONE,
	HAZARD_REMOTE, /* only a library can throw, and it would have to be caught by another, across C code */
	HAZARD_REAL,
};

static bool walks_stacks(struct elf_file *elf)
{
	/* A thread that exits or is cancelled is unwound, and would skip the clean-up handlers beyond the probe. */
	bool unwinds_threads = elf_imports(elf, "__gcc_personality_v0") &&
			       (elf_imports(elf, "pthread_exit") || elf_imports(elf, "pthread_cancel"));

	return elf_language(elf) != LANGUAGE_C || unwinds_threads || elf_imports(elf, "swapcontext");
}

static enum hazard hazard_for(struct planner *planner, const struct target_file *file)
{
	const file_list *others = &(file_list){ 0 };
	file_list libraries = { 0 };
	enum hazard hazard = HAZARD_NONE;

	if (walks_stacks(file->elf))
		return HAZARD_REAL;
	if (file->is_library) {
		/* Any program may come to load it: one of the whole machine, or one that the target starts. */
		if (!request_names_processes(planner->request) || planner->request->is_exact || !file->is_in_scope ||
		    targets_in_scope(&planner->finder->targets, &others))
			return HAZARD_REAL;
		hazard = planner->request->no_follow ? HAZARD_NONE : HAZARD_REMOTE;
	} else {
		targets_libraries_of(&planner->finder->targets, file, &libraries);
		others = &libraries;
	}
	vec_each(other, others) {
		/* glibc has clean-up handlers, but throws nothing. */
		if (!elf_imports((*other)->elf, "__cxa_throw") && (*other)->is_library)
			continue;
		if (walks_stacks((*other)->elf) && (file->is_library || !(*other)->is_library))
			return HAZARD_REAL;
		if ((*other)->is_library)
			hazard = HAZARD_REMOTE;
	}
	return hazard;
}

static enum hazard cached_hazard(struct planner *planner, const struct target_file *file)
{
	void **known = map_slot(&planner->exits_by_function, &file, sizeof(void *));

	if (!*known)
		*known = arena_copy(planner->arena, &(enum hazard){ hazard_for(planner, file) }, sizeof(enum hazard));
	return *(enum hazard *)*known;
}

static int choose(struct planner *planner, const struct point *point, struct return_plan *chosen)
{
	enum returns wish = planner->request->returns;
	bool is_in_go = elf_language(point->file->elf) == LANGUAGE_GO;
	enum hazard hazard = wish == RETURNS_INSTRUCTIONS ? HAZARD_REAL : cached_hazard(planner, point->file);
	bool needs_address =
		!is_in_go && wish == RETURNS_AUTO && code_needs_own_return_address(point->file->elf, point->entry);

	if (!is_in_go && !needs_address && (wish == RETURNS_KERNEL || hazard == HAZARD_NONE))
		return 0;
	code_find_exits(point->file->elf, point->entry, planner->arena, &chosen->exits);
	if (chosen->exits.is_leaf && !is_in_go && !needs_address && wish == RETURNS_AUTO)
		return 0;
	chosen->uses_instructions = chosen->exits.is_complete;
	if (chosen->uses_instructions)
		log_verbose("%s: probing its %zu return instruction(s)", point->name, chosen->exits.returns.count);
	if (chosen->uses_instructions || (hazard == HAZARD_REMOTE && !needs_address))
		return 0;
	error_set(STATUS_BAD_INPUT, "cannot trace the return of %s safely: %s", point->name, chosen->exits.reason);
	if (is_in_go)
		return fail_hint("a kernel return probe would crash a Go program; trace the function's entry instead");
	if (needs_address)
		return fail_hint(
			"it needs the stack word that a kernel return probe replaces; trace its entry instead");
	return fail_hint("a kernel return probe would crash a program that throws through it; "
			 "if none does, add --returns kernel");
}

const struct return_plan *plan_return(struct planner *planner, const struct point *point)
{
	const uint64_t key[] = { (uintptr_t)point->file, point->entry };
	struct return_plan *chosen = map_get(&planner->exits_by_function, key, sizeof(key));

	if (chosen)
		return chosen;
	if (point->address != point->entry) {
		error_set(STATUS_BAD_INPUT, "%s is not a function's entry, so it has no return to pair with",
			  point->name);
		error_hint("leave the offset out, or name the end with --end");
		return NULL;
	}
	chosen = arena_new(planner->arena, struct return_plan);
	if (choose(planner, point, chosen))
		return NULL;
	return *map_slot(&planner->exits_by_function, key, sizeof(key)) = chosen;
}
