/* Chooses the instructions that each site's probes go on. */
#include <inttypes.h>
#include <stdlib.h>

#include "arch/registers.h"
#include "base/error.h"
#include "base/log.h"
#include "binary/elf/dynamic.h"
#include "binary/elf/symbols.h"
#include "planner/planner.h"

#ifdef __aarch64__
#define RUNS_HERE(machine) ((machine) == MACHINE_ARM64)
#else
#define RUNS_HERE(machine) ((machine) != MACHINE_ARM64)
#endif

void note_file(struct planner *planner, struct target_file *file)
{
	if (!file->uprobes.count && !file->carriers.count && !file->image)
		vec_push(planner->arena, &planner->plan->files, file);
}

static struct point bare_point(struct target_file *file, uint64_t address)
{
	return (struct point){ .kind = POINT_MARKER, .name = file->elf->path, .file = file, .address = address };
}

int64_t site_at_init(struct planner *planner, struct target_file *file, uint32_t roles)
{
	struct point point = bare_point(file, binary_init_address(file->elf));

	return point.address ? (int64_t)site_for(planner, &point, roles, 0) : -1;
}

/* Loaders call this empty function before and after each change to the set of libraries, for debuggers. */
void plan_loader_hook(struct planner *planner, struct target_file *file)
{
	symbol_list hooks = { 0 };

	if (!binary_is_loader(file->elf))
		return;
	binary_symbols_named(file->elf, "_dl_debug_state", planner->arena, &hooks);
	if (hooks.count) {
		struct point point = bare_point(file, hooks.items[0].address);

		site_for(planner, &point, PK_ROLE_HOLD, 0);
	}
}

bool is_marker_address(struct planner *planner, struct target_file *file, uint64_t address)
{
	if (!hashmap_get(&planner->marker_addresses, &file, sizeof(void *))) {
		*hashmap_slot(&planner->marker_addresses, &file, sizeof(void *)) = file;
		vec_each(marker, binary_markers(file->elf)) {
			const uint64_t key[] = { (uintptr_t)file, marker->address };

			*hashmap_slot(&planner->marker_addresses, key, sizeof(key)) = file;
		}
	}
	const uint64_t key[] = { (uintptr_t)file, address };

	return hashmap_get(&planner->marker_addresses, key, sizeof(key));
}

/* Every site of a function moves as one, since a kernel return probe traps at the entry too. */
static struct cheaper_entry entry_for(struct planner *planner, const struct point *point)
{
	struct cheaper_entry stay = { .address = point->entry };
	uint64_t registers = 0;
	bool has_kernel_return = false, has_marker = false;

	if (point->is_go)
		return (struct cheaper_entry){ .address = code_go_entry(point->file->elf, point->entry) };
	for (int is_return = 0; is_return <= 1; is_return++) {
		for (uint32_t next = first_site_at(planner, point, is_return); next;
		     next = planner->drafts.items[next - 1].next_here) {
			registers |= is_return ? 0 : planner->drafts.items[next - 1].registers;
			has_marker |= planner->drafts.items[next - 1].point.marker != NULL;
			has_kernel_return |= is_return && !plan_return(planner, point)->uses_instructions;
		}
	}
	struct cheaper_entry moved = code_cheaper_entry(point->file->elf, point->entry, registers);
	bool takes_stacks = slot_of_source(planner, VALUE_STACK) >= 0;

	if (moved.entry_is_loop_target && !point->is_return)
		log_warning("%s loops back to its first instruction, so each turn of that loop counts as a call",
			    point->name);
	/* A marker's instruction belongs to whoever traces the marker, with its semaphore. */
	if (planner->request->stays_at_entry || has_marker || moved.stack_growth > INT16_MAX ||
	    (has_kernel_return && moved.stack_growth) ||
	    (takes_stacks && (moved.frame_pointer_changed || planner->request->pin_folder)) ||
	    is_marker_address(planner, point->file, moved.address))
		return stay;
	if (moved.address != point->entry && !point->is_return)
		log_verbose("%s: probe moved from the entry to +%#" PRIx64 ", which the kernel emulates", point->name,
			    moved.address - point->entry);
	return moved;
}

static void set_frame_rule(struct pk_site *site, struct binary *elf, uint64_t address)
{
	struct frame_layout layout = code_frame_at(elf, address);

	if (layout.return_address.place == FRAME_IN_REGISTER)
		site->return_at = PK_FRAME_RULE_LINK_REGISTER;
	if (layout.return_address.place != FRAME_AT_SP || layout.return_address.offset < 0)
		return;
	site->return_at = layout.return_address.offset;
	if (layout.caller_frame_pointer.place == FRAME_AT_SP && layout.caller_frame_pointer.offset >= 0)
		site->saved_fp_at = layout.caller_frame_pointer.offset;
}

/* The kernel takes one semaphore for an instruction, so a function's probe there must name the marker's too. */
static uint64_t semaphore_at(const struct planner *planner, const struct point *point)
{
	for (uint32_t next = first_site_at(planner, point, false); next;
	     next = planner->drafts.items[next - 1].next_here) {
		const struct marker_site *marker = planner->drafts.items[next - 1].point.marker;

		if (marker && !binary_semaphore_page_is_shared(point->file->elf, marker))
			return marker->semaphore_offset;
	}
	return 0;
}

static int add_uprobe(struct planner *planner, const struct point *point, uint64_t address, struct uprobe uprobe)
{
	if (!binary_is_code(point->file->elf, address) || !binary_offset_of(point->file->elf, address, &uprobe.offset))
		return fail_input("%s is not in the code of %s", point->name, point->file->elf->path);
	note_file(planner, point->file);
	vec_push(planner->arena, &point->file->uprobes, uprobe);
	return 0;
}

static int place_return_instructions(struct planner *planner, uint32_t number, const struct return_plan *returns)
{
	struct point point = planner->drafts.items[number].point;

	planner->plan->sites.items[number].return_at =
		point.file->elf->machine == MACHINE_ARM64 ? PK_FRAME_RULE_LINK_REGISTER : 0;
	vec_each(instruction, &returns->instructions) {
		point.file = instruction->file;
		if (add_uprobe(planner, &point, instruction->address, (struct uprobe){ .site = number }))
			return -1;
	}
	return 0;
}

static int place_user_site(struct planner *planner, uint32_t number)
{
	const struct point *point = &planner->drafts.items[number].point;
	struct pk_site *site = &planner->plan->sites.items[number];
	struct binary *elf = point->file->elf;
	const struct return_plan *returns = point->is_return ? plan_return(planner, point) : NULL;
	struct cheaper_entry place = { .address = point->address };

	if (!RUNS_HERE(elf->machine))
		return fail_input("%s is for another kind of machine: it can be listed, but not traced here",
				  elf->path);
	if (point->is_return && !returns)
		return -1;
	if (returns && returns->uses_instructions)
		return place_return_instructions(planner, number, returns);
	if (point->kind == POINT_USER_FUNCTION && point->address == point->entry)
		place = entry_for(planner, point);
	site->address = place.address;
	site->sp_shift = (int16_t)(site->sp_shift + place.stack_growth);
	/* A kernel return probe fires once the return address has been popped. */
	if (returns && elf->machine != MACHINE_ARM64)
		site->sp_shift = (int16_t)-binary_word_size(elf);
	if (!returns && slot_of_source(planner, VALUE_STACK) >= 0)
		set_frame_rule(site, elf, place.address);
	return add_uprobe(planner, point, place.address,
			  (struct uprobe){ .semaphore_offset = semaphore_at(planner, point),
					   .site = number,
					   .is_return = point->is_return });
}

/* Spans that begin at a kernel return probe, or at a marker's nop, are not stepped. */
static void check_single_step(struct planner *planner, uint32_t number)
{
	const struct point point = planner->drafts.items[number].point;
	const struct pk_site *site = &planner->plan->sites.items[number];

	if (!(site->roles & PK_ROLE_SPAN_START) || point.kind != POINT_USER_FUNCTION || !point.file ||
	    !planner->request->spans)
		return;
	if (point.is_return
		    ? plan_return(planner, &point)->uses_instructions
		    : code_is_single_stepped(point.file->elf, site->address) && !exclude_single_step(planner, number))
		vec_push(planner->arena, &planner->stepped_spans, point.name);
}

static void warn_of_single_steps(struct planner *planner)
{
	string_list *names = &planner->stepped_spans;

	vec_each(name, names)
		log_verbose("%s: its durations include a single step", *name);
	if (names->count)
		log_warning(
			"durations of %s%s include the kernel's single step of the probed instruction, which can take "
			"over 10 us",
			names->items[0],
			names->count > 1
				? arena_printf(planner->arena, " and %zu more (-v lists them)", names->count - 1)
				: "");
	names->count = 0;
}

static void place_kernel_site(struct planner *planner, uint32_t number)
{
	const struct point *point = &planner->drafts.items[number].point;
	struct plan *plan = planner->plan;
	uint32_t entry = first_site_at(planner, point, false), exit = first_site_at(planner, point, true);

	if (number + 1 != (entry && (!exit || entry < exit) ? entry : exit))
		return;
	struct kernel_target *target =
		vec_push(planner->arena, &plan->kernel_targets, (struct kernel_target){ .function = point->function });

	for (; entry; entry = planner->drafts.items[entry - 1].next_here)
		vec_push(planner->arena, &target->sites, entry - 1);
	for (; exit; exit = planner->drafts.items[exit - 1].next_here)
		vec_push(planner->arena, &target->sites, exit - 1);
}

int place_sites(struct planner *planner)
{
	size_t planned_count = planner->drafts.count;

	for (uint32_t number = (uint32_t)planner->placed_count; number < planned_count; number++) {
		const struct point point = planner->drafts.items[number].point;

		if (!point.marker)
			continue;
		if (point.marker->semaphore_offset && binary_semaphore_page_is_shared(point.file->elf, point.marker))
			add_carrier(planner, number, point.marker);
		if (raise_companion(planner, number, point.marker))
			return -1;
	}
	pair_returns_with_calls(planner);
	while (planner->placed_count < planner->drafts.count) {
		uint32_t number = (uint32_t)planner->placed_count++;
		const struct point *point = &planner->drafts.items[number].point;

		if (point->function)
			place_kernel_site(planner, number);
		else if (point->file && place_user_site(planner, number))
			return -1;
		check_single_step(planner, number);
	}
	warn_of_single_steps(planner);
	return 0;
}
