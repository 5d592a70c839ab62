#include "base/type.h"

#include "base/text.h"

/* Damaged debug information can make a struct contain itself. */
#define MAX_ANONYMOUS_DEPTH 8
#define MAX_MEMBERS 65536

#define INTEGER(type_name, bytes, sign)                                                                                \
	{                                                                                                              \
		.kind = TYPE_INTEGER, .name = (type_name), .size = (bytes), .is_signed = (sign)                        \
	}

struct type *type_integer(unsigned size, bool is_signed)
{
	static struct type integers[][2] = {
		{ INTEGER("u8", 1, false), INTEGER("s8", 1, true) },
		{ INTEGER("u16", 2, false), INTEGER("s16", 2, true) },
		{ INTEGER("u32", 4, false), INTEGER("s32", 4, true) },
		{ INTEGER("u64", 8, false), INTEGER("s64", 8, true) },
	};

	return &integers[__builtin_ctz(size | 8)][is_signed];
}

struct type *type_register(unsigned size)
{
	static struct type registers[] = {
		{ .kind = TYPE_INTEGER, .name = "s32", .size = 4, .is_signed = true, .is_assumed = true },
		{ .kind = TYPE_INTEGER, .name = "s64", .size = 8, .is_signed = true, .is_assumed = true },
	};

	return &registers[size == 8];
}

struct type *type_float(unsigned size)
{
	static struct type single = { .kind = TYPE_FLOAT, .name = "float", .size = 4 };
	static struct type twice = { .kind = TYPE_FLOAT, .name = "double", .size = 8 };

	return size == 4 ? &single : &twice;
}

struct type *type_string(void)
{
	static struct type character = { .kind = TYPE_CHAR, .name = "char", .size = 1, .is_signed = true };
	static struct type string = { .kind = TYPE_POINTER, .name = "char *", .size = 8, .target = &character };

	return &string;
}

static void ensure_expanded(struct type *type)
{
	void (*expand)(struct type *) = type->expand;

	if (expand) {
		type->expand = NULL;
		expand(type);
	}
}

struct type *type_target(struct type *type)
{
	if (type->kind != TYPE_POINTER && type->kind != TYPE_ARRAY)
		return NULL;
	ensure_expanded(type);
	return type->target;
}

bool type_is_string(struct type *type)
{
	struct type *target = type_target(type);

	return target && target->kind == TYPE_CHAR;
}

const struct sequence *type_sequence(struct type *type)
{
	if (type->kind == TYPE_STRUCT)
		ensure_expanded(type);
	return type->sequence;
}

void type_note_name(struct type *type, const char *name)
{
	type->is_wide_char |=
		text_equals(name, "wchar_t") || text_equals(name, "char16_t") || text_equals(name, "char32_t");
	type->is_big_endian |=
		text_equals(name, "__be16") || text_equals(name, "__be32") || text_equals(name, "__be64");
}

static void list_members(struct type *type, uint64_t bit_offset, int depth, struct arena *arena, member_list *members)
{
	if (type->kind != TYPE_STRUCT || depth > MAX_ANONYMOUS_DEPTH)
		return;
	ensure_expanded(type);
	vec_each(member, &type->members) {
		if (members->count >= MAX_MEMBERS)
			return;
		if (member->name)
			vec_push(arena, members, *member)->bit_offset += bit_offset;
		else
			list_members(member->type, bit_offset + member->bit_offset, depth + 1, arena, members);
	}
}

void type_list_members(struct type *type, struct arena *arena, member_list *members)
{
	list_members(type, 0, 0, arena, members);
}

static void list_virtual_bases(struct type *type, uint64_t offset, int depth, struct arena *arena,
			       virtual_base_list *bases)
{
	if (type->kind != TYPE_STRUCT || depth > MAX_ANONYMOUS_DEPTH || bases->count >= MAX_MEMBERS)
		return;
	ensure_expanded(type);
	vec_each(base, &type->virtual_bases)
		vec_push(arena, bases, *base)->vptr_offset += offset;
	vec_each(member, &type->members)
		if (!member->name)
			list_virtual_bases(member->type, offset + member->bit_offset / 8, depth + 1, arena, bases);
}

void type_list_virtual_bases(struct type *type, struct arena *arena, virtual_base_list *bases)
{
	list_virtual_bases(type, 0, 0, arena, bases);
}

const char *label_name(const label_list *labels, uint64_t value)
{
	vec_each(label, labels)
		if (label->value == value)
			return label->name;
	return NULL;
}
