#include "symbolize/unwind_rule.h"

#include <dwarf.h>
#include <stdlib.h>
#include <string.h>

#include "arch/unwinding.h"
#include "binary/elf/debug_file.h"
#include "binary/unwind/cfi_rows.h"
#include "binary/unwind/table.h"

/* Compilers write ten at most. */
#define MAX_EXPRESSION_OPS 64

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

static const struct unwind_rule *compile(Dwarf_Frame *frame, const struct arch *arch, struct arena *arena)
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
	head.is_found_from_sp = ops->atom == DW_OP_bregx && ops->number == arch->dwarf.sp;
	for (unsigned number = 0; number < UNWIND_REGISTERS && number < arch->dwarf.count; number++) {
		if (dwarf_frame_register(frame, (int)number, room, &ops, &count) || count > MAX_EXPRESSION_OPS)
			return NULL;
		/* libdw also calls a register undefined that is merely not mentioned, so only this one is believed. */
		if (number == head.return_register && !count && ops)
			head.is_outermost = true;
		/* The unwinder assumes as much of the stack pointer, and every x86 rule would repeat it. */
		if (!arch->has_link_register && number == arch->dwarf.sp && is_cfa_itself(ops, count))
			continue;
		/* With a link register, compilers find even a linked frame from the stack pointer. */
		if (arch->has_link_register && number == arch->dwarf.fp && count)
			head.is_found_from_sp = false;
		if (count)
			saved[head.saved_count++] = describe_saved(number, ops, count, arena);
	}
	struct unwind_rule *rule = arena_array(arena, 1, sizeof(head) + head.saved_count * sizeof(*saved));
	*rule = head;
	memcpy(rule->saved, saved, head.saved_count * sizeof(*saved));
	return rule;
}

static const struct unwind_rule *rule_from(Dwarf_CFI *table, const struct arch *arch, uint64_t address,
					   struct arena *arena)
{
	Dwarf_Frame *frame;

	if (!table || dwarf_cfi_addrframe(table, address, &frame))
		return NULL;
	const struct unwind_rule *rule = compile(frame, arch, arena);
	free(frame);
	return rule;
}

/* libdw inflates every debug section of a file that it opens, so that waits until .eh_frame has failed. */
static Dwarf_CFI *debug_frame_of(struct unwind_tables *tables, struct binary *file)
{
	if (!tables->dwarf_was_sought) {
		tables->dwarf_was_sought = true;
		if (cfi_has_debug_frame(file))
			tables->dwarf = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
		else if (cfi_has_debug_frame(binary_debug_file(file)))
			tables->dwarf = dwarf_begin_elf(binary_debug_file(file)->elf, DWARF_C_READ, NULL);
	}
	return tables->dwarf ? dwarf_getcfi(tables->dwarf) : NULL;
}

/* For a signal trampoline that has no call frame information: the registers are in the kernel's struct sigcontext. */
static const struct unwind_rule *signal_rule(const struct binary *file, uint64_t address, struct arena *arena)
{
	const struct arch *arch = file->arch;
	const struct signal_trampolines *trampolines = arch_unwinding(arch).signal_trampolines;
	const Dwarf_Op stack_pointer = { .atom = DW_OP_breg0 + arch->dwarf.sp };
	int32_t context;

	if (!trampolines || !trampolines->find_context(&file->code, address, &context))
		return NULL;
	unsigned count = trampolines->count;
	struct unwind_rule *rule = arena_array(arena, 1, sizeof(*rule) + count * sizeof(*rule->saved));
	*rule = (struct unwind_rule){ .cfa = copy_expression(&stack_pointer, 1, arena),
				      .return_register = trampolines->pc,
				      .is_signal_frame = true,
				      .saved_count = count };
	for (uint32_t number = 0; number < count; number++)
		rule->saved[number] =
			(struct saved_register){ .number = number,
						 .offset = context + trampolines->register_offsets[number] };
	return rule;
}

static void add_saved(struct unwind_rule *rule, unsigned number, struct pk_saved saved, struct arena *arena)
{
	/* An expression that leaves no value. */
	static const Dwarf_Op lost = { .atom = DW_OP_nop };

	if (saved.place == PK_SAVED_AT_CFA)
		rule->saved[rule->saved_count++] = (struct saved_register){ number, .offset = saved.offset };
	else if (saved.place != PK_SAVED_UNCHANGED && saved.place != PK_SAVED_IN_REGISTER)
		rule->saved[rule->saved_count++] =
			(struct saved_register){ number, .expression = copy_expression(&lost, 1, arena) };
}

/* From the table that BPF would use. A rule with no CFA ends the walk, as where Go has left the stack that was copied.
 */
static const struct unwind_rule *rule_from_rows(struct unwind_tables *tables, struct binary *file, uint64_t address,
						struct arena *arena)
{
	const struct arch *arch = file->arch;

	if (!tables->rows_were_read)
		unwind_table_read(file, &tables->rows);
	tables->rows_were_read = true;
	const struct pk_unwind_rule *row = unwind_rows_find(&tables->rows, address);

	if (!row || row->kind == PK_RULE_FRAME_POINTER)
		return NULL;
	struct unwind_rule *rule =
		arena_array(arena, 1, sizeof(*rule) + (PK_FOLLOWED_REGISTERS + 1) * sizeof(*rule->saved));
	bool is_from_sp = row->base == arch->registers.sp;
	Dwarf_Op cfa = { DW_OP_bregx, is_from_sp ? arch->dwarf.sp : arch->dwarf.fp,
			 .number2 = (Dwarf_Word)row->cfa_offset };

	rule->is_outermost = row->kind == PK_RULE_OUTERMOST;
	if (row->kind != PK_RULE_ORDINARY)
		return rule;
	rule->cfa = copy_expression(&cfa, 1, arena);
	rule->return_register = arch->dwarf.return_address;
	rule->is_signal_frame = row->flags & PK_RULE_INTERRUPTS;
	/* Go links each frame that it makes. */
	rule->is_found_from_sp = is_from_sp && !arch->has_link_register &&
				 !(binary_is_go(file) && row->saved[PK_FOLLOWED_FP].place == PK_SAVED_AT_CFA);
	add_saved(rule, arch->dwarf.return_address, row->return_address, arena);
	add_saved(rule, arch->dwarf.fp, row->saved[PK_FOLLOWED_FP], arena);
	add_saved(rule, arch_unwinding(arch).spare_register, row->saved[PK_FOLLOWED_SPARE], arena);
	return rule;
}

const struct unwind_rule *unwind_rule_at(struct unwind_tables *tables, struct binary *file, uint64_t address,
					 struct arena *arena)
{
	if (!tables->eh_frame_was_sought) {
		tables->eh_frame_was_sought = true;
		tables->eh_frame = dwarf_getcfi_elf(file->elf);
	}
	const struct unwind_rule *rule = rule_from(tables->eh_frame, file->arch, address, arena);
	if (!rule)
		rule = signal_rule(file, address, arena);
	/* Go's .debug_frame does not say where its runtime switches stacks. */
	if (!rule && !binary_is_go(file))
		rule = rule_from(debug_frame_of(tables, file), file->arch, address, arena);
	return rule ?: rule_from_rows(tables, file, address, arena);
}

bool unwind_rule_lacks_frame_pointer(const struct unwind_rule *rule)
{
	return !rule->is_outermost && rule->is_found_from_sp;
}

void unwind_tables_free(struct unwind_tables *tables)
{
	if (tables->eh_frame)
		dwarf_cfi_end(tables->eh_frame);
	dwarf_end(tables->dwarf);
	unwind_rows_free(&tables->rows);
	*tables = (struct unwind_tables){ 0 };
}
