/*
 * A tail call through the PLT or the GOT goes to whatever the loader binds its symbol to. Rather than repeat the
 * loader's choice, this takes every definition that the process has, and every implementation of an IFUNC. A return too
 * many costs only time, as BPF tells a function's own calls from others.
 */
#include "probe/tail_calls.h"

#include <stdlib.h>

#include "binary/code/ifunc.h"
#include "binary/elf/got.h"

#define MAX_CALLEES 256

struct callee {
	struct target_file *file;
	uint64_t entry;
	const char *name; /* NULL if only its address is known */
};

struct walk {
	struct finder *finder;
	struct return_instructions *found;
	VEC(struct callee) callees;
	struct arena scratch;
	bool starts_in_library;
};

static void add_callee(struct walk *walk, struct target_file *file, uint64_t entry, const char *name)
{
	vec_each(known, &walk->callees)
		if (known->file == file && known->entry == entry)
			return;
	vec_push(&walk->scratch, &walk->callees, (struct callee){ file, entry, name });
}

static bool add_implementations(struct walk *walk, struct target_file *file, const struct symbol *ifunc)
{
	address_list entries = { 0 };

	if (binary_ifunc_candidates(file->elf, ifunc, &walk->scratch, &entries))
		return false;
	vec_each(entry, &entries)
		add_callee(walk, file, *entry, ifunc->name);
	return true;
}

/*
 * A library's probes reach a new process a moment after it has started, and an executable's at once. So a function of
 * the executable would lose the returns of a child's first calls.
 */
static bool may_have_children(const struct request *request, const file_list *files)
{
	static const char *const ways[] = { "fork",    "vfork",	 "_Fork", "clone",	 "daemon",
					    "forkpty", "system", "popen", "posix_spawn", "posix_spawnp" };

	vec_each(file, files)
		for (size_t i = 0; i < COUNT_OF(ways) && !request->no_follow && !request->tids.count; i++)
			if (binary_imports((*file)->elf, ways[i]))
				return true;
	return false;
}

/*
 * Only a process's own files say what a name is bound to. And a probe for all processes, on a return of libc's, would
 * slow the whole machine.
 */
static bool add_definitions(struct walk *walk, const struct target_file *caller, const char *name)
{
	const file_list *files;
	bool is_defined = false;

	if (!request_probes_per_process(walk->finder->request) || targets_in_scope(&walk->finder->targets, &files) ||
	    !caller->is_in_scope || (!walk->starts_in_library && may_have_children(walk->finder->request, files)))
		return false;
	vec_each(file, files) {
		symbol_list symbols = { 0 };

		binary_symbols_named((*file)->elf, name, &walk->scratch, &symbols);
		vec_each(symbol, &symbols) {
			if (symbol->is_local || (*file)->elf->arch != caller->elf->arch)
				continue;
			if (symbol->kind == SYMBOL_FUNCTION)
				add_callee(walk, *file, symbol->address, name);
			else if (symbol->kind != SYMBOL_IFUNC || !add_implementations(walk, *file, symbol))
				return false;
			is_defined = true;
		}
	}
	return is_defined;
}

static bool follow_slot(struct walk *walk, struct target_file *file, uint64_t slot)
{
	if (!got_only_loader_writes(file->elf, slot))
		return false;
	struct slot_content content = got_slot_content(file->elf, slot);

	if (content.kind == SLOT_SYMBOL)
		return add_definitions(walk, file, content.symbol);
	if (content.kind == SLOT_UNKNOWN || !binary_is_code(file->elf, content.address))
		return false;
	const struct symbol *function = binary_function_at(file->elf, content.address);
	const char *name = function ? function->name : NULL;

	if (content.kind == SLOT_IFUNC)
		return add_implementations(walk, file,
					   &(struct symbol){ .name = name ?: "an IFUNC", .address = content.address });
	add_callee(walk, file, content.address, name);
	return true;
}

static bool add_exits(struct walk *walk, struct target_file *file, const struct exits *exits)
{
	if (!exits->lacks_only_slots)
		return false;
	vec_each(address, &exits->returns)
		vec_push(walk->finder->arena, &walk->found->list, (struct return_instruction){ file, *address });
	vec_each(slot, &exits->slots)
		if (!follow_slot(walk, file, *slot))
			return false;
	return walk->callees.count <= MAX_CALLEES;
}

static int compare_instructions(const void *left, const void *right)
{
	const struct return_instruction *a = left, *b = right;

	if (a->file != b->file)
		return a->file->elf->fd - b->file->elf->fd;
	return (a->address > b->address) - (a->address < b->address);
}

/* Callees may share a tail, and a second probe there would see each return twice. */
static void drop_repeats(struct return_instructions *found)
{
	struct return_instruction *all = found->list.items;
	size_t kept = 0;

	if (found->list.count)
		qsort(all, found->list.count, sizeof(*all), compare_instructions);
	vec_each(instruction, &found->list)
		if (!kept || compare_instructions(&all[kept - 1], instruction))
			all[kept++] = *instruction;
	found->list.count = kept;
}

const char *collect_returns(struct finder *finder, struct target_file *file, const struct exits *exits,
			    struct return_instructions *found)
{
	struct walk walk = { finder, found, .starts_in_library = file->is_library };
	const char *obstacle = add_exits(&walk, file, exits) ? NULL : exits->reason;

	for (size_t i = 0; !obstacle && i < walk.callees.count; i++) {
		const struct callee callee = walk.callees.items[i];
		struct exits more;

		code_find_exits(callee.file->elf, callee.entry, &walk.scratch, &more);
		if (!add_exits(&walk, callee.file, &more))
			obstacle = arena_printf(finder->arena, "it ends in a tail call to %s, and %s",
						callee.name ?: "another function",
						more.reason ?: "that has too many of its own");
		found->leave_file |= callee.file != file;
	}
	found->are_shared = exits->has_shared_returns || walk.callees.count;
	if (exits->has_shared_returns) {
		const struct symbol *first = binary_function_at(file->elf, exits->first_callee);

		found->callee = first ? first->name : NULL;
	} else if (walk.callees.count) {
		found->callee = walk.callees.items[0].name;
	}
	drop_repeats(found);
	arena_free(&walk.scratch);
	return obstacle;
}
