/*
 * A location list is true at every instruction that it covers. A single location is not: compilers mean it for the
 * function's body, so in the prologue the slot may not be written yet, and clang's frame base (the stack or frame
 * pointer itself) has another value in the prologue and the epilogue. Those cases are unavailable here.
 */
#include "binary/dwarf/location.h"

#include <stdlib.h>
#include <string.h>

#include "arch/abi.h"
#include "binary/code/decode.h"
#include "binary/dwarf/type.h"
#include "binary/dwarf/views.h"
#include "binary/go/abi.h"

#define TOO_COMPLEX "its DWARF location is not a register, a constant or an address"
#define NOT_STORED_YET "the function's prologue has not stored it yet"

static struct location constant(uint64_t value)
{
	struct location location = location_in_register(NO_REGISTER, "a constant");

	location.offset = (int64_t)value;
	return location;
}

static struct location register_plus(const struct code_point *point, unsigned dwarf_register, uint64_t offset)
{
	uint8_t word = arch_register_from_dwarf(point->file->arch, dwarf_register);
	struct location location = location_in_register(word, "by DWARF");

	location.offset = (int64_t)offset;
	return word == NO_REGISTER ? location_unavailable(IN_VECTOR_REGISTER) : location;
}

static struct location canonical_frame_address(const struct code_point *point)
{
	unsigned dwarf_register;
	int64_t offset;

	if (point->is_entry)
		return abi_entry_frame(point->file->arch);
	if (!debug_info_cfa_at(point->file, point->address, &dwarf_register, &offset))
		return location_unavailable("there is no call frame information for this address");
	return register_plus(point, dwarf_register, offset);
}

/* 0 if the line table does not say. */
static uint64_t prologue_end(const struct code_point *point)
{
	Dwarf_Addr *addresses = NULL;
	uint64_t end = dwarf_entry_breakpoints(point->function, &addresses) > 0 ? addresses[0] : 0;

	free(addresses);
	return end;
}

static bool is_past_prologue(const struct code_point *point)
{
	uint64_t end = point->is_entry ? 0 : prologue_end(point);

	return end && point->address >= end;
}

static bool frame_is_as_in_body(const struct code_point *point)
{
	unsigned here, body;
	int64_t here_offset, body_offset;

	return is_past_prologue(point) && debug_info_cfa_at(point->file, point->address, &here, &here_offset) &&
	       debug_info_cfa_at(point->file, prologue_end(point), &body, &body_offset) && here == body &&
	       here_offset == body_offset;
}

static bool names_register(const Dwarf_Op *op, unsigned *dwarf_register)
{
	*dwarf_register = op->atom == DW_OP_regx ? op->number : (unsigned)(op->atom - DW_OP_reg0);
	return op->atom == DW_OP_regx || (op->atom >= DW_OP_reg0 && op->atom <= DW_OP_reg31);
}

/*
 * Go writes a single expression in DWARF 3's form, which libdw refuses in a later version. A short one has the same
 * bytes in both. It stays refused at an entry, where Go names the slots that its register arguments are only going to
 * fill.
 */
static bool find_location(const struct code_point *point, Dwarf_Die *die, unsigned name, Dwarf_Attribute *attribute)
{
	if (!dwarf_attr(die, name, attribute))
		return false;
	if (!point->is_entry && attribute->form == DW_FORM_block1 && *attribute->valp < 0x80)
		attribute->form = DW_FORM_exprloc;
	return true;
}

static struct location frame_base(const struct code_point *point)
{
	Dwarf_Attribute attribute;
	unsigned dwarf_register;
	Dwarf_Op *ops;
	size_t count;

	if (!find_location(point, point->function, DW_AT_frame_base, &attribute) ||
	    dwarf_getlocation_addr(&attribute, point->address, &ops, &count, 1) != 1 || count != 1)
		return location_unavailable(TOO_COMPLEX);
	if (ops->atom == DW_OP_call_frame_cfa)
		return canonical_frame_address(point);
	if (!names_register(ops, &dwarf_register))
		return location_unavailable(TOO_COMPLEX);
	if (!frame_is_as_in_body(point))
		return location_unavailable("the function's frame is not set up at this address");
	return register_plus(point, dwarf_register, 0);
}

static bool pushes_number(const Dwarf_Op *op, uint64_t *number)
{
	bool is_literal = op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31;

	*number = is_literal ? (uint64_t)(op->atom - DW_OP_lit0) : op->number;
	return is_literal || (op->atom >= DW_OP_const1u && op->atom <= DW_OP_consts);
}

static struct location first_term(const struct code_point *point, Dwarf_Attribute *attribute, Dwarf_Op *op)
{
	struct location term;
	Dwarf_Attribute inner;
	unsigned dwarf_register;
	uint64_t number;
	Dwarf_Op *ops;
	size_t count;

	if (pushes_number(op, &number))
		return constant(number);
	if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31)
		return register_plus(point, op->atom - DW_OP_breg0, op->number);
	switch (op->atom) {
	case DW_OP_bregx:
		return register_plus(point, op->number, op->number2);
	case DW_OP_call_frame_cfa:
		return canonical_frame_address(point);
	case DW_OP_fbreg:
		term = frame_base(point);
		term.offset = (int64_t)(term.offset + op->number);
		return term;
	case DW_OP_addr:
		term = constant(op->number);
		term.relative_to = BASE_FILE;
		return term;
	case DW_OP_entry_value:
	case DW_OP_GNU_entry_value:
		if (point->is_entry && dwarf_getlocation_attr(attribute, op, &inner) == 0 &&
		    dwarf_getlocation(&inner, &ops, &count) == 0 && count == 1 && names_register(ops, &dwarf_register))
			return register_plus(point, dwarf_register, 0);
		return location_unavailable(OPTIMISED_OUT);
	case DW_OP_GNU_parameter_ref:
		return location_unavailable(OPTIMISED_OUT);
	default:
		return location_unavailable(TOO_COMPLEX);
	}
}

static struct location evaluate(const struct code_point *point, Dwarf_Attribute *attribute, Dwarf_Op *ops, size_t count)
{
	unsigned dwarf_register;
	uint64_t number = 0;
	Dwarf_Block bytes;

	if (count == 0)
		return location_unavailable(OPTIMISED_OUT);
	if (count == 1 && names_register(ops, &dwarf_register))
		return register_plus(point, dwarf_register, 0);
	if (count == 1 && dwarf_getlocation_implicit_value(attribute, ops, &bytes) == 0 && bytes.length <= 8) {
		memcpy(&number, bytes.data, bytes.length);
		return constant(number);
	}
	struct location sum = first_term(point, attribute, ops);
	bool is_value = count > 1 && ops[count - 1].atom == DW_OP_stack_value;

	if (sum.kind == LOCATION_UNAVAILABLE)
		return sum;
	count -= is_value;
	for (size_t i = 1; i < count; i++) {
		if (ops[i].atom == DW_OP_plus_uconst)
			number = ops[i].number;
		else if (i + 1 < count && pushes_number(&ops[i], &number) &&
			 (ops[i + 1].atom == DW_OP_plus || ops[i + 1].atom == DW_OP_minus))
			number = ops[++i].atom == DW_OP_plus ? number : -number;
		else
			return location_unavailable(TOO_COMPLEX);
		sum.offset = (int64_t)(sum.offset + number);
	}
	sum.kind = is_value ? LOCATION_COMPUTED : LOCATION_MEMORY;
	sum.address_is_32_bit = !is_value && binary_word_size(point->file) == 4;
	return sum;
}

/* Whether the caller put the value there, so that it needs no prologue. ms_abi's prologue fills the caller's frame. */
static bool is_incoming(const struct code_point *point, const struct location *location)
{
	struct location frame = canonical_frame_address(point);

	if (location->base == NO_REGISTER)
		return true;
	if (location->kind == LOCATION_MEMORY && location->base == frame.base)
		return location->offset >= frame.offset &&
		       (point->is_entry ||
			(!point->file->arch->convention->may_store_in_callers_frame && !binary_is_go(point->file)));
	return abi_may_pass_in(point->file->arch, binary_is_go(point->file), location->base);
}

/* A tail call's own arguments overwrite those that came on the stack, and compilers do not record that. */
static bool is_preparing_tail_call(const struct code_point *point)
{
	struct instruction instruction;

	for (uint64_t at = point->address;
	     dwarf_haspc(point->function, at) > 0 && code_decode(point->file, at, &instruction); at += instruction.size)
		if (instruction.flow != FLOW_NEXT)
			return instruction.flow == FLOW_JUMP && dwarf_haspc(point->function, instruction.target) == 0;
	return false;
}

static bool is_single(const Dwarf_Attribute *attribute)
{
	return attribute->form == DW_FORM_exprloc || attribute->form == DW_FORM_block1;
}

/* An expression for a whole value, or for one piece of it. */
static struct location locate(const struct code_point *point, Dwarf_Attribute *attribute, Dwarf_Op *ops, size_t count)
{
	struct location location = evaluate(point, attribute, ops, count);

	if (location.kind != LOCATION_UNAVAILABLE && (is_single(attribute) || point->is_entry) &&
	    !is_incoming(point, &location) && !is_past_prologue(point))
		return location_unavailable(NOT_STORED_YET);
	if (!point->is_entry && location.kind == LOCATION_MEMORY && is_preparing_tail_call(point))
		return location_unavailable("a tail call may have overwritten it");
	return location;
}

static bool is_go_function(Dwarf_Die *function)
{
	Dwarf_Die unit;

	return dwarf_diecu(function, &unit, NULL, NULL) && dwarf_srclang(&unit) == DW_LANG_Go;
}

static struct location locate_pieces(const struct code_point *point, Dwarf_Attribute *attribute, Dwarf_Op *ops,
				     size_t count, struct type *type)
{
	struct location whole = location_unavailable(IN_SEVERAL_PLACES);
	VEC(struct location_piece) pieces = { 0 };
	uint64_t offset = 0;
	bool has_any = false;

	for (size_t first = 0, i = 0; i < count; i++) {
		/* The offsets of the pieces after it would not be in bytes. */
		if (ops[i].atom == DW_OP_bit_piece)
			break;
		if (ops[i].atom != DW_OP_piece)
			continue;
		struct location_piece piece = { offset, ops[i].number,
						locate(point, attribute, ops + first, i - first) };

		has_any |= piece.location.kind != LOCATION_UNAVAILABLE;
		vec_push(&point->file->arena, &pieces, piece);
		offset += piece.size;
		first = i + 1;
	}
	if (!has_any)
		return pieces.count ? pieces.items->location : location_unavailable(TOO_COMPLEX);
	if (offset != type->size && is_go_function(point->function) &&
	    !go_align_pieces(type, pieces.items, pieces.count))
		return location_unavailable("its DWARF location does not match its fields");
	whole.pieces = pieces.items;
	whole.piece_count = pieces.count;
	return whole;
}

static struct location locate_value(const struct code_point *point, Dwarf_Attribute *attribute, Dwarf_Op *ops,
				    size_t count, struct type *type)
{
	if (count > 1 && ops[count - 1].atom == DW_OP_piece && ops[count - 1].number >= type->size)
		count--;
	else if (count && (ops[count - 1].atom == DW_OP_piece || ops[count - 1].atom == DW_OP_bit_piece))
		return locate_pieces(point, attribute, ops, count, type);
	struct location location = locate(point, attribute, ops, count);

	/* For a sum with a value that it has spilled, clang 14 leaves out the load, and so describes an address. */
	if (location.kind == LOCATION_COMPUTED && count > 1 && (type->kind != TYPE_POINTER || count > 2) &&
	    (ops->atom == DW_OP_fbreg || location.base == point->file->arch->registers.sp))
		return location_unavailable(TOO_COMPLEX);
	/* gcc goes on naming a register for the whole struct when it holds only the first field. */
	if (!point->is_entry && type->kind == TYPE_STRUCT && location.kind == LOCATION_COMPUTED)
		return location_unavailable("a struct in a register is only known at the function's entry");
	return location;
}

struct location die_location(const struct code_point *point, Dwarf_Die *parameter, struct type *type)
{
	Dwarf_Addr base, start, end;
	Dwarf_Attribute attribute;
	ptrdiff_t at = 0;
	uint64_t value;
	Dwarf_Op *ops;
	size_t count;

	if (!find_location(point, parameter, DW_AT_location, &attribute))
		return die_constant(parameter, type, &value) ? constant(value) : location_unavailable(OPTIMISED_OUT);
	struct view_list views = views_of(point, parameter);

	while ((at = dwarf_getlocations(&attribute, at, &base, &start, &end, &ops, &count)) > 0) {
		if (!views_next_covers(&views, point, start, end))
			continue;
		return locate_value(point, &attribute, ops, count, type);
	}
	return location_unavailable(OPTIMISED_OUT);
}

bool die_lives_in_frame(Dwarf_Die *parameter)
{
	Dwarf_Attribute attribute;
	Dwarf_Op *ops;
	size_t count;

	return dwarf_attr(parameter, DW_AT_location, &attribute) && is_single(&attribute) &&
	       dwarf_getlocation(&attribute, &ops, &count) == 0 && count > 0 &&
	       (ops->atom == DW_OP_fbreg || (ops->atom >= DW_OP_breg0 && ops->atom <= DW_OP_breg31));
}

bool die_is_dropped(Dwarf_Die *parameter, const struct type *type)
{
	Dwarf_Addr base, start, end;
	Dwarf_Attribute attribute;
	uint64_t located = 0;
	ptrdiff_t at = 0;
	Dwarf_Op *ops;
	size_t count;

	if (!dwarf_attr(parameter, DW_AT_location, &attribute))
		return true;
	while (located < type->size &&
	       (at = dwarf_getlocations(&attribute, at, &base, &start, &end, &ops, &count)) > 0) {
		located = count && ops[count - 1].atom != DW_OP_piece ? type->size : 0;
		for (size_t i = 1; i < count; i++)
			if (ops[i].atom == DW_OP_piece && ops[i - 1].atom != DW_OP_piece)
				located += ops[i].number;
	}
	return located < type->size;
}

bool die_starts_in_register(Dwarf_Die *parameter)
{
	Dwarf_Addr base, start, end;
	Dwarf_Attribute attribute;
	unsigned dwarf_register;
	Dwarf_Op *ops;
	size_t count;

	return dwarf_attr(parameter, DW_AT_location, &attribute) &&
	       dwarf_getlocations(&attribute, 0, &base, &start, &end, &ops, &count) > 0 && count == 1 &&
	       names_register(ops, &dwarf_register);
}
