#include "binary/code/frame.h"

#include <stdlib.h>
#include <string.h>

#include "arch/abi.h"
#include "binary/code/ranges.h"
#include "binary/dwarf/debug_info.h"
#include "binary/elf/symbols.h"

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
