#include "symbolize/unwind_rule.h"

#include <dwarf.h>
#include <stdlib.h>
#include <string.h>

#include "arch/registers.h"
#include "binary/elf/debug_file.h"

/* Compilers write ten at most. */
#define MAX_EXPRESSION_OPS 64
/* From the stack pointer, as a signal handler returns. */
#define I386_SIGNAL_CONTEXT 4
#define I386_REALTIME_SIGNAL_CONTEXT 160

static struct unwind_expression copy_expression(const Dwarf_Op *ops, size_t count, struct arena *arena)
{
	return (struct unwind_expression){ arena_copy(arena, ops, count * sizeof(*ops)), count };
}

static struct saved_register describe_saved(unsigned number, const Dwarf_Op *ops, size_t count, struct arena *arena)
{
	if (count == 2 && ops[0].atom == DW_OP_call_frame_cfa && ops[1].atom == DW_OP_plus_uconst &&
	    (int64_t)ops[1].number == (int32_t)ops[1].number)
		return (struct saved_register){ .number = number, .offset = (int32_t)ops[1].number };
	return (struct saved_register){ .number = number, .expression = copy_expression(ops, count, arena) };
}

static bool is_cfa_itself(const Dwarf_Op *ops, size_t count)
{
	return count == 2 && ops[0].atom == DW_OP_call_frame_cfa && ops[1].atom == DW_OP_stack_value;
}

static const struct unwind_rule *compile(Dwarf_Frame *frame, enum machine machine, struct arena *arena)
{
	struct saved_register saved[UNWIND_REGISTERS];
	struct unwind_rule head = { 0 };
	Dwarf_Op room[3], *ops;
	size_t count;
	int return_register = dwarf_frame_info(frame, NULL, NULL, &head.is_signal_frame);

	if (return_register < 0 || return_register >= UNWIND_REGISTERS || dwarf_frame_cfa(frame, &ops, &count) ||
	    !count || count > MAX_EXPRESSION_OPS)
		return NULL;
	head.cfa = copy_expression(ops, count, arena);
	head.return_register = (uint8_t)return_register;
	for (unsigned number = 0; number < UNWIND_REGISTERS; number++) {
		uint8_t word = register_from_dwarf(machine, number);
		if (word == NO_REGISTER)
			break;
		if (dwarf_frame_register(frame, (int)number, room, &ops, &count) || count > MAX_EXPRESSION_OPS)
			return NULL;
		/* libdw also calls a register undefined that is merely not mentioned, so only this one is believed. */
		if (number == head.return_register && !count && ops)
			head.is_outermost = true;
		/* The unwinder assumes as much of the stack pointer, and every x86 rule would repeat it. */
		if (machine != MACHINE_ARM64 && word == X86_SP && is_cfa_itself(ops, count))
			continue;
		if (count)
			saved[head.saved_count++] = describe_saved(number, ops, count, arena);
	}
	struct unwind_rule *rule = arena_array(arena, 1, sizeof(head) + head.saved_count * sizeof(*saved));
	*rule = head;
	memcpy(rule->saved, saved, head.saved_count * sizeof(*saved));
	return rule;
}

static const struct unwind_rule *rule_from(Dwarf_CFI *table, enum machine machine, uint64_t address,
					   struct arena *arena)
{
	Dwarf_Frame *frame;

	if (!table || dwarf_cfi_addrframe(table, address, &frame))
		return NULL;
	const struct unwind_rule *rule = compile(frame, machine, arena);
	free(frame);
	return rule;
}

static bool has_debug_frame(const struct binary *file)
{
	GElf_Shdr header;

	return file && (binary_section_named(file, ".debug_frame", &header) ||
			binary_section_named(file, ".zdebug_frame", &header));
}

/* libdw inflates every debug section of a file that it opens, so that waits until .eh_frame has failed. */
static Dwarf_CFI *debug_frame_of(struct unwind_tables *tables, struct binary *file)
{
	if (!tables->dwarf_was_sought) {
		tables->dwarf_was_sought = true;
		if (has_debug_frame(file))
			tables->dwarf = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
		else if (has_debug_frame(binary_debug_file(file)))
			tables->dwarf = dwarf_begin_elf(binary_debug_file(file)->elf, DWARF_C_READ, NULL);
	}
	return tables->dwarf ? dwarf_getcfi(tables->dwarf) : NULL;
}

/* Where a signal's struct sigcontext is from the stack pointer, if the address is in a trampoline, or just before. */
static bool find_i386_signal_context(const struct binary *file, uint64_t address, int32_t *offset)
{
	/* pop %eax; mov $SYS_sigreturn, %eax; int $0x80. And the same for rt_sigreturn, which pops nothing. */
	static const uint8_t plain[] = { 0x58, 0xb8, 0x77, 0, 0, 0, 0xcd, 0x80 };
	static const uint8_t realtime[] = { 0xb8, 0xad, 0, 0, 0, 0xcd, 0x80 };
	uint8_t code[sizeof(plain)];

	for (int done = -1; done <= (int)sizeof(code); done++) {
		if (!binary_read(file, address - done, code, sizeof(code)))
			continue;
		if (memcmp(code, plain, sizeof(plain)) == 0) {
			*offset = done > 0 ? 0 : I386_SIGNAL_CONTEXT;
			return true;
		}
		if (memcmp(code, realtime, sizeof(realtime)) == 0) {
			*offset = I386_REALTIME_SIGNAL_CONTEXT;
			return true;
		}
	}
	return false;
}

/* The 32-bit vDSO of newer kernels has no rules for its signal trampolines. */
static const struct unwind_rule *i386_signal_rule(const struct binary *file, uint64_t address, struct arena *arena)
{
	/* In struct sigcontext, by DWARF number: eax, ecx, edx, ebx, esp, ebp, esi, edi, eip. */
	static const int32_t slots[] = { 44, 40, 36, 32, 28, 24, 20, 16, 56 };
	static const Dwarf_Op stack_pointer = { .atom = DW_OP_breg4 };
	int32_t context;

	if (file->machine != MACHINE_I386 || !find_i386_signal_context(file, address, &context))
		return NULL;
	struct unwind_rule *rule = arena_array(arena, 1, sizeof(*rule) + COUNT_OF(slots) * sizeof(*rule->saved));
	*rule = (struct unwind_rule){ .cfa = { &stack_pointer, 1 },
				      .return_register = COUNT_OF(slots) - 1,
				      .is_signal_frame = true,
				      .saved_count = COUNT_OF(slots) };
	for (uint32_t number = 0; number < COUNT_OF(slots); number++)
		rule->saved[number] = (struct saved_register){ .number = number, .offset = context + slots[number] };
	return rule;
}

const struct unwind_rule *unwind_rule_at(struct unwind_tables *tables, struct binary *file, uint64_t address,
					 struct arena *arena)
{
	if (!tables->eh_frame_was_sought) {
		tables->eh_frame_was_sought = true;
		tables->eh_frame = dwarf_getcfi_elf(file->elf);
	}
	const struct unwind_rule *rule = rule_from(tables->eh_frame, file->machine, address, arena);
	if (!rule)
		rule = i386_signal_rule(file, address, arena);
	return rule ? rule : rule_from(debug_frame_of(tables, file), file->machine, address, arena);
}

bool unwind_rule_lacks_frame_pointer(const struct unwind_rule *rule)
{
	const Dwarf_Op *cfa = rule->cfa.ops;

	return !rule->is_outermost && cfa->atom == DW_OP_bregx &&
	       (register_from_dwarf(MACHINE_X86_64, cfa->number) == X86_SP ||
		register_from_dwarf(MACHINE_I386, cfa->number) == X86_SP);
}

void unwind_tables_free(struct unwind_tables *tables)
{
	if (tables->eh_frame)
		dwarf_cfi_end(tables->eh_frame);
	dwarf_end(tables->dwarf);
	*tables = (struct unwind_tables){ 0 };
}
