/*
 * DWARF describes a frame with expressions for a stack machine. Here they are run on symbols in place of values, which
 * succeeds for the forms that PLTs, signal frames, realigned stacks and OpenSSL's assembly use.
 */
#include "binary/unwind/cfi_rule.h"

#include <dwarf.h>

#include "arch/unwinding.h"

#define MAX_OPERANDS 8
#define BASE_IS_ZERO (-1)
#define BASE_IS_CFA (-2)

/* base + offset, or if `is_loaded`, the word there plus `addend`. */
struct term {
	int base; /* a DWARF register, or one of the above */
	bool is_loaded;
	uint64_t offset, addend;
};

struct machine {
	const struct arch *arch;
	uint64_t address;
	bool *uses_address;
	struct term terms[MAX_OPERANDS];
	size_t count;
};

static bool push(struct machine *machine, int base, uint64_t offset)
{
	if (machine->count == MAX_OPERANDS)
		return false;
	machine->terms[machine->count++] = (struct term){ base, .offset = offset };
	return true;
}

/* A PLT's rule tests the low bits of the instruction pointer, which loading the file leaves as they are. */
static bool push_register(struct machine *machine, uint64_t number, uint64_t offset)
{
	if (number != machine->arch->dwarf.return_address || machine->arch->has_link_register)
		return number < machine->arch->dwarf.count && push(machine, (int)number, offset);
	*machine->uses_address = true;
	return push(machine, BASE_IS_ZERO, machine->address + offset);
}

static bool is_constant(const struct term *term)
{
	return term->base == BASE_IS_ZERO && !term->is_loaded;
}

static bool apply_binary(struct machine *machine, uint8_t atom)
{
	if (machine->count < 2 || !is_constant(&machine->terms[machine->count - 1]))
		return false;
	uint64_t right = machine->terms[--machine->count].offset;
	struct term *left = &machine->terms[machine->count - 1];

	if (atom == DW_OP_plus || atom == DW_OP_minus) {
		*(left->is_loaded ? &left->addend : &left->offset) += atom == DW_OP_plus ? right : -right;
		return true;
	}
	if (atom == DW_OP_and)
		left->offset &= right;
	else if (atom == DW_OP_ge)
		left->offset = (int64_t)left->offset >= (int64_t)right;
	else if (atom == DW_OP_shl && right < 64)
		left->offset <<= right;
	else
		return false;
	return is_constant(left);
}

static bool apply(struct machine *machine, const Dwarf_Op *op)
{
	switch (op->atom) {
	case DW_OP_call_frame_cfa:
		return push(machine, BASE_IS_CFA, 0);
	case DW_OP_lit0 ... DW_OP_lit31:
		return push(machine, BASE_IS_ZERO, op->atom - DW_OP_lit0);
	case DW_OP_const1u ... DW_OP_consts:
		return push(machine, BASE_IS_ZERO, op->number);
	case DW_OP_breg0 ... DW_OP_breg31:
		return push_register(machine, op->atom - DW_OP_breg0, op->number);
	case DW_OP_bregx:
		return push_register(machine, op->number, op->number2);
	case DW_OP_plus_uconst:
		return push(machine, BASE_IS_ZERO, op->number) && apply_binary(machine, DW_OP_plus);
	case DW_OP_deref:
		if (!machine->count || machine->terms[machine->count - 1].is_loaded)
			return false;
		machine->terms[machine->count - 1].is_loaded = true;
		return true;
	default:
		return apply_binary(machine, op->atom);
	}
}

static bool evaluate(struct machine *machine, const Dwarf_Op *ops, size_t count, struct term *result)
{
	machine->count = 0;
	for (size_t i = 0; i < count; i++)
		if (!apply(machine, &ops[i]))
			return false;
	if (machine->count)
		*result = machine->terms[machine->count - 1];
	return machine->count > 0;
}

static struct pk_saved place_of(struct machine *machine, const Dwarf_Op *ops, size_t count, int cfa_base)
{
	struct term term;

	if (!count)
		return saved_at(PK_SAVED_UNCHANGED, 0);
	if (!evaluate(machine, ops, count, &term) || term.is_loaded ||
	    (term.base != BASE_IS_CFA && term.base != cfa_base))
		return saved_at(PK_SAVED_LOST, 0);
	return saved_at(term.base == BASE_IS_CFA ? PK_SAVED_AT_CFA : PK_SAVED_AT_BASE, (int64_t)term.offset);
}

static struct pk_saved place_of_register(struct machine *machine, Dwarf_Frame *frame, int number, int cfa_base)
{
	Dwarf_Op room[3], *ops;
	size_t count;

	return dwarf_frame_register(frame, number, room, &ops, &count) ? saved_at(PK_SAVED_LOST, 0)
								       : place_of(machine, ops, count, cfa_base);
}

static struct pk_saved in_register(const struct arch *arch, uint64_t number)
{
	uint8_t word = number < arch->dwarf.count ? arch_register_from_dwarf(arch, (unsigned)number) : NO_REGISTER;

	return word == NO_REGISTER ? saved_at(PK_SAVED_LOST, 0) : saved_at(PK_SAVED_IN_REGISTER, word);
}

/* BPF takes the caller's stack pointer to be the CFA. longjmp() and setcontext() say otherwise. */
static bool sp_is_cfa(Dwarf_Frame *frame, const struct arch *arch)
{
	Dwarf_Op room[3], *ops;
	size_t count;

	return !dwarf_frame_register(frame, arch->dwarf.sp, room, &ops, &count) &&
	       (!count || (count == 2 && ops[0].atom == DW_OP_call_frame_cfa && ops[1].atom == DW_OP_stack_value));
}

static void rebase(struct pk_saved *saved, int64_t cfa_offset)
{
	if (saved->place == PK_SAVED_AT_CFA)
		*saved = saved_at(PK_SAVED_AT_BASE, cfa_offset + saved->offset);
}

/* The kernel's signal trampolines have the saved registers for their CFA, and the stack pointer as one of those. */
static void load_cfa_from(struct pk_unwind_rule *rule, struct pk_saved sp)
{
	rebase(&sp, rule->cfa_offset);
	rebase(&rule->return_address, rule->cfa_offset);
	for (int i = 0; i < PK_FOLLOWED_REGISTERS; i++)
		rebase(&rule->saved[i], rule->cfa_offset);
	rule->flags |= PK_RULE_LOADS_CFA;
	rule->cfa_offset = sp.offset;
	if (sp.place != PK_SAVED_AT_BASE)
		rule->return_address = saved_at(PK_SAVED_LOST, 0);
}

struct pk_unwind_rule cfi_rule_of(Dwarf_Frame *frame, const struct arch *arch, uint64_t address, bool *uses_address)
{
	struct machine machine = { arch, address, .uses_address = uses_address };
	Dwarf_Op room[3], *ops, *cfa_ops;
	size_t count, cfa_count;
	struct term cfa;
	bool is_signal_frame;
	int return_register = dwarf_frame_info(frame, NULL, NULL, &is_signal_frame);

	*uses_address = false;
	if (return_register < 0 || dwarf_frame_register(frame, return_register, room, &ops, &count))
		return rule_of_kind(PK_RULE_UNKNOWN);
	/* This is how libdw says that a register is undefined. */
	if (!count && ops)
		return rule_of_kind(PK_RULE_OUTERMOST);
	if (dwarf_frame_cfa(frame, &cfa_ops, &cfa_count) || !evaluate(&machine, cfa_ops, cfa_count, &cfa) ||
	    cfa.base < 0 || (int64_t)cfa.offset != (int32_t)cfa.offset || (int64_t)cfa.addend != (int32_t)cfa.addend ||
	    (!is_signal_frame && !sp_is_cfa(frame, arch)))
		return rule_of_kind(PK_RULE_NEEDS_COPY);
	struct pk_unwind_rule rule = {
		.kind = PK_RULE_ORDINARY,
		.flags = (cfa.is_loaded ? PK_RULE_LOADS_CFA : 0) |
			 (is_signal_frame ? PK_RULE_INTERRUPTS | PK_RULE_IS_SIGNAL_FRAME : 0),
		.base = arch_register_from_dwarf(arch, (unsigned)cfa.base),
		.cfa_offset = (int32_t)cfa.offset,
		.cfa_addend = (int32_t)cfa.addend,
		.saved = { place_of_register(&machine, frame, arch->dwarf.fp, cfa.base),
			   place_of_register(&machine, frame, arch_unwinding(arch).spare_register, cfa.base) },
	};

	if (count == 1 && ops->atom == DW_OP_regx)
		rule.return_address = in_register(arch, ops->number);
	else if (!count && arch->has_link_register)
		rule.return_address = in_register(arch, (uint64_t)return_register);
	else
		rule.return_address = place_of(&machine, ops, count, cfa.base);
	if (is_signal_frame && !cfa.is_loaded)
		load_cfa_from(&rule, place_of_register(&machine, frame, arch->dwarf.sp, cfa.base));
	if (rule.base == NO_REGISTER || rule.return_address.place <= PK_SAVED_LOST)
		return rule_of_kind(PK_RULE_NEEDS_COPY);
	return rule;
}
