/*
 * A breakpoint inside an instruction, or in data among the code, corrupts the target. So a body is decoded from its
 * known start to its known end, and that reading is trusted only if everything in the body agrees with it.
 */
#include "binary/code/body.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "base/error.h"
#include "binary/code/decode.h"
#include "binary/code/frame.h"
#include "binary/code/ranges.h"
#include "binary/elf/symbols.h"

#define MAX_BODY_SIZE (4 << 20)
#define MAX_UNSIZED_BODY_SIZE 4096

bool body_holds(const struct body *body, uint64_t address)
{
	return address >= body->start && address < body->end;
}

const struct instruction *body_instruction_at(const struct body *body, uint64_t address)
{
	size_t low = 0, high = body->instructions.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;
		const struct instruction *instruction = &body->instructions.items[middle];

		if (address < instruction->address)
			high = middle;
		else if (address >= instruction->address + instruction->size)
			low = middle + 1;
		else
			return instruction;
	}
	return NULL;
}

/* A jump over a prefix is the one case in which two instructions share their bytes. */
bool body_can_jump_to(const struct binary *file, const struct body *body, uint64_t address)
{
	const struct instruction *target = body_instruction_at(body, address);
	uint8_t prefix = file->arch->instructions->skippable_prefix, first;

	if (!target || target->address == address)
		return target != NULL;
	return prefix && address == target->address + 1 && binary_read(file, target->address, &first, 1) &&
	       first == prefix;
}

static bool agrees_with_itself(const struct binary *file, const struct body *body)
{
	bool has_indirect_jump = false, takes_inner_address = false;

	vec_each(instruction, &body->instructions) {
		const struct instruction *referred = body_instruction_at(body, instruction->reference);

		if (body_holds(body, instruction->target) && !body_can_jump_to(file, body, instruction->target))
			return false;
		has_indirect_jump |= instruction->flow == FLOW_INDIRECT_JUMP;
		if (!referred || instruction->reference == body->start)
			continue;
		/* Data among instructions of one size cannot shift those around it, but may look like a return. */
		if (file->arch->instructions->has_fixed_size) {
			if (instruction->reads_reference && referred->flow == FLOW_RETURN)
				return false;
			continue;
		}
		if (instruction->reads_reference || referred->address != instruction->reference)
			return false;
		takes_inner_address = true;
	}
	return has_indirect_jump || !takes_inner_address;
}

bool body_bounds(struct binary *file, uint64_t address, struct body *body)
{
	const struct symbol *symbol = binary_function_at(file, address);
	const GElf_Phdr *segment = binary_segment_at(file, address);
	struct code_range range;

	if (!segment || !(segment->p_flags & PF_X))
		return false;
	if (symbol && address - symbol->address < symbol->size)
		*body = (struct body){ .start = symbol->address,
				       .end = symbol->address + symbol->size,
				       .name = symbol->name };
	else if (code_range_at(file, address, &range))
		*body = (struct body){ .start = range.start, .end = range.end };
	else
		return false;
	return body->end - body->start <= MAX_BODY_SIZE;
}

bool body_at(struct binary *file, uint64_t address, struct arena *arena, struct body *body)
{
	struct instruction instruction;

	if (!body_bounds(file, address, body))
		return false;
	uint64_t at = body->start;

	for (; at < body->end && code_decode(file, at, &instruction); at += instruction.size)
		vec_push(arena, &body->instructions, instruction);
	body->is_sound = at == body->end && agrees_with_itself(file, body);
	return true;
}

static uint64_t next_symbol_after(struct binary *file, const struct symbol *symbol)
{
	const symbol_list *all = binary_symbols(file);

	vec_each(other, all)
		if (other->address > symbol->address && other->kind == SYMBOL_FUNCTION)
			return other->address;
	return UINT64_MAX;
}

bool body_without_size(struct binary *file, uint64_t address, struct arena *arena, struct body *body)
{
	const struct symbol *symbol = binary_function_at(file, address);
	struct instruction at;

	if (!symbol || symbol->address != address || symbol->size)
		return false;
	uint64_t limit = MIN(next_symbol_after(file, symbol), address + MAX_UNSIZED_BODY_SIZE), farthest = address;

	*body = (struct body){ .start = address, .end = address, .name = symbol->name };
	while (body->end < limit && code_decode(file, body->end, &at)) {
		vec_push(arena, &body->instructions, at);
		body->end += at.size;
		if (at.flow != FLOW_CALL && at.target < limit)
			farthest = MAX(farthest, at.target);
		if (at.flow >= FLOW_JUMP && farthest < body->end) {
			body->is_sound = agrees_with_itself(file, body);
			return true;
		}
	}
	return false;
}

bool body_is_cold_part(struct binary *file, const struct body *body)
{
	return body->name ? code_names_a_part(body->name) : code_frame_is_up(file, body->start);
}

/* Compilers write the records of a function's parts right after its own, and linkers put cold code before the rest. */
uint64_t body_possible_cold_part(struct binary *file, const struct body *body)
{
	struct code_range range, next;
	struct body part;

	if (!code_range_at(file, body->start, &range) || !code_range_after(file, &range, &next) ||
	    !body_bounds(file, next.start, &part))
		return 0;
	if (body_is_cold_part(file, &part))
		return part.start;
	return !part.name && part.start < body->start && !body_is_cold_part(file, body) ? part.start : 0;
}

/* Whatever else the body holds, the processor gets to these by running on from its start. */
static bool follows_start(const struct body *body, const struct instruction *instruction)
{
	for (const struct instruction *at = body->instructions.items; at < instruction; at++)
		if (at->flow != FLOW_NEXT && at->flow != FLOW_BRANCH)
			return false;
	return true;
}

static int check_in_body(const struct binary *file, const struct body *body, uint64_t address)
{
	const struct instruction *instruction = body_instruction_at(body, address);

	if (!instruction || (!body->is_sound && !follows_start(body, instruction))) {
		error_set(STATUS_BAD_INPUT, "cannot prove that an instruction starts at 0x%" PRIx64 " in %s", address,
			  file->path);
		return fail_hint("its function holds data or unknown instructions; probe its entry, 0x%" PRIx64,
				 body->start);
	}
	if (instruction->address == address)
		return 0;
	uint64_t next = instruction->address + instruction->size;

	error_set(STATUS_BAD_INPUT, "0x%" PRIx64 " in %s is inside an instruction", address, file->path);
	return fail_hint("the nearest start at offsets +%" PRIu64 " (0x%" PRIx64 ") and +%" PRIu64 " (0x%" PRIx64
			 ") of %s",
			 instruction->address - body->start, instruction->address, next - body->start, next,
			 body->name ? body->name : "the function");
}

int code_check_instruction_start(struct binary *file, uint64_t address)
{
	const struct symbol *symbol = binary_function_at(file, address);
	struct arena scratch = { 0 };
	struct body body;

	if (symbol && symbol->address == address)
		return 0;
	if (!body_at(file, address, &scratch, &body))
		return fail_input_hint("no symbol or .eh_frame record covers it; install the file's debug symbols",
				       "cannot prove that an instruction starts at 0x%" PRIx64 " in %s", address,
				       file->path);
	int result = check_in_body(file, &body, address);

	arena_free(&scratch);
	return result;
}
