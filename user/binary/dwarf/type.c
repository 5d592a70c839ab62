#include "binary/dwarf/type.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "binary/dwarf/sequence.h"

/* Where a type's members or target come from, once they are needed. */
struct type_source {
	struct debug_info *info;
	Dwarf_Die die;
	unsigned dimension; /* one DIE describes all the dimensions of an array */
};

static const char *qualified_name(const struct scope *scope, struct arena *arena)
{
	Dwarf_Die die = scope->die;
	const char *name = dwarf_diename(&die);

	if (!scope->outer)
		return "";
	return arena_printf(arena, "%s::%s", qualified_name(scope->outer, arena), name ? name : "");
}

/* C lets two files give one name to different structs. Then neither is taken: the DIE's address is cleared. */
static bool note_definition(struct scope *scope, void *context)
{
	struct debug_info *info = context;
	struct arena scratch = { 0 };
	Dwarf_Die *die = &scope->die;

	if (!die_is_struct(die) || dwarf_hasattr(die, DW_AT_declaration) || !dwarf_diename(die))
		return true;
	const char *name = qualified_name(scope, &scratch);
	void **slot = hashmap_slot(&info->definitions, name, strlen(name));
	Dwarf_Die *known = *slot;

	if (!known)
		*slot = arena_copy(&info->file->arena, die, sizeof(*die));
	else if (known->addr && (dwarf_bytesize(known) != dwarf_bytesize(die) ||
				 die_number(known, DW_AT_decl_line, 0) != die_number(die, DW_AT_decl_line, 0)))
		known->addr = NULL;
	arena_free(&scratch);
	return true;
}

static Dwarf_Die *find_definition(struct debug_info *info, Dwarf_Die *declaration)
{
	struct scope scopes[MAX_DIE_DEPTH];
	struct arena scratch = { 0 };
	Dwarf_Die *dies = NULL, *definition = NULL;
	int count = dwarf_getscopes_die(declaration, &dies);

	if (!info->definitions_are_listed) {
		info->definitions_are_listed = true;
		debug_info_walk(info, note_definition, info);
	}
	if (count > 0 && count <= MAX_DIE_DEPTH) {
		for (int i = 0; i < count; i++)
			scopes[i] = (struct scope){ dies[i], i + 1 < count ? &scopes[i + 1] : NULL };
		const char *name = qualified_name(scopes, &scratch);

		definition = hashmap_get(&info->definitions, name, strlen(name));
	}
	free(dies);
	arena_free(&scratch);
	return definition && definition->addr ? definition : NULL;
}

static void complete(struct debug_info *info, Dwarf_Die *type)
{
	if (die_reference(type, DW_AT_signature, type) || !die_is_struct(type) ||
	    !dwarf_hasattr(type, DW_AT_declaration))
		return;
	/* Finding a declaration's scopes reads its whole unit, so the answer is kept, under the DIE's address. */
	void **slot = hashmap_slot(&info->definitions, &type->addr, sizeof(type->addr));

	if (!*slot) {
		Dwarf_Die *definition = find_definition(info, type);

		*slot = definition ? definition : arena_copy(&info->file->arena, type, sizeof(*type));
	}
	*type = *(Dwarf_Die *)*slot;
}

bool die_plain_type(struct debug_info *info, Dwarf_Die *owner, Dwarf_Die *plain)
{
	if (!die_reference(owner, DW_AT_type, plain) || dwarf_peel_type(plain, plain) != 0)
		return false;
	complete(info, plain);
	return true;
}

bool die_is_field(Dwarf_Die *child)
{
	return dwarf_tag(child) == DW_TAG_inheritance ||
	       (dwarf_tag(child) == DW_TAG_member && !dwarf_hasattr(child, DW_AT_declaration));
}

bool die_bit_offset(Dwarf_Die *field, uint64_t *bit_offset)
{
	Dwarf_Attribute attribute;
	Dwarf_Word bytes = 0;
	Dwarf_Sword from_top;
	Dwarf_Die type;
	Dwarf_Op *ops;
	size_t count;

	if (dwarf_attr(field, DW_AT_data_member_location, &attribute) && dwarf_formudata(&attribute, &bytes) != 0) {
		if (dwarf_getlocation(&attribute, &ops, &count) != 0 || count != 1 || ops->atom != DW_OP_plus_uconst)
			return false;
		bytes = ops->number;
	}
	*bit_offset = die_number(field, DW_AT_data_bit_offset, bytes * 8);
	/* Before DWARF 5, a bit field is placed from the top bit of the word that holds it. */
	if (dwarf_formsdata(dwarf_attr(field, DW_AT_bit_offset, &attribute), &from_top) == 0) {
		Dwarf_Word word = die_number(field, DW_AT_byte_size, 0);

		if (!word && (!die_reference(field, DW_AT_type, &type) || dwarf_aggregate_size(&type, &word) != 0))
			return false;
		*bit_offset += word * 8 - (uint64_t)from_top - die_number(field, DW_AT_bit_size, 0);
	}
	return true;
}

bool die_constant(Dwarf_Die *die, const struct type *type, uint64_t *value)
{
	Dwarf_Attribute attribute;
	Dwarf_Sword negative;

	if (!dwarf_attr_integrate(die, DW_AT_const_value, &attribute))
		return false;
	if (attribute.form == DW_FORM_sdata || attribute.form == DW_FORM_implicit_const) {
		if (dwarf_formsdata(&attribute, &negative) != 0)
			return false;
		*value = negative;
	} else if (dwarf_formudata(&attribute, value) != 0) {
		return false;
	}
	if (type->size > 0 && type->size < 8) {
		unsigned spare = 64 - 8 * type->size;

		*value = type->is_signed ? (uint64_t)((int64_t)(*value << spare) >> spare) : *value << spare >> spare;
	}
	return true;
}

/* The array's dimension of that number, from the outermost. An array of unknown length has none. */
static bool array_length(Dwarf_Die *array, unsigned dimension, uint64_t *length)
{
	die_each_child(child, array) {
		if (dwarf_tag(child) != DW_TAG_subrange_type || dimension--)
			continue;
		*length = die_number(child, DW_AT_count, die_number(child, DW_AT_upper_bound, UINT64_MAX) + 1);
		return true;
	}
	return false;
}

static const char *spell(struct arena *arena, Dwarf_Die *owner, int depth);

static const char *spell_array(struct arena *arena, Dwarf_Die *array, unsigned dimension, int depth)
{
	const char *name = spell(arena, array, depth + 1);
	uint64_t length;

	while (dimension < MAX_DIE_DEPTH && array_length(array, dimension++, &length))
		name = length ? arena_printf(arena, "%s[%" PRIu64 "]", name, length)
			      : arena_printf(arena, "%s[]", name);
	return name;
}

static const char *spell_tagged(struct arena *arena, const char *keyword, Dwarf_Die *type)
{
	const char *name = dwarf_diename(type);

	return arena_printf(arena, "%s %s", keyword, name ? name : "{...}");
}

static const char *spell_type(struct arena *arena, Dwarf_Die type, int depth)
{
	const char *inner;

	die_reference(&type, DW_AT_signature, &type);
	int tag = dwarf_tag(&type);

	switch (tag) {
	case DW_TAG_structure_type:
		return spell_tagged(arena, "struct", &type);
	case DW_TAG_union_type:
		return spell_tagged(arena, "union", &type);
	case DW_TAG_enumeration_type:
		return spell_tagged(arena, "enum", &type);
	case DW_TAG_array_type:
		return spell_array(arena, &type, 0, depth);
	case DW_TAG_subroutine_type:
		return "function";
	default:
		break;
	}
	if (dwarf_diename(&type))
		return arena_strdup(arena, dwarf_diename(&type) ?: "");
	inner = spell(arena, &type, depth + 1);
	if (tag == DW_TAG_pointer_type)
		return arena_printf(arena, "%s%s*", inner, text_ends_with(inner, "*") ? "" : " ");
	if (tag == DW_TAG_reference_type || tag == DW_TAG_rvalue_reference_type)
		return arena_printf(arena, "%s %s", inner, tag == DW_TAG_reference_type ? "&" : "&&");
	if (tag == DW_TAG_const_type && !text_ends_with(inner, "*") && !text_starts_with(inner, "const "))
		return arena_printf(arena, "const %s", inner);
	return inner;
}

static const char *spell(struct arena *arena, Dwarf_Die *owner, int depth)
{
	Dwarf_Die type;

	return depth > MAX_DIE_DEPTH || !die_reference(owner, DW_AT_type, &type) ? "void"
										 : spell_type(arena, type, depth);
}

static void describe_base(struct type *type, Dwarf_Die *die)
{
	uint64_t encoding = die_number(die, DW_AT_encoding, 0);
	const char *name = dwarf_diename(die);

	type->is_signed = encoding == DW_ATE_signed || encoding == DW_ATE_signed_char;
	type->is_big_endian = type->size > 1 && die_number(die, DW_AT_endianity, DW_END_default) == DW_END_big;
	if (encoding == DW_ATE_float)
		type->kind = TYPE_FLOAT;
	else if (type->size == 1 && name && (text_equals(name, "char") || text_equals(name, "char8_t")))
		type->kind = TYPE_CHAR;
	else if (type->is_signed || encoding == DW_ATE_unsigned || encoding == DW_ATE_unsigned_char ||
		 encoding == DW_ATE_boolean || encoding == DW_ATE_UTF || encoding == DW_ATE_address)
		type->kind = TYPE_INTEGER;
}

static bool enum_is_signed(struct debug_info *info, Dwarf_Die *die)
{
	Dwarf_Attribute value;
	Dwarf_Sword number;
	Dwarf_Die base;
	uint64_t encoding = die_number(die_plain_type(info, die, &base) ? &base : die, DW_AT_encoding, 0);

	if (encoding)
		return encoding == DW_ATE_signed || encoding == DW_ATE_signed_char;
	die_each_child(child, die)
		if (dwarf_attr(child, DW_AT_const_value, &value) && value.form == DW_FORM_sdata &&
		    dwarf_formsdata(&value, &number) == 0 && number < 0)
			return true;
	return false;
}

static void describe_enum(struct debug_info *info, struct type *type, Dwarf_Die *die)
{
	type->kind = TYPE_ENUM;
	type->is_signed = enum_is_signed(info, die);
	die_each_child(child, die) {
		struct label label = { .name = die_kept_name(info->file, child) };

		if (dwarf_tag(child) == DW_TAG_enumerator && label.name && die_constant(child, type, &label.value))
			vec_push(&info->file->arena, &type->enumerators, label);
	}
}

/* gcc and clang both write: dup, deref, a constant, minus, deref, plus. */
static bool find_vtable_offset(Dwarf_Die *base, int64_t *offset)
{
	Dwarf_Attribute attribute;
	Dwarf_Op *ops;
	size_t count;

	if (!dwarf_attr(base, DW_AT_data_member_location, &attribute) ||
	    dwarf_getlocation(&attribute, &ops, &count) != 0 || count != 6 || ops[0].atom != DW_OP_dup ||
	    ops[1].atom != DW_OP_deref || ops[3].atom != DW_OP_minus || ops[4].atom != DW_OP_deref ||
	    ops[5].atom != DW_OP_plus)
		return false;
	bool is_literal = ops[2].atom >= DW_OP_lit0 && ops[2].atom <= DW_OP_lit31;

	*offset = (int64_t)(0 - (is_literal ? (uint64_t)(ops[2].atom - DW_OP_lit0) : ops[2].number));
	return is_literal || (ops[2].atom >= DW_OP_const1u && ops[2].atom <= DW_OP_consts);
}

static struct type *first_template_argument(struct debug_info *info, Dwarf_Die *die)
{
	die_each_child(child, die)
		if (dwarf_tag(child) == DW_TAG_template_type_parameter)
			return die_type(info, child);
	return NULL;
}

static void expand_struct(struct type *type)
{
	struct type_source *source = type->source;

	die_each_child(child, &source->die) {
		struct member member = { .bit_size = die_number(child, DW_AT_bit_size, 0) };
		struct virtual_base base = { 0 };

		if (dwarf_tag(child) == DW_TAG_inheritance && find_vtable_offset(child, &base.vtable_offset)) {
			base.type = die_type(source->info, child);
			vec_push(&source->info->file->arena, &type->virtual_bases, base);
		}
		if (!die_is_field(child) || !die_bit_offset(child, &member.bit_offset))
			continue;
		member.name = die_kept_name(source->info->file, child);
		member.type = die_type(source->info, child);
		vec_push(&source->info->file->arena, &type->members, member);
	}
	struct type *argument =
		sequence_needs_argument(&source->die) ? first_template_argument(source->info, &source->die) : NULL;

	type->sequence = die_sequence(source->info, &source->die, type, argument);
}

static void expand_pointer(struct type *type)
{
	struct type_source *source = type->source;

	type->target = die_type(source->info, &source->die);
}

static void expand_array(struct type *type)
{
	struct type_source row = *(struct type_source *)type->source;
	struct arena *arena = &row.info->file->arena;
	uint64_t length, row_length;

	if (!array_length(&row.die, row.dimension++, &length) || !array_length(&row.die, row.dimension, &row_length)) {
		expand_pointer(type);
		return;
	}
	type->target = arena_new(arena, struct type);
	*type->target = (struct type){
		.kind = TYPE_ARRAY,
		.name = spell_array(arena, &row.die, row.dimension, 0),
		.size = length ? type->size / length : 0,
		.expand = expand_array,
		.source = arena_copy(arena, &row, sizeof(row)),
	};
}

/* libdw cannot size an array in one of dwz's partial units, which name no language. */
static uint64_t size_of(struct debug_info *info, Dwarf_Die type)
{
	uint64_t elements = 1, length;
	Dwarf_Word size;

	for (int depth = 0; dwarf_tag(&type) == DW_TAG_array_type; depth++) {
		for (unsigned i = 0; i < MAX_DIE_DEPTH && array_length(&type, i, &length); i++)
			elements *= length;
		if (depth == MAX_DIE_DEPTH || !array_length(&type, 0, &length) || !die_plain_type(info, &type, &type))
			return 0;
	}
	return dwarf_aggregate_size(&type, &size) == 0 ? elements * size : 0;
}

static void describe(struct debug_info *info, struct type *type, Dwarf_Die *die)
{
	unsigned word = binary_word_size(info->file);
	Dwarf_Die member;

	type->size = size_of(info, *die);
	switch (dwarf_tag(die)) {
	case DW_TAG_base_type:
		describe_base(type, die);
		return;
	case DW_TAG_enumeration_type:
		describe_enum(info, type, die);
		return;
	case DW_TAG_pointer_type:
	case DW_TAG_reference_type:
	case DW_TAG_rvalue_reference_type:
	case DW_TAG_unspecified_type: /* nullptr_t */
		type->kind = TYPE_POINTER;
		type->is_reference = dwarf_tag(die) == DW_TAG_reference_type ||
				     dwarf_tag(die) == DW_TAG_rvalue_reference_type ||
				     text_starts_with(dwarf_diename(die) ?: "", "&");
		type->size = word;
		type->expand = expand_pointer;
		break;
	case DW_TAG_ptr_to_member_type:
		type->size = die_plain_type(info, die, &member) && dwarf_tag(&member) == DW_TAG_subroutine_type
				     ? 2 * word
				     : word;
		return;
	case DW_TAG_array_type:
		type->kind = TYPE_ARRAY;
		type->expand = expand_array;
		break;
	default:
		if (!die_is_struct(die))
			return;
		if (dwarf_hasattr(die, DW_AT_declaration)) {
			die_complete_std_string(info, die, type);
			return;
		}
		type->kind = TYPE_STRUCT;
		type->expand = expand_struct;
	}
	type->source =
		arena_copy(&info->file->arena, &(struct type_source){ info, *die, 0 }, sizeof(struct type_source));
}

static void note_names(struct type *type, Dwarf_Die die)
{
	for (int depth = 0; depth < MAX_DIE_DEPTH; depth++) {
		type_note_name(type, dwarf_diename(&die) ?: "");
		if (!die_reference(&die, DW_AT_type, &die))
			return;
	}
}

struct type *type_of_die(struct debug_info *info, Dwarf_Die *declared)
{
	void **slot = hashmap_slot(&info->types, &declared->addr, sizeof(declared->addr));
	Dwarf_Die plain;

	if (*slot)
		return *slot;
	struct type *type = *slot = arena_new(&info->file->arena, struct type);

	type->name = spell_type(&info->file->arena, *declared, 0);
	if (dwarf_peel_type(declared, &plain) == 0) {
		complete(info, &plain);
		describe(info, type, &plain);
	}
	if (type->kind == TYPE_INTEGER)
		note_names(type, *declared);
	return type;
}

struct type *die_type(struct debug_info *info, Dwarf_Die *owner)
{
	static struct type nothing = { .kind = TYPE_OPAQUE, .name = "void" };
	Dwarf_Die declared;

	return die_reference(owner, DW_AT_type, &declared) ? type_of_die(info, &declared) : &nothing;
}
