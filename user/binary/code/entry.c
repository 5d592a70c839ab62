#include "binary/code/entry.h"

#include "binary/code/body.h"
#include "binary/code/decode.h"
#include "binary/code/inflow.h"

#define MAX_STACK_CHECK_INSTRUCTIONS 12
#define MAX_PASSED_INSTRUCTIONS 16
#define MAX_UNTIMED_INSTRUCTIONS 32

/* Go's call of morestack spills the argument registers, calls, reloads them, and jumps back to the entry. */
static bool restarts_function(const struct body *body, uint64_t address)
{
	const struct instruction *at = body_instruction_at(body, address);
	unsigned calls = 0;

	for (; at && at < body->instructions.items + body->instructions.count; at++) {
		if (at->flow != FLOW_NEXT && at->flow != FLOW_CALL)
			return at->flow == FLOW_JUMP && at->target == body->start && calls == 1;
		calls += at->flow == FLOW_CALL;
	}
	return false;
}

/* Gives the last branch of the check, or the instruction after it. */
static uint64_t find_go_stack_check(struct binary *file, uint64_t entry, bool wants_branch)
{
	struct arena scratch = { 0 };
	struct body body;
	uint64_t found = entry;

	if (!body_at(file, entry, &scratch, &body))
		return entry;
	/* A huge frame has two branches: the first tests whether the subtraction wrapped. */
	for (size_t i = 0; body.start == entry && i < body.instructions.count && i < MAX_STACK_CHECK_INSTRUCTIONS;
	     i++) {
		const struct instruction *at = &body.instructions.items[i];

		if (at->flow == FLOW_BRANCH && restarts_function(&body, at->target))
			found = wants_branch ? at->address : at->address + at->size;
		else if (at->flow != FLOW_NEXT)
			break;
	}
	arena_free(&scratch);
	return found;
}

uint64_t code_go_entry(struct binary *file, uint64_t entry)
{
	const struct instruction_set *set = file->arch->instructions;
	uint64_t address = find_go_stack_check(file, entry, false);

	return set->end_of_go_restart ? set->end_of_go_restart(&file->code, address) : address;
}

uint64_t code_go_check_branch(struct binary *file, uint64_t entry)
{
	return find_go_stack_check(file, entry, true);
}

/* A load from the file's own segments cannot fault. */
static bool is_harmless(const struct binary *file, const struct effects *effects)
{
	return effects->changes_only_registers && (!effects->loads || binary_segment_at(file, effects->load_address));
}

static bool writes(const struct effects *effects, uint8_t word)
{
	return effects->written >> word & 1;
}

/* Finds the first emulated instruction before `limit`, and leaves `move` alone if there is none. */
static void move_forward(struct binary *file, uint64_t limit, uint64_t needed_registers, struct cheaper_entry *move)
{
	struct cheaper_entry moved = *move;

	for (unsigned i = 0; i <= MAX_PASSED_INSTRUCTIONS && moved.address < limit; i++) {
		struct effects effects;

		if (!code_effects(file, moved.address, &effects))
			return;
		if (effects.is_emulated) {
			*move = moved;
			return;
		}
		if (!is_harmless(file, &effects) || (effects.written & needed_registers) ||
		    writes(&effects, file->arch->registers.sp))
			return;
		moved.frame_pointer_changed |= writes(&effects, file->arch->registers.fp);
		moved.stack_growth += effects.stack_reserved;
		moved.address += effects.size;
	}
}

struct cheaper_entry code_cheaper_entry(struct binary *file, uint64_t entry, uint64_t needed_registers)
{
	struct cheaper_entry move = { .address = entry };
	struct arena scratch = { 0 };
	struct body body;

	if (body_at(file, entry, &scratch, &body) && body.start == entry) {
		struct inflow inflow = code_inflow(file, &body, &scratch);

		move.entry_is_loop_target = inflow.entry_is_target;
		move_forward(file, inflow.first_target, needed_registers, &move);
		if (move.address != entry && code_is_entered_from_nearby(file, entry, move.address, &scratch))
			move = (struct cheaper_entry){ .address = entry,
						       .entry_is_loop_target = inflow.entry_is_target };
	}
	arena_free(&scratch);
	return move;
}

/* A probe in a loop would restart the clock at every turn. */
static uint64_t first_direct_target(const struct body *body)
{
	uint64_t first = body->end;

	vec_each(instruction, &body->instructions)
		if (instruction->target > body->start && instruction->target < first)
			first = instruction->target;
	return first;
}

static struct step_end find_step_end(struct binary *file, const struct body *body, uint64_t limit)
{
	struct step_end end = { 0 };

	for (size_t i = 0; i < body->instructions.count && i <= MAX_UNTIMED_INSTRUCTIONS; i++) {
		const struct instruction *at = &body->instructions.items[i];
		struct effects effects;

		if (at->address >= limit || !code_effects(file, at->address, &effects))
			break;
		end.address = at->address;
		end.is_return = at->flow == FLOW_RETURN;
		if (end.is_return || effects.is_emulated)
			return end;
		if (at->flow != FLOW_NEXT || !effects.is_quick || writes(&effects, file->arch->registers.sp))
			break;
		end.stack_growth += effects.stack_reserved;
	}
	return (struct step_end){ 0 };
}

struct step_end code_step_end(struct binary *file, uint64_t entry)
{
	struct step_end end = { 0 };
	struct arena scratch = { 0 };
	struct body body;

	if (file->arch->instructions->effects && body_at(file, entry, &scratch, &body) && body.start == entry &&
	    body.is_sound)
		end = find_step_end(file, &body, first_direct_target(&body));
	arena_free(&scratch);
	return end;
}
