#include "planner/watchpoints.h"

#include <inttypes.h>
#include <string.h>

#include "arch/arch.h"
#include "base/error.h"
#include "probe/hook.h"
#include "probe/watchpoint.h"
#include "value/evaluate.h"

static uint64_t size_of(const struct access *access)
{
	return access->type->kind == TYPE_POINTER ? access->fetch.pointer_size : access->type->size;
}

static int check_word(const struct evaluation *evaluation, const struct access *access)
{
	const char *cast_hint = "name one field or element, or watch its first bytes with a cast such as :u8";
	uint64_t size = size_of(access);

	if (access->unavailable)
		return fail_input("cannot watch %s: %s", access->text, access->unavailable);
	if (!access->is_in_memory || (access->fetch.flags & PK_FETCH_TEXT))
		return fail_input_hint("watch the variable, and compute with `value` in --print or --by",
				       "%s has no address to watch", access->text);
	/* Nothing would tell us when the other variable changes. */
	if (evaluation->steps.list.count)
		return fail_input_hint("use a number in its place", "the address of %s depends on another variable",
				       access->text);
	if (access->bit_size)
		return fail_input_hint("watch the word that holds it, with a cast on its struct such as :u32",
				       "%s is a bit field, and a debug register watches whole bytes", access->text);
	if (size && (size > sizeof(uint64_t) || (size & (size - 1))))
		return fail_input_hint(cast_hint, "%s has %" PRIu64 " bytes, and a debug register watches 1, 2, 4 or 8",
				       access->text, size);
	if (!access_is_scalar(access) && access->type->kind != TYPE_FLOAT)
		return fail_input_hint(cast_hint, "%s is not known to be a number", access->text);
	return 0;
}

static bool starts_at_thread_local(const struct pk_fetch *fetch)
{
	return fetch->relative_to != PK_BASE_NONE && fetch->relative_to != PK_BASE_IMAGE;
}

/* The fetch of the address that is reached after that many pointers. */
static struct pk_fetch address_after(struct pk_fetch fetch, uint8_t loads)
{
	memset(fetch.hops + loads, 0, sizeof(*fetch.hops) * (PK_MAX_LOADS - loads));
	fetch.loads = loads;
	fetch.last_load_size = fetch.pointer_size;
	if (fetch.pointer_size == sizeof(uint32_t))
		fetch.flags |= PK_FETCH_32_BIT;
	return fetch;
}

static bool is_same_address(const struct pk_fetch *one, const struct pk_fetch *other)
{
	return one->relative_to == other->relative_to && one->image == other->image && one->offset == other->offset &&
	       one->got_address == other->got_address && one->loads == other->loads &&
	       memcmp(one->hops, other->hops, sizeof(one->hops)) == 0;
}

static bool was_named(const struct finder *finder, uint32_t cell)
{
	for (const struct watched_word *word = finder->watched_words; word; word = word->next)
		if (word->cell == cell)
			return true;
	return false;
}

/*
 * Gives the cell's number, or -1. The pointers on the way to two fields are shared. A cell that is named is not, as
 * BPF looks for a move only at a store to a cell with no site.
 */
static int add_cell(struct finder *finder, struct plan *plan, const struct access *access, uint8_t loads)
{
	struct pk_settings *settings = &plan->settings;
	struct pk_fetch address = address_after(access->fetch, loads);
	bool is_pointer = loads < access->fetch.loads;

	for (uint32_t i = 0; is_pointer && i < settings->cell_count; i++)
		if (!was_named(finder, i) &&
		    is_same_address(&plan->fetches.items[settings->cells[i].address_fetch], &address))
			return (int)i;
	if (settings->cell_count == PK_MAX_CELLS)
		return fail_input_hint("each variable takes one, and so does each pointer on the way to it",
				       "cannot watch %s too: a thread has only %d debug registers", access->text,
				       PK_MAX_CELLS);
	plan->cell_names[settings->cell_count] = access->text;
	settings->cells[settings->cell_count] = (struct pk_cell){
		.address_fetch = (uint32_t)plan->fetches.count,
		.size = is_pointer ? address.pointer_size : (uint8_t)size_of(access),
		.is_thread_local = !loads && starts_at_thread_local(&address),
		.is_behind_pointer = loads > 0,
	};
	vec_push(finder->arena, &plan->fetches, address);
	return (int)settings->cell_count++;
}

static struct target_file *file_of(const struct plan *plan, const struct pk_fetch *fetch)
{
	vec_each(file, &plan->files)
		if ((fetch->flags & PK_FETCH_IN_IMAGE) && (*file)->image == fetch->image)
			return (*file)->target;
	return NULL;
}

static int add_word(struct finder *finder, struct sites *sites, const struct value_spec *variable)
{
	struct evaluation evaluation = evaluation_begin(&(struct value_scope){ .finder = finder, .sites = sites });
	struct access access;
	int cell = 0;

	if (evaluate_whole(&evaluation, variable, &access))
		return -1;
	if (access_unwrap(&access, finder->arena) || check_word(&evaluation, &access))
		return evaluation_blame(&evaluation, variable);
	for (uint8_t loads = 0; loads <= access.fetch.loads; loads++) {
		cell = add_cell(finder, sites->plan, &access, loads);
		if (cell < 0)
			return -1;
	}
	struct watched_word word = { .text = variable->text,
				     .type = access.type,
				     .file = file_of(sites->plan, &access.fetch),
				     .cell = (uint32_t)cell,
				     .is_for_each_thread = starts_at_thread_local(&access.fetch),
				     .next = finder->watched_words };

	finder->watched_words = arena_copy(finder->arena, &word, sizeof(word));
	return 0;
}

/* A cell that can move keeps its inherited register at the old address, and so needs a second one. */
static void choose_inherited_cells(struct pk_settings *settings)
{
	uint32_t spare = PK_MAX_CELLS - settings->cell_count;

	for (uint32_t i = 0; i < settings->cell_count; i++) {
		struct pk_cell *cell = &settings->cells[i];
		bool can_move = cell->is_thread_local || cell->is_behind_pointer;

		cell->is_inherited = !can_move || spare;
		if (can_move && spare)
			spare--;
	}
}

static void add_holds(struct finder *finder, struct sites *sites)
{
	struct plan *plan = sites->plan;
	bool has_thread_local = false;

	for (const struct watched_word *word = finder->watched_words; word; word = word->next) {
		has_thread_local |= word->is_for_each_thread;
		if (word->file) {
			hook_init(sites, word->file, PK_ROLE_HOLD);
			plan->has_watchpoint_in_library |= word->file->is_library;
		}
	}
	vec_each(file, &finder->targets.in_scope)
		if (has_thread_local && plan->thread_start_site == NO_SITE)
			plan->thread_start_site = hook_thread_start(sites, *file);
}

int plan_watchpoints(struct finder *finder, struct sites *sites, const use_list *uses)
{
	vec_each(use, uses) {
		const struct value_spec *variable = use->probe.variable;

		if (!variable || watched_word_named(finder, variable->text))
			continue;
		if (!arch_native()->traps_after_store)
			return fail_system_hint("sample the variable instead, with stateprof --watch",
						"watchpoints need x86, whose debug registers trap after a store");
		if (!request_names_processes(finder->request))
			return fail_input_hint("say whose stores to watch with -p PID, -t TID or -- COMMAND",
					       "%s names no process", use->probe.text);
		if (add_word(finder, sites, variable))
			return -1;
	}
	choose_inherited_cells(&sites->plan->settings);
	add_holds(finder, sites);
	return 0;
}
