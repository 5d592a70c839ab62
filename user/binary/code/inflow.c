#include "binary/code/inflow.h"

#include <string.h>
#include <sys/param.h>

#include "binary/code/frame.h"
#include "binary/code/ranges.h"
#include "binary/elf/symbols.h"

#define NEIGHBOURHOOD 4096UL

static void note_target(struct inflow *inflow, uint64_t target)
{
	if (target > inflow->entry && target < inflow->first_target)
		inflow->first_target = target;
}

/* An indirect jump could go to any instruction, unless it is a tail call through the GOT. */
static void note_inflow(struct inflow *inflow, const struct body *body)
{
	if (!body->is_sound)
		note_target(inflow, inflow->entry + 1);
	vec_each(instruction, &body->instructions) {
		note_target(inflow, instruction->target);
		note_target(inflow, instruction->reference);
		inflow->entry_is_target |= instruction->flow != FLOW_CALL && instruction->target == inflow->entry;
		if (instruction->flow == FLOW_INDIRECT_JUMP && !instruction->reference)
			note_target(inflow, inflow->entry + 1);
	}
}

/* Without symbols a cold part looks like any other function, so all unnamed code that the body jumps to is read. */
static void note_cold_parts(struct inflow *inflow, const struct body *body, struct arena *scratch)
{
	struct body part = { 0 };

	vec_each(instruction, &body->instructions) {
		if ((instruction->flow != FLOW_JUMP && instruction->flow != FLOW_BRANCH) ||
		    body_holds(body, instruction->target) || body_holds(&part, instruction->target))
			continue;
		const struct symbol *symbol = binary_function_at(inflow->file, instruction->target);

		if (symbol ? !code_names_a_part(symbol->name) : code_in_plt(inflow->file, instruction->target))
			continue;
		if (body_at(inflow->file, instruction->target, scratch, &part))
			note_inflow(inflow, &part);
		else
			note_target(inflow, inflow->entry + 1);
	}
}

struct inflow code_inflow(struct binary *file, const struct body *body, struct arena *scratch)
{
	struct inflow inflow = { .file = file, .entry = body->start, .first_target = body->end };

	note_inflow(&inflow, body);
	note_cold_parts(&inflow, body, scratch);
	return inflow;
}

/* A search of the code around a function, for jumps past its entry and up to `last`. */
struct neighbourhood {
	struct binary *file;
	const struct jump_patterns *jumps;
	uint64_t entry, last, start;
	const uint8_t *code;
	size_t size; /* the longest jump can be read at each offset below this */
	struct arena *scratch;
	struct body body;
	bool spares_cold_parts;
};

/* Only a neighbour with bytes that look like such a jump is decoded. */
static bool jumps_in(struct neighbourhood *near, size_t offset)
{
	uint64_t address = near->start + offset, target = near->jumps->apparent_target(near->code + offset, address);

	if (target <= near->entry || target > near->last || (address >= near->entry && address <= near->last) ||
	    (!body_holds(&near->body, address) && !body_at(near->file, address, near->scratch, &near->body)))
		return false;
	const struct instruction *jump = body_instruction_at(&near->body, address);

	return (!jump || jump->target == target) &&
	       !(near->spares_cold_parts && body_is_cold_part(near->file, &near->body));
}

static bool long_jump_leads_in(struct neighbourhood *near, uint8_t opcode)
{
	const uint8_t *end = near->code + near->size;

	for (const uint8_t *at = near->code; (at = memchr(at, opcode, end - at)); at++)
		if (jumps_in(near, at - near->code))
			return true;
	return false;
}

/* Assembly enters a function of the same source file past its entry, as glibc's mempcpy does with memmove. */
static bool is_entered(struct binary *file, uint64_t entry, uint64_t last, bool spares_cold_parts,
		       struct arena *scratch)
{
	const struct jump_patterns *jumps = file->arch->instructions->jump_patterns;
	uint64_t before = MIN(entry - binary_segment_at(file, entry)->p_vaddr, NEIGHBOURHOOD);
	struct neighbourhood near = {
		file, jumps, entry, last, entry - before, .scratch = scratch, .spares_cold_parts = spares_cold_parts
	};
	const struct symbol *symbol = binary_function_at(file, last);

	near.code = binary_bytes_at(file, near.start, &near.size);
	if (!jumps || !near.code || (symbol && symbol->address != entry))
		return true;
	near.size = MIN(near.size - MIN(near.size, jumps->longest - 1U), 2 * NEIGHBOURHOOD);
	size_t short_end = MIN(last - near.start + jumps->short_reach, near.size);

	for (size_t offset = before - MIN(before, jumps->short_reach); offset < short_end; offset++)
		if (jumps_in(&near, offset))
			return true;
	for (size_t i = 0; i < COUNT_OF(jumps->long_first_bytes); i++)
		if (long_jump_leads_in(&near, jumps->long_first_bytes[i]))
			return true;
	return false;
}

bool code_is_entered_from_nearby(struct binary *file, uint64_t entry, uint64_t last, struct arena *scratch)
{
	return is_entered(file, entry, last, false, scratch);
}

bool code_is_entered_past_entry(struct binary *file, uint64_t entry)
{
	struct arena scratch = { 0 };
	struct body body;
	bool is_shared = file->arch->instructions->jump_patterns && body_bounds(file, entry, &body) &&
			 is_entered(file, entry, body.end - 1, true, &scratch);

	arena_free(&scratch);
	return is_shared;
}
