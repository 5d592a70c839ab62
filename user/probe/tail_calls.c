/*
 * A tail call through the PLT or the GOT goes to whatever the loader binds its symbol to. Rather than repeat the
 * loader's choice, this takes every definition that the process has, and every implementation of an IFUNC. A return too
 * many costs only time, as BPF tells a function's own calls from others.
 */
#include "probe/tail_calls.h"

#include <stdlib.h>

#include "binary/elf/dynamic.h"
#include "binary/elf/ifunc.h"

#define MAX_CALLEES 256

typedef VEC(struct relocation) relocation_list;

struct callee {
	struct target_file *file;
	uint64_t entry;
	const char *name; /* NULL if only its address is known */
};

struct walk {
	struct relocation_cache *cache;
	struct finder *finder;
	struct return_instructions *found;
	VEC(struct callee) callees;
	struct arena scratch;
};

static int compare_relocations(const void *left, const void *right)
{
	uint64_t a = ((const struct relocation *)left)->address, b = ((const struct relocation *)right)->address;

	return (a > b) - (a < b);
}

static const struct relocation *relocation_at(struct walk *walk, struct binary *elf, uint64_t slot)
{
	void **known = hashmap_slot(&walk->cache->by_file, &elf, sizeof(void *));
	relocation_list *sorted = *known;
	struct relocation relocation = { .address = slot };

	if (!sorted) {
		struct relocation next;

		sorted = *known = arena_new(walk->finder->arena, relocation_list);
		for (size_t cursor = 0; binary_next_relocation(elf, &cursor, &next);)
			vec_push(walk->finder->arena, sorted, next);
		if (sorted->count)
			qsort(sorted->items, sorted->count, sizeof(next), compare_relocations);
	}
	return sorted->count
		       ? bsearch(&relocation, sorted->items, sorted->count, sizeof(relocation), compare_relocations)
		       : NULL;
}

static bool section_holds(const struct binary *elf, const char *name, uint64_t address)
{
	GElf_Shdr header;

	return binary_section_named(elf, name, &header) && address - header.sh_addr < header.sh_size;
}

/* Any other pointer is a variable, such as a hook, which the program may point anywhere. */
static bool only_loader_writes(const struct binary *elf, uint64_t slot)
{
	const GElf_Phdr *relro = binary_segment_of_type(elf, PT_GNU_RELRO);

	return (relro && slot - relro->p_vaddr < relro->p_memsz) || section_holds(elf, ".got.plt", slot) ||
	       section_holds(elf, ".got", slot);
}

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
 * Only a process's own files say what a name is bound to. And a probe for all processes, on a return of libc's, would
 * slow the whole machine.
 */
static bool add_definitions(struct walk *walk, const struct target_file *caller, const char *name)
{
	const file_list *files;
	bool is_defined = false;

	if (!request_probes_per_process(walk->finder->request) || targets_in_scope(&walk->finder->targets, &files) ||
	    !caller->is_in_scope)
		return false;
	vec_each(file, files) {
		symbol_list symbols = { 0 };

		binary_symbols_named((*file)->elf, name, &walk->scratch, &symbols);
		vec_each(symbol, &symbols) {
			if (symbol->is_local || (*file)->elf->machine != caller->elf->machine)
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
	struct binary *elf = file->elf;
	GElf_Sym symbol;

	if (!only_loader_writes(elf, slot))
		return false;
	const struct relocation *relocation = relocation_at(walk, elf, slot);
	uint64_t target = relocation ? relocation->addend : 0;

	if (relocation && relocation->symbol_index) {
		const char *name = raw_symbol_at(binary_dynamic_symbols(elf), relocation->symbol_index, &symbol);

		return name && add_definitions(walk, file, name);
	}
	if ((!relocation && !binary_read(elf, slot, &target, binary_word_size(elf))) || !binary_is_code(elf, target))
		return false;
	const struct symbol *function = binary_function_at(elf, target);
	const char *name = function ? function->name : NULL;

	if (relocation && relocation->type == (elf->machine == MACHINE_ARM64  ? R_AARCH64_IRELATIVE
					       : elf->machine == MACHINE_I386 ? R_386_IRELATIVE
									      : R_X86_64_IRELATIVE))
		return add_implementations(walk, file,
					   &(struct symbol){ .name = name ?: "an IFUNC", .address = target });
	add_callee(walk, file, target, name);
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

const char *collect_returns(struct relocation_cache *cache, struct finder *finder, struct target_file *file,
			    const struct exits *exits, struct return_instructions *found)
{
	struct walk walk = { cache, finder, found, .scratch = { 0 } };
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
