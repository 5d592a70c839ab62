/* The scalar types of C and Linux by name, for declarations that come as text. Sizes are LP64's. */
#pragma once

#include "base/type.h"

/* "unsigned long int", "uint32_t", "void": words joined by single spaces, in any order. NULL if it is unknown. */
struct type *c_type_named(const char *name, struct arena *arena);
/* The same in a program whose pointers have that size. */
struct type *c_type_for_target(const char *name, unsigned pointer_size, struct arena *arena);
/* Whether the name means the same in every program. */
bool c_type_is_fixed(const char *name);
/* `target` may be NULL. */
struct type *c_type_pointer(const char *name, struct type *target, struct arena *arena);
/* Whether the word is part of C's own spelling of a type, and so cannot name a parameter. */
bool c_type_is_keyword(const char *word);
/* Whether it is struct, union, enum or class. */
bool c_type_is_tag(const char *word);
