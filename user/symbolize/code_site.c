#include "symbolize/code_site.h"

#include <sys/param.h>

#include "arch/unwinding.h"
#include "base/text.h"
#include "binary/code/decode.h"
#include "binary/code/ranges.h"
#include "binary/elf/demangle.h"
#include "binary/elf/dynamic.h"
#include "binary/elf/symbols.h"

#define MAX_UNSIZED_FUNCTION 4096
#define LOADER_ENTRY_SIZE 64 /* _start and _dl_start_user in ld.so */

/*
 * A debug file keeps the addresses of the segments, but not their offsets. A linker puts each at the first offset that
 * is free and agrees with its address; those up to the code take as much room in the file as in memory.
 */
static bool address_from_debug_file(const struct binary *file, uint64_t offset, uint64_t *address)
{
	uint64_t start = 0;

	vec_each(segment, &file->segments) {
		if (segment->p_type != PT_LOAD)
			continue;
		if (segment->p_flags & PF_W || !segment->p_align)
			return false;
		start += (segment->p_vaddr - start) % segment->p_align;
		if (offset >= start && offset - start < segment->p_memsz) {
			*address = segment->p_vaddr + (offset - start);
			return segment->p_flags & PF_X;
		}
		start += segment->p_memsz;
	}
	return false;
}

bool code_site_address(const struct binary *file, uint64_t offset, uint64_t *address)
{
	GElf_Shdr text;

	if (binary_section_named(file, ".text", &text) && text.sh_type == SHT_NOBITS)
		return address_from_debug_file(file, offset, address);
	return binary_address_of(file, offset, address);
}

/* Where programs start, and Go's goroutines and threads. */
static bool has_no_caller(const char *function)
{
	static const char *const names[] = {
		"_start",	  "runtime.goexit",	"runtime.goexit.abi0", "runtime.mstart", "runtime.mstart.abi0",
		"runtime.rt0_go", "runtime.rt0_go.abi0"
	};

	for (size_t i = 0; i < COUNT_OF(names); i++)
		if (text_equals(function, names[i]))
			return true;
	return false;
}

/* Assembly with no .size ends at the first jump or return that no branch leads past, or at padding after a call. */
static bool runs_on_to(struct binary *file, uint64_t start, uint64_t address)
{
	struct arch_unwinding unwinding = arch_unwinding(file->arch);
	struct stack_step step = { .address = start };
	uint64_t furthest = start;
	bool has_ended = false;

	if (!unwinding.open_decoder || address - start > MAX_UNSIZED_FUNCTION)
		return false;
	struct step_decoder *decoder = unwinding.open_decoder(&file->code);

	while (!has_ended && step.address + step.size <= address) {
		uint8_t last_flow = step.flow;

		unwinding.decode(decoder, step.address + step.size, &step);
		has_ended = step.address > furthest &&
			    (last_flow >= FLOW_JUMP || (last_flow == FLOW_CALL && step.is_padding));
		if (step.flow == FLOW_BRANCH)
			furthest = MAX(furthest, step.target);
	}
	unwinding.close_decoder(decoder);
	return !has_ended;
}

/* Such a symbol often has no type either, as with musl's _start. */
static const struct symbol *unsized_function_at(struct binary *file, uint64_t address)
{
	const symbol_list *symbols = binary_symbols(file);
	size_t count = vec_count_up_to(symbols, address, address);
	const struct symbol *last = count ? &symbols->items[count - 1] : NULL;
	struct code_range range;

	if (!last || last->size || last->kind == SYMBOL_THREAD_LOCAL || !binary_is_code(file, last->address) ||
	    (code_range_at(file, address, &range) && range.start > last->address))
		return NULL;
	return runs_on_to(file, last->address, address) ? last : NULL;
}

void code_site_find_function(struct binary *file, uint64_t address, struct arena *arena, struct code_site *site)
{
	const struct symbol *symbol = binary_function_at(file, address) ?: unsized_function_at(file, address);

	if (!symbol)
		return;
	site->function = demangle(symbol->name, DEMANGLE_NAME, arena);
	site->function_offset = address - symbol->address;
	site->is_entry = address == symbol->address && symbol->kind != SYMBOL_OBJECT;
	site->is_outermost = has_no_caller(symbol->name);
}

void code_site_find_rule(struct binary *file, struct unwind_tables *tables, uint64_t address, struct arena *arena,
			 struct code_site *site)
{
	site->rule = unwind_rule_at(tables, file, address, arena);
	if (site->rule)
		return;
	/* lld and mold write no rules for their PLT, and glibc has none for the loader's entry point. */
	site->is_entry |= code_in_plt(file, address) || code_is_about_to_return(file, address);
	site->is_outermost |= binary_is_loader(file) && address - file->header.e_entry < LOADER_ENTRY_SIZE;
}
