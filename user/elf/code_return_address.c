/* Functions that would notice a kernel return probe, which puts another address in the place of their caller's. */
#include "elf/code.h"
#include "elf/code_body.h"
#include "elf/code_ranges.h"
#include "elf/dynamic.h"

#define MAX_TAIL_CALLS 3

/* Where the instruction reads the stack, if it does. */
static struct frame_slot slot_read(struct elf_file *file, uint64_t address)
{
	const cs_insn *decoded = code_decode_x86(file, address);

	if (decoded && decoded->id == X86_INS_POP)
		return (struct frame_slot){ FRAME_AT_SP, 0 };
	if (!decoded || (decoded->id != X86_INS_MOV && decoded->id != X86_INS_PUSH))
		return (struct frame_slot){ FRAME_UNKNOWN, 0 };
	const cs_x86_op *source = &decoded->detail->x86.operands[decoded->id == X86_INS_MOV];

	if (source->type != X86_OP_MEM || source->mem.index != X86_REG_INVALID)
		return (struct frame_slot){ FRAME_UNKNOWN, 0 };
	if (source->mem.base == X86_REG_RSP || source->mem.base == X86_REG_ESP)
		return (struct frame_slot){ FRAME_AT_SP, (int32_t)source->mem.disp };
	bool is_above_frame_pointer = (source->mem.base == X86_REG_RBP || source->mem.base == X86_REG_EBP) &&
				      source->mem.disp == elf_word_size(file);

	return (struct frame_slot){ is_above_frame_pointer ? FRAME_AT_FP : FRAME_UNKNOWN, (int32_t)source->mem.disp };
}

static bool reads_return_address_at(struct elf_file *file, uint64_t address)
{
	struct frame_slot read = slot_read(file, address);

	if (read.place == FRAME_UNKNOWN)
		return false;
	struct frame_slot kept = code_frame_at(file, address).return_address;

	return kept.place == read.place && kept.offset == read.offset;
}

static bool reads_return_address(struct elf_file *file, uint64_t entry, int tail_calls_left)
{
	struct arena scratch = { 0 };
	struct body body;
	bool reads = reads_return_address_at(file, entry);

	if (!reads && body_at(file, entry, &scratch, &body)) {
		vec_each(step, &body.instructions) {
			bool is_tail_call = step->flow == FLOW_JUMP && !body_holds(&body, step->target);

			reads = is_tail_call ? tail_calls_left && !code_in_plt(file, step->target) &&
						       reads_return_address(file, step->target, tail_calls_left - 1)
					     : step->flow == FLOW_NEXT && reads_return_address_at(file, step->address);
			if (reads)
				break;
		}
	}
	arena_free(&scratch);
	return reads;
}

bool code_needs_own_return_address(struct elf_file *file, uint64_t entry)
{
	/* At a program's entry, the word in that place is argc. */
	if (entry == file->header.e_entry && !elf_is_library(file))
		return true;
	struct frame_slot at_entry = code_frame_at(file, entry).return_address;

	if (at_entry.place == FRAME_AT_FP || (at_entry.place == FRAME_AT_SP && at_entry.offset))
		return true;
	return file->machine != MACHINE_ARM64 && reads_return_address(file, entry, MAX_TAIL_CALLS);
}
