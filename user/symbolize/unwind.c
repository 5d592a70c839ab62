#include "symbolize/unwind.h"

#include <dwarf.h>
#include <string.h>

#define MAX_OPERANDS 16

struct operands {
	uint64_t values[MAX_OPERANDS];
	size_t count;
};

static uint64_t word_mask(const struct unwinder *unwinder)
{
	return UINT64_MAX >> (64 - 8 * unwinder->arch->word_size);
}

static void set_register(struct unwinder *unwinder, unsigned number, uint64_t value)
{
	unwinder->registers[number] = value & word_mask(unwinder);
	unwinder->known |= 1U << number;
}

static bool get_register(const struct unwinder *unwinder, uint64_t number, uint64_t *value)
{
	if (number >= UNWIND_REGISTERS || !(unwinder->known >> number & 1))
		return false;
	*value = unwinder->registers[number];
	return true;
}

static uint64_t stack_pointer(const struct unwinder *unwinder)
{
	return unwinder->registers[unwinder->arch->dwarf.sp];
}

static bool read_word(const struct unwinder *unwinder, uint64_t address, uint64_t *word)
{
	const struct pk_snapshot *snapshot = unwinder->snapshot;
	uint64_t offset = (address & word_mask(unwinder)) - snapshot->address;

	if (offset > snapshot->size || snapshot->size - offset < unwinder->arch->word_size)
		return false;
	*word = 0;
	memcpy(word, snapshot->data + offset, unwinder->arch->word_size);
	return true;
}

void unwinder_start(struct unwinder *unwinder, const struct pk_snapshot *snapshot)
{
	const struct arch *arch = snapshot->is_32_bit ? arch_compat() : arch_native();

	*unwinder = (struct unwinder){ snapshot, arch, .pc = snapshot->registers[arch->registers.pc] };
	for (unsigned number = 0; number < UNWIND_REGISTERS; number++) {
		uint8_t word = arch_register_from_dwarf(arch, number);
		if (word != NO_REGISTER)
			set_register(unwinder, number, snapshot->registers[word]);
	}
}

static bool push(struct operands *operands, uint64_t value)
{
	if (operands->count == MAX_OPERANDS)
		return false;
	operands->values[operands->count++] = value;
	return true;
}

static bool apply_binary(uint8_t atom, struct operands *operands)
{
	if (operands->count < 2)
		return false;
	uint64_t right = operands->values[--operands->count], left = operands->values[--operands->count];

	switch (atom) {
	case DW_OP_plus:
		return push(operands, left + right);
	case DW_OP_minus:
		return push(operands, left - right);
	case DW_OP_mul:
		return push(operands, left * right);
	case DW_OP_and:
		return push(operands, left & right);
	case DW_OP_or:
		return push(operands, left | right);
	case DW_OP_shl:
		return right < 64 && push(operands, left << right);
	case DW_OP_shr:
		return right < 64 && push(operands, left >> right);
	case DW_OP_ge:
		return push(operands, (int64_t)left >= (int64_t)right);
	case DW_OP_lt:
		return push(operands, (int64_t)left < (int64_t)right);
	default:
		return false;
	}
}

/* The operations that PLTs, signal frames, realigned stacks and hand-written assembly use. */
static bool apply(const struct unwinder *unwinder, const Dwarf_Op *op, uint64_t cfa, struct operands *operands)
{
	uint64_t *top = operands->count ? &operands->values[operands->count - 1] : NULL, value;

	switch (op->atom) {
	case DW_OP_call_frame_cfa:
		return push(operands, cfa);
	case DW_OP_lit0 ... DW_OP_lit31:
		return push(operands, op->atom - DW_OP_lit0);
	case DW_OP_const1u ... DW_OP_consts:
		return push(operands, op->number);
	case DW_OP_breg0 ... DW_OP_breg31:
		return get_register(unwinder, op->atom - DW_OP_breg0, &value) && push(operands, value + op->number);
	case DW_OP_bregx:
		return get_register(unwinder, op->number, &value) && push(operands, value + op->number2);
	case DW_OP_regx:
		return get_register(unwinder, op->number, &value) && push(operands, value);
	case DW_OP_plus_uconst:
		return push(operands, op->number) && apply_binary(DW_OP_plus, operands);
	case DW_OP_deref:
		return top && read_word(unwinder, *top, top);
	case DW_OP_dup:
		return top && push(operands, *top);
	case DW_OP_drop:
		return top && operands->count--;
	case DW_OP_stack_value:
	case DW_OP_nop:
		return true;
	default:
		return apply_binary(op->atom, operands);
	}
}

static bool evaluate(const struct unwinder *unwinder, const struct unwind_expression *expression, uint64_t cfa,
		     uint64_t *result)
{
	struct operands operands;

	operands.count = 0;
	for (size_t i = 0; i < expression->count; i++)
		if (!apply(unwinder, &expression->ops[i], cfa, &operands))
			return false;
	if (!operands.count)
		return false;
	*result = operands.values[operands.count - 1] & word_mask(unwinder);
	return true;
}

static bool restore(const struct unwinder *callee, const struct saved_register *saved, uint64_t cfa, uint64_t *value)
{
	const struct unwind_expression *expression = &saved->expression;
	uint64_t address = cfa + (uint64_t)(int64_t)saved->offset;

	if (expression->count) {
		uint8_t last = expression->ops[expression->count - 1].atom;
		if (last == DW_OP_stack_value || last == DW_OP_regx)
			return evaluate(callee, expression, cfa, value);
		if (!evaluate(callee, expression, cfa, &address))
			return false;
	}
	if (read_word(callee, address, value))
		return true;
	/* In an epilogue the rule still gives the slot, now below the stack, that a register was popped from. */
	return address < stack_pointer(callee) && saved->number != callee->arch->dwarf.return_address &&
	       get_register(callee, saved->number, value);
}

/* Where a return probe has put its trampoline, the call is the innermost one that began at this frame or above. */
static uint64_t true_return_address(const struct unwinder *unwinder, uint64_t address)
{
	const struct pk_pending_returns *pending = &unwinder->snapshot->pending;

	for (size_t i = 0; address == pending->trampoline && i < pending->count && i < PK_MAX_PENDING_RETURNS; i++)
		if (pending->returns[i].stack + unwinder->arch->word_size >= stack_pointer(unwinder))
			return pending->returns[i].address;
	return address;
}

static enum unwind_result return_to(struct unwinder *unwinder, unsigned return_register)
{
	uint64_t mask = unwinder->arch->return_address_mask;

	if (!get_register(unwinder, return_register, &unwinder->pc))
		return UNWIND_LOST;
	unwinder->pc = true_return_address(unwinder, unwinder->pc & mask) & mask;
	return UNWIND_STEPPED;
}

/*
 * On arm64 a step by the frame pointer loses the stack pointer. A function that saves the frame pointer just below its
 * return address is taken to point at those two words, which gives its CFA again.
 */
static bool cfa_from_chain(const struct unwinder *unwinder, const struct unwind_rule *rule, uint64_t *cfa)
{
	const struct saved_register *link = NULL, *frame = NULL;

	for (const struct saved_register *saved = rule->saved; saved < rule->saved + rule->saved_count; saved++) {
		if (!saved->expression.count && saved->number == unwinder->arch->dwarf.fp)
			frame = saved;
		if (!saved->expression.count && saved->number == rule->return_register)
			link = saved;
	}
	if (!unwinder->arch->has_link_register || !unwinder->is_on_chain || !frame || !link ||
	    link->offset != frame->offset + unwinder->arch->word_size)
		return false;
	*cfa = unwinder->registers[frame->number] - (uint64_t)(int64_t)frame->offset;
	return true;
}

enum unwind_result unwind_by_rule(struct unwinder *unwinder, const struct unwind_rule *rule)
{
	const struct unwinder callee = *unwinder;
	uint64_t cfa, value;

	if (rule->is_outermost)
		return UNWIND_OUTERMOST;
	if (!evaluate(&callee, &rule->cfa, 0, &cfa) && !cfa_from_chain(&callee, rule, &cfa))
		return UNWIND_LOST;
	unwinder->is_on_chain = false;
	set_register(unwinder, unwinder->arch->dwarf.sp, cfa);
	for (const struct saved_register *saved = rule->saved; saved < rule->saved + rule->saved_count; saved++) {
		if (restore(&callee, saved, cfa, &value))
			set_register(unwinder, saved->number, value);
		else
			unwinder->known &= ~(1U << saved->number);
	}
	if (return_to(unwinder, rule->return_register) == UNWIND_LOST)
		return UNWIND_LOST;
	/* A signal handler may have a stack of its own. Any other caller's frame is further up this one. */
	bool is_further_up = stack_pointer(unwinder) > stack_pointer(&callee) ||
			     (stack_pointer(unwinder) == stack_pointer(&callee) && unwinder->pc != callee.pc);
	return is_further_up || rule->is_signal_frame ? UNWIND_STEPPED : UNWIND_LOST;
}

enum unwind_result unwind_by_frame_pointer(struct unwinder *unwinder)
{
	const struct arch *arch = unwinder->arch;
	uint64_t fp, callers_fp, return_address;

	/* A chain of frame pointers ends with zero. Elsewhere, a zero may be any other use of the register. */
	if (unwinder->is_on_chain && !unwinder->registers[arch->dwarf.fp])
		return UNWIND_OUTERMOST;
	if (!get_register(unwinder, arch->dwarf.fp, &fp) || fp < stack_pointer(unwinder) || fp % arch->word_size ||
	    !read_word(unwinder, fp, &callers_fp) || !read_word(unwinder, fp + arch->word_size, &return_address))
		return UNWIND_LOST;
	unwinder->is_on_chain = true;
	unwinder->known = 0;
	set_register(unwinder, arch->dwarf.fp, callers_fp);
	set_register(unwinder, arch->dwarf.return_address, return_address);
	/* An arm64 frame may keep these two words anywhere in it, which leaves only a lower bound. */
	set_register(unwinder, arch->dwarf.sp, fp + 2ULL * arch->word_size);
	if (arch->has_link_register)
		unwinder->known &= ~(1U << arch->dwarf.sp);
	return return_to(unwinder, arch->dwarf.return_address);
}

enum unwind_result unwind_from_entry(struct unwinder *unwinder)
{
	const struct arch *arch = unwinder->arch;
	uint64_t return_address;

	if (!arch->has_link_register) {
		if (!read_word(unwinder, stack_pointer(unwinder), &return_address))
			return UNWIND_LOST;
		set_register(unwinder, arch->dwarf.return_address, return_address);
		set_register(unwinder, arch->dwarf.sp, stack_pointer(unwinder) + arch->word_size);
	}
	return return_to(unwinder, arch->dwarf.return_address);
}
