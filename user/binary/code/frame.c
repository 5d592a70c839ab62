#include "binary/code/frame.h"

#include <stdlib.h>
#include <string.h>

#include "arch/abi.h"
#include "binary/code/ranges.h"
#include "binary/dwarf/debug_info.h"
#include "binary/elf/symbols.h"

#define SAMPLED_FUNCTIONS 128
/* Start-up code and assembly have no frame pointer in any build. */
#define MIN_PERCENT_WITH_FRAME_POINTER 85

static enum frame_place place_based_on(const struct arch *arch, unsigned dwarf_register)
{
	if (dwarf_register == arch->dwarf.fp)
		return FRAME_AT_FP;
	return dwarf_register == arch->dwarf.sp ? FRAME_AT_SP : FRAME_UNKNOWN;
}

static struct frame_slot saved_register(Dwarf_Frame *frame, unsigned dwarf_register, struct frame_slot cfa,
					enum frame_place if_untouched)
{
	Dwarf_Op storage[3], *ops;
	size_t count;

	if (dwarf_frame_register(frame, (int)dwarf_register, storage, &ops, &count) != 0)
		return (struct frame_slot){ FRAME_UNKNOWN, 0 };
	if (count == 0)
		return (struct frame_slot){ if_untouched, 0 };
	if (ops[0].atom != DW_OP_call_frame_cfa || count > 2 || (count == 2 && ops[1].atom != DW_OP_plus_uconst))
		return (struct frame_slot){ FRAME_UNKNOWN, 0 };
	cfa.offset = (int32_t)(cfa.offset + (count == 2 ? ops[1].number : 0));
	return cfa;
}

bool code_names_a_part(const char *symbol)
{
	return strstr(symbol, ".cold") || strstr(symbol, ".__part.");
}

struct frame_layout code_frame_at(struct binary *file, uint64_t address)
{
	const struct symbol *symbol = binary_function_at(file, address);
	bool has_link_register = file->arch->has_link_register;
	struct frame_layout layout = { 0 };
	unsigned cfa_register;
	int64_t cfa_offset;

	if (symbol && symbol->address == address && !code_names_a_part(symbol->name))
		return (struct frame_layout){ { has_link_register ? FRAME_IN_REGISTER : FRAME_AT_SP, 0 },
					      { FRAME_IN_REGISTER, 0 } };
	if (!debug_info_cfa_at(file, address, &cfa_register, &cfa_offset))
		return layout;
	Dwarf_Frame *frame = debug_info_frame_at(file, address);
	struct frame_slot cfa = { place_based_on(file->arch, cfa_register), (int32_t)cfa_offset };
	struct frame_slot *saved = &layout.caller_frame_pointer;

	layout.return_address = saved_register(frame, dwarf_frame_info(frame, NULL, NULL, NULL), cfa,
					       has_link_register ? FRAME_IN_REGISTER : FRAME_UNKNOWN);
	*saved = saved_register(frame, file->arch->dwarf.fp, cfa, FRAME_IN_REGISTER);
	/* x86 compilers leave the rule in place after they have popped the register. */
	if (saved->place == FRAME_AT_SP && saved->offset < 0)
		*saved = (struct frame_slot){ FRAME_IN_REGISTER, 0 };
	/* Go's records never mention the frame pointer, which is saved below a pushed return address. */
	if (saved->place == FRAME_IN_REGISTER && binary_is_go(file) && file->arch->convention->go.keeps_frame_pointer &&
	    !has_link_register && layout.return_address.offset > 0)
		*saved = (struct frame_slot){ FRAME_UNKNOWN, 0 };
	free(frame);
	return layout;
}

bool code_frame_is_up(struct binary *file, uint64_t address)
{
	struct frame_slot slot = code_frame_at(file, address).return_address;

	return slot.place == FRAME_AT_FP ||
	       (slot.place == FRAME_AT_SP && (slot.offset > 0 || file->arch->has_link_register));
}

/*
 * With a link register, the rules stay based on the stack pointer even where there is a frame pointer. What shows it
 * then is that the two registers are saved side by side.
 */
static bool has_frame_record(const struct binary *file, struct frame_layout layout)
{
	if (!file->arch->has_link_register)
		return layout.return_address.place == FRAME_AT_FP;
	return layout.caller_frame_pointer.place == layout.return_address.place &&
	       layout.caller_frame_pointer.offset + file->arch->word_size == layout.return_address.offset;
}

bool code_keeps_frame_pointers(struct binary *file)
{
	size_t count = code_range_count(file), step = count / SAMPLED_FUNCTIONS + 1;
	unsigned with = 0, without = 0;
	struct code_range range;

	if (binary_is_go(file))
		return file->arch->convention->go.keeps_frame_pointer;
	for (size_t i = 0; i < count && code_range_numbered(file, i, &range); i += step) {
		bool has_frame = false, has_record = false;

		for (unsigned quarter = 1; quarter < 4 && !code_in_plt(file, range.start); quarter++) {
			struct frame_layout layout =
				code_frame_at(file, range.start + (range.end - range.start) * quarter / 4);

			has_record |= has_frame_record(file, layout);
			has_frame |= layout.return_address.place == FRAME_AT_SP && layout.return_address.offset > 0;
		}
		with += has_record;
		without += has_frame && !has_record;
	}
	return with > 0 && with * 100 >= (with + without) * MIN_PERCENT_WITH_FRAME_POINTER;
}
