#include "value/members.h"

#include "base/error.h"
#include "base/match.h"
#include "base/text.h"
#include "lang/c_types.h"
#include "value/arithmetic.h"

/* Damaged debug information can make a class its own base. */
#define MAX_VIRTUAL_DEPTH 4

/* In the Itanium C++ ABI, the object's vtable says how far the base is from the object's pointer to that vtable. */
int access_virtual_base(struct steps *steps, struct access *access, const struct virtual_base *base)
{
	unsigned size = access->fetch.pointer_size;

	if (access_add_offset(steps, access, (int64_t)base->vptr_offset) || access_address(steps, access) ||
	    access_to_operand(steps, access) < 0 || access_dereference(steps, access))
		return -1;
	struct access distance = *access;

	distance.type = untyped_word(size);
	if (access_dereference(steps, &distance) || access_add_offset(steps, &distance, base->vtable_offset))
		return -1;
	distance.type = type_integer(size, true);
	int operand = access_to_operand(steps, &distance);

	access->type = base->type;
	return operand < 0 ? -1 : access_add_scaled(steps, access, (uint8_t)operand, 1);
}

struct field_search {
	struct arena *arena;
	struct near_matches near;
	struct member found;
	struct virtual_base path[MAX_VIRTUAL_DEPTH];
	size_t depth;
};

static bool find_field(struct field_search *search, struct type *type, size_t depth)
{
	member_list members = { 0 };
	virtual_base_list bases = { 0 };

	type_list_members(type, search->arena, &members);
	vec_each(member, &members) {
		if (text_equals(member->name, search->near.wanted)) {
			search->found = *member;
			search->depth = depth;
			return true;
		}
		near_matches_offer(&search->near, member->name);
	}
	if (depth < MAX_VIRTUAL_DEPTH)
		type_list_virtual_bases(type, search->arena, &bases);
	vec_each(base, &bases) {
		search->path[depth] = *base;
		if (find_field(search, base->type, depth + 1))
			return true;
	}
	return false;
}

int access_field(struct steps *steps, struct access *access, const char *name)
{
	struct field_search search = { steps->arena, .near.wanted = name };

	if (access->type->kind != TYPE_STRUCT)
		return fail_input_hint(
			"without debug information, cast it to a type from --types, or add an offset: *(V+16)",
			"%s: %s has no known fields", access->text, access->type->name);
	if (!find_field(&search, access->type, 0)) {
		error_set(STATUS_BAD_INPUT, "%s: %s has no field %s", access->text, access->type->name, name);
		return search.near.count ? fail_hint("%s", near_matches_question(&search.near, steps->arena)) : -1;
	}
	for (size_t i = 0; i < search.depth; i++)
		if (access_virtual_base(steps, access, &search.path[i]))
			return -1;
	access->is_number = access->is_hex = false;
	return access_member(access, &search.found);
}

const struct sequence *access_sequence(const struct access *access)
{
	return type_sequence(access->type->is_reference ? type_target(access->type) : access->type);
}

/* `value` becomes `otherwise` where the bit is 0. A value has no branches, so this is otherwise + difference * bit. */
static int choose(struct steps *steps, struct access *value, struct access otherwise, struct access bit)
{
	value->type = otherwise.type;
	if (access_operate(steps, value, PK_SUBTRACT, &otherwise) || access_operate(steps, value, PK_MULTIPLY, &bit))
		return -1;
	return access_operate(steps, value, PK_ADD, &otherwise);
}

static int allow_for_short_form(struct steps *steps, struct access object, struct access *data, struct access *count)
{
	struct type *word = type_integer(object.fetch.pointer_size, false);
	struct access one = access_constant(&object, 1, word), is_long = object;

	is_long.type = type_integer(1, false);
	if (access_convert(steps, &is_long, word) || access_to_operand(steps, &is_long) < 0)
		return -1;
	struct access short_length = is_long;

	if (access_operate(steps, &is_long, PK_AND, &one) ||
	    access_operate(steps, &short_length, PK_SHIFT_RIGHT, &one) || access_add_offset(steps, &object, 1) ||
	    access_address(steps, &object) || access_convert(steps, &object, word))
		return -1;
	return choose(steps, count, short_length, is_long) ? -1 : choose(steps, data, object, is_long);
}

int access_open_sequence(struct steps *steps, struct access *access, struct access *count)
{
	if (access->type->kind == TYPE_POINTER && access_dereference(steps, access))
		return -1;
	const struct sequence *sequence = type_sequence(access->type);
	const char *name = arena_printf(steps->arena, "%s *", sequence->element->name);
	struct type *pointer = c_type_pointer(name, sequence->element, steps->arena);
	struct access object = *access;

	pointer->size = access->fetch.pointer_size;
	*count = *access;
	count->type = NULL;
	if (access_member(access, &sequence->data) ||
	    (sequence->length.type && access_member(count, &sequence->length)))
		return -1;
	if (sequence->has_short_form && allow_for_short_form(steps, object, access, count))
		return -1;
	access->type = pointer;
	access->name = NULL;
	if (!sequence->has_end)
		return 0;
	struct access start = *access;

	count->type = pointer;
	return access_operate(steps, count, PK_SUBTRACT, &start);
}
