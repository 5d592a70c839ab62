/* A typed object, with the fetch that leads to it, and what can be done to one: fields, elements and reading. */
#pragma once

#include "base/location.h"
#include "lang/value.h"
#include "plan/schema.h"
#include "tables.h"

typedef VEC(struct pk_fetch) fetch_list;

/* An object, part way through an expression. */
struct access {
	const char *text;	      /* for errors */
	const char *name;	      /* of the last argument or field, or NULL */
	const struct argument *root;  /* the argument or variable, while the object is the whole of it; else NULL */
	const char *unavailable;      /* why, if the fetch is from nowhere */
	const struct location *split; /* the pieces of the value that this is a part of, if no one of them holds it */
	uint64_t split_bit;	      /* where in that value it starts */
	struct pk_fetch fetch;
	struct type *type;
	bool is_kernel_type;
	bool is_in_memory; /* the fetch gives the object's address, not the object */
	bool is_untyped_memory;
	bool is_number; /* shown as one, even if its type would make it text */
	bool is_hex;
	bool is_dynamic;   /* an array whose size is known only at the hit */
	uint8_t size_from; /* the operand that has that size, in bytes */
	uint32_t bit_offset, bit_size;
};

/* The steps of one value, as it is being worked out. */
struct steps {
	struct arena *arena;
	fetch_list list;
	const char *unreadable; /* why, if some step can never succeed */
};

/* A fetch that needs no location. */
struct pk_fetch fetch_from(enum pk_source source);
struct pk_fetch fetch_constant(uint64_t value, bool is_signed);
/* Appends a step, and gives the operand that then has its result, or -1. */
int steps_add(struct steps *steps, struct pk_fetch step);
/* For a value that goes on from here in several ways. */
struct steps steps_copy(const struct steps *steps);

/* An unavailable location gives a fetch from nowhere, whose type can still be followed. */
struct access access_begin(const struct argument *root, unsigned pointer_size, const char *text);
/* A number in the same program as `beside`. */
struct access access_constant(const struct access *beside, uint64_t value, struct type *type);
/* Gives its value, extended to 64 bits, if it has the same one at every hit. */
bool access_is_constant(const struct access *access, uint64_t *value);
/* Whether it is an integer, an enum or a pointer that one word can hold. */
bool access_is_scalar(const struct access *access);
/* What nothing describes is one of the target's words. */
struct type *untyped_word(unsigned pointer_size);

int access_member(struct access *access, const struct member *member);
/* Steps into a struct that is only a wrapper, and does nothing to any other object. */
int access_unwrap(struct access *access, struct arena *arena);
/* `*V`. The outcome has TYPE_OPAQUE if nothing says what it is. */
int access_dereference(struct steps *steps, struct access *access);
/* Adds to the address of an object in memory, or else to the number that access_load() has given. */
int access_add_offset(struct steps *steps, struct access *access, int64_t bytes);
/* The same for `operand` times `scale`. */
int access_add_scaled(struct steps *steps, struct access *access, uint8_t operand, uint8_t scale);

/* Makes the fetch of a scalar give its value in the low bits of a word. Those above the type's size mean nothing. */
int access_load(struct steps *steps, struct access *access);
/* Gives an operand that has a scalar's value extended to 64 bits, or -1. The object is then that operand. */
int access_to_operand(struct steps *steps, struct access *access);

/* Each ends the fetch. */
int access_as_text(struct access *access, uint32_t max_length);
int access_as_number(struct access *access, struct value_cast cast, struct column *column);
