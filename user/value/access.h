/* From a typed location and a path such as `->file->f_flags` to the fetch that BPF runs. */
#pragma once

#include "base/location.h"
#include "lang/value.h"
#include "plan/schema.h"
#include "tables.h"

/* An object, part way along a path. */
struct access {
	const char *text; /* for errors */
	const char *name; /* of the last argument or field */
	struct pk_fetch fetch;
	struct type *type;
	bool is_kernel_type;
	bool is_in_memory; /* the fetch gives the object's address, not the object */
	uint32_t bit_offset, bit_size;
};

/* A fetch that needs no location. */
struct pk_fetch fetch_from(enum pk_source source);
struct pk_fetch fetch_constant(uint64_t value, bool is_signed);

/* An unavailable location gives a fetch from nowhere, whose type can still be followed. */
struct access access_begin(const struct argument *root, unsigned pointer_size, const char *text);
int access_follow(struct access *access, const struct value_spec *value, struct arena *arena);
int access_member(struct access *access, const struct member *member);
/* Steps into a struct that is only a wrapper, and does nothing to any other object. */
int access_unwrap(struct access *access, struct arena *arena);
/* Whether the object reads best as text. */
bool access_is_string(const struct access *access);

/* Each ends the fetch. */
int access_as_text(struct access *access, uint32_t max_length, struct column *column);
int access_as_number(struct access *access, struct value_cast cast, struct column *column);
