/*
 * No attribute says that a struct is a string or a slice, except in Go. So each is known by its name together with the
 * names of its fields. Offsets always come from DWARF: Rust reorders fields from one release to the next.
 */
#include "binary/dwarf/sequence.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"

/* From Go's cmd/internal/dwarf and reflect.Kind. */
#define DW_AT_GO_KIND 0x2900
#define GO_KIND_SLICE 23
#define GO_KIND_STRING 24

#define STD_STRING_INLINE_BYTES 16
#define LIBCXX_STRING "basic_string<char, std::__1::char_traits<char>, std::__1::allocator<char>"

struct layout {
	const char *prefix;	   /* of the struct's name */
	const char *data, *length; /* fields, with '.' between the levels */
	bool is_text, has_end;
	bool is_untyped; /* the pointer is to bytes, and the element is the first template argument */
};

static const struct layout go_string = { "", "str", "len", .is_text = true };
static const struct layout go_slice = { "", "array", "len", .is_text = false };

static const struct layout layouts[] = {
	/* Rust */
	{ "&str", "data_ptr", "length", .is_text = true },
	{ "&mut str", "data_ptr", "length", .is_text = true },
	{ "alloc::boxed::Box<str,", "data_ptr", "length", .is_text = true },
	{ "String", "vec.buf", "vec.len", .is_text = true },
	{ "&[", "data_ptr", "length", .is_text = false },
	{ "&mut [", "data_ptr", "length", .is_text = false },
	{ "alloc::boxed::Box<[", "data_ptr", "length", .is_text = false },
	{ "Vec<", "buf", "len", .is_untyped = true },
	/* libstdc++. Its string from before C++11 keeps the length elsewhere, but has a terminator. */
	{ "basic_string<", "_M_dataplus._M_p", "_M_string_length", .is_text = true },
	{ "basic_string<", "_M_dataplus._M_p", NULL, .is_text = true },
	{ "basic_string_view<", "_M_str", "_M_len", .is_text = true },
	{ "vector<", "_M_impl._M_start", "_M_impl._M_finish", .has_end = true },
	{ "span<", "_M_ptr", "_M_extent._M_extent_value", .is_text = false },
	/* libc++ */
	{ "basic_string_view<", "__data_", "__size_", .is_text = true },
	{ "basic_string_view<", "__data", "__size", .is_text = true },
	{ "vector<", "__begin_", "__end_", .has_end = true },
};

/* Each narrows `field` to a part of it, whose offset is still from the outermost struct. */

static bool enter_path(struct member *field, const char *path, struct arena *scratch)
{
	size_t length = strcspn(path, ".");
	member_list members = { 0 };

	type_list_members(field->type, scratch, &members);
	vec_each(member, &members) {
		if (strlen(member->name) != length || strncmp(member->name, path, length) != 0)
			continue;
		member->bit_offset += field->bit_offset;
		*field = *member;
		return !path[length] || enter_path(field, path + length + 1, scratch);
	}
	return false;
}

/* Rust wraps a vector's pointer in several structs, which differ between releases. */
static bool enter_pointer(struct member *field, struct arena *scratch)
{
	static const char *const wrappers[] = { "inner", "ptr", "pointer", "pointer" };

	for (size_t i = 0; i < COUNT_OF(wrappers); i++)
		enter_path(field, wrappers[i], scratch);
	return field->type->kind == TYPE_POINTER;
}

static const struct sequence *match(struct debug_info *info, struct type *type, struct type *argument,
				    const struct layout *layout)
{
	struct sequence found = {
		.data.type = type, .length.type = type, .is_text = layout->is_text, .has_end = layout->has_end
	};
	struct arena scratch = { 0 };
	bool fits = enter_path(&found.data, layout->data, &scratch) && enter_pointer(&found.data, &scratch) &&
		    (!layout->length || enter_path(&found.length, layout->length, &scratch));

	arena_free(&scratch);
	if (!fits)
		return NULL;
	if (!layout->length)
		found.length.type = NULL;
	else if (found.length.type->kind != (layout->has_end ? TYPE_POINTER : TYPE_INTEGER))
		return NULL;
	found.element = layout->is_untyped ? argument : type_target(found.data.type);
	return found.element && found.element->size ? arena_copy(&info->file->arena, &found, sizeof(found)) : NULL;
}

/* Its fields are renamed from release to release, but ABI version 1 fixes them: a capacity, a length, a pointer. */
static const struct sequence *libcxx_string(struct debug_info *info)
{
	unsigned word = binary_word_size(info->file);
	struct sequence sequence = {
		.data = { "__data_", type_string(), .bit_offset = word * 16ULL },
		.length = { "__size_", type_integer(word, false), .bit_offset = word * 8ULL },
		.element = type_target(type_string()),
		.is_text = true,
		.has_short_form = true,
	};

	return arena_copy(&info->file->arena, &sequence, sizeof(sequence));
}

bool sequence_needs_argument(Dwarf_Die *die)
{
	for (size_t i = 0; i < COUNT_OF(layouts); i++)
		if (layouts[i].is_untyped && text_starts_with(dwarf_diename(die) ?: "", layouts[i].prefix))
			return true;
	return false;
}

const struct sequence *die_sequence(struct debug_info *info, Dwarf_Die *die, struct type *type, struct type *argument)
{
	uint64_t go_kind = die_number(die, DW_AT_GO_KIND, 0);
	const char *name = dwarf_diename(die) ?: "";
	const struct sequence *found = NULL;

	if (go_kind == GO_KIND_STRING || go_kind == GO_KIND_SLICE)
		return match(info, type, argument, go_kind == GO_KIND_STRING ? &go_string : &go_slice);
	if (text_starts_with(name, LIBCXX_STRING))
		return libcxx_string(info);
	/* A vector of bool has a bit for each element. */
	if (text_starts_with(name, "vector<bool,"))
		return NULL;
	for (size_t i = 0; i < COUNT_OF(layouts) && !found; i++)
		if (text_starts_with(name, layouts[i].prefix))
			found = match(info, type, argument, &layouts[i]);
	return found;
}

static bool is_in_namespace(Dwarf_Die *die, const char *name)
{
	Dwarf_Die *scopes = NULL;
	bool is_in = dwarf_getscopes_die(die, &scopes) > 1 && text_equals(dwarf_diename(&scopes[1]) ?: "", name);

	free(scopes);
	return is_in;
}

/* The layout is part of libstdc++'s ABI: a pointer, a length, and room for a short text. */
void die_complete_std_string(struct debug_info *info, Dwarf_Die *declaration, struct type *type)
{
	const char *name = dwarf_diename(declaration) ?: "";
	unsigned word = binary_word_size(info->file);
	struct arena *arena = &info->file->arena;

	if (text_starts_with(name, LIBCXX_STRING)) {
		type->kind = TYPE_STRUCT;
		type->size = 3ULL * word;
		type->sequence = libcxx_string(info);
		return;
	}
	if (!text_starts_with(name, "basic_string<char, std::char_traits<char>, std::allocator<char>") ||
	    !is_in_namespace(declaration, "__cxx11"))
		return;
	struct sequence sequence = {
		.data = { "_M_p", .type = type_string() },
		.length = { "_M_string_length", type_integer(word, false), .bit_offset = word * 8ULL },
		.element = type_target(type_string()),
		.is_text = true,
	};

	type->kind = TYPE_STRUCT;
	type->size = 2 * word + STD_STRING_INLINE_BYTES;
	vec_push(arena, &type->members, sequence.data);
	vec_push(arena, &type->members, sequence.length);
	type->sequence = arena_copy(arena, &sequence, sizeof(sequence));
}
