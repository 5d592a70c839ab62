/* One model of C types for DWARF, BTF, provider files and state notes. Typedefs and qualifiers are looked through. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/vec.h"

enum type_kind {
	TYPE_OPAQUE, /* void, a function, or a struct that was only declared */
	TYPE_INTEGER,
	TYPE_CHAR, /* plain char: a pointer to it, or an array of it, is a string */
	TYPE_ENUM,
	TYPE_FLOAT,
	TYPE_POINTER,
	TYPE_ARRAY,
	TYPE_STRUCT, /* unions and classes too */
};

struct label {
	uint64_t value; /* sign-extended if the type is signed */
	const char *name;
};

typedef VEC(struct label) label_list;

struct member {
	const char *name; /* NULL for an anonymous struct or union, and for a base class */
	struct type *type;
	uint64_t bit_offset;
	uint32_t bit_size; /* 0 unless it is a bit field */
};

/* A C++ base class whose place differs between objects, and is kept in each object's vtable. */
struct virtual_base {
	struct type *type;
	uint64_t vptr_offset;  /* of the pointer to that vtable, in the object */
	int64_t vtable_offset; /* from where it points, to the base's distance from the pointer itself */
};

/* A struct that stands for elements elsewhere: a string, a slice or a vector of Go, Rust or C++. */
struct sequence {
	struct member data;
	struct member length; /* in elements; it has no type if a terminator ends the text */
	struct type *element;
	bool has_end; /* `length` is no count, but points just past the last element */
	bool is_text;
	bool has_short_form; /* libc++'s string: unless bit 0 is set, byte 0 has the length, and the text follows it */
};

typedef VEC(struct virtual_base) virtual_base_list;

struct type {
	enum type_kind kind;
	const char *name; /* as it was declared: "size_t", "struct file *" */
	uint64_t size;
	bool is_signed;
	bool is_assumed;     /* nothing describes the value, so it is taken to fill its register */
	bool is_wide_char;   /* wchar_t, char16_t or char32_t: a pointer to it, or an array of it, is a string */
	bool is_big_endian;  /* such as the kernel's __be16 */
	bool is_reference;   /* a pointer that stands for its target, in C++ or Rust */
	bool is_ip_address;  /* it is shown as ntop() gives it */
	bool is_flags;	     /* its enumerators are masks */
	bool is_kernel_code; /* an address that is shown as its function's name */
	label_list enumerators;

	/* Type graphs are huge and cyclic, so these are filled by `expand` at their first use. */
	struct type *target;
	VEC(struct member) members;
	virtual_base_list virtual_bases;
	const struct sequence *sequence;
	void (*expand)(struct type *type);
	void *source;
	uint64_t source_id;
};

/* A shared type of 1, 2, 4 or 8 bytes, named "u32" or "s8". */
struct type *type_integer(unsigned size, bool is_signed);
/* The shared, assumed type of a register of 4 or 8 bytes. */
struct type *type_register(unsigned size);
/* A shared type of 4 or 8 bytes. */
struct type *type_float(unsigned size);
/* The shared type "char *". */
struct type *type_string(void);

/* What a pointer points to, or an array's element; NULL for other kinds. */
struct type *type_target(struct type *type);
bool type_is_string(struct type *type);
/* NULL for any other type. */
const struct sequence *type_sequence(struct type *type);
/* Notes what the name of a typedef, or of a basic type, says of the type. Call it for each name in the chain. */
void type_note_name(struct type *type, const char *name);

typedef VEC(struct member) member_list;

/* Appends a struct's named members, those of anonymous members and base classes too, with offsets from its start. */
void type_list_members(struct type *type, struct arena *arena, member_list *members);
/* Appends the virtual bases of a class and of its ordinary bases. type_list_members() leaves out their members. */
void type_list_virtual_bases(struct type *type, struct arena *arena, virtual_base_list *bases);

/* The first name for the value, or NULL. */
const char *label_name(const label_list *labels, uint64_t value);
