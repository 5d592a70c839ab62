#include "binary/code/return_address.h"

#include "binary/code/body.h"
#include "binary/code/frame.h"
#include "binary/code/ranges.h"
#include "binary/elf/dynamic.h"

#define MAX_BODIES 32

static bool reads_return_address_at(struct binary *file, uint64_t address)
{
	struct frame_slot read = file->arch->instructions->stack_read(&file->code, address);

	if (read.place == FRAME_UNKNOWN)
		return false;
	struct frame_slot kept = code_frame_at(file, address).return_address;

	return kept.place == read.place && kept.offset == read.offset;
}

static bool was_read(const struct body *bodies, size_t count, uint64_t address)
{
	for (size_t i = 0; i < count; i++)
		if (body_holds(&bodies[i], address))
			return true;
	return false;
}

/* Looks in the function and in those that it jumps to, each once: a hot and a cold part jump to each other often. */
static bool reads_return_address(struct binary *file, uint64_t entry)
{
	struct arena scratch = { 0 };
	struct body bodies[MAX_BODIES];
	bool reads = reads_return_address_at(file, entry);
	size_t count = body_at(file, entry, &scratch, &bodies[0]);

	for (size_t i = 0; i < count && !reads; i++) {
		vec_each(step, &bodies[i].instructions) {
			if (step->flow == FLOW_NEXT)
				reads |= reads_return_address_at(file, step->address);
			else if (step->flow == FLOW_JUMP && count < MAX_BODIES &&
				 !was_read(bodies, count, step->target) && !code_in_plt(file, step->target))
				count += body_at(file, step->target, &scratch, &bodies[count]);
		}
	}
	arena_free(&scratch);
	return reads;
}

bool code_needs_own_return_address(struct binary *file, uint64_t entry)
{
	/* At a program's entry, the word in that place is argc. */
	if (entry == file->header.e_entry && !binary_is_library(file))
		return true;
	struct frame_slot at_entry = code_frame_at(file, entry).return_address;

	if (at_entry.place == FRAME_AT_FP || (at_entry.place == FRAME_AT_SP && at_entry.offset))
		return true;
	return file->arch->instructions->stack_read && reads_return_address(file, entry);
}

bool code_keeps_to_its_stack(struct binary *file, uint64_t entry)
{
	struct arena scratch = { 0 };
	struct body body = { 0 };
	bool keeps = body_at(file, entry, &scratch, &body) && body.is_sound;

	for (size_t i = 0; keeps && i < body.instructions.count; i++) {
		const struct instruction *at = &body.instructions.items[i];
		bool precedes_return = i + 1 < body.instructions.count && at[1].flow == FLOW_RETURN;

		keeps = (!at->target || body_holds(&body, at->target)) &&
			file->arch->instructions->keeps_to_stack(
				&file->code, at, code_frame_at(file, at->address).return_address, precedes_return);
	}
	arena_free(&scratch);
	return keeps;
}
