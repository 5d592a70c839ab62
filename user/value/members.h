/* The parts of a struct: its fields by name, those of virtual bases, and the elements that a string or slice stands
 * for. */
#pragma once

#include "value/access.h"

/* The object is a struct. */
int access_field(struct steps *steps, struct access *access, const char *name);
/* The object is in memory, and `base` is one of those that type_list_virtual_bases() gives for it. */
int access_virtual_base(struct steps *steps, struct access *access, const struct virtual_base *base);

/* What the object is, or is a reference to; else NULL. */
const struct sequence *access_sequence(const struct access *access);
/*
 * Makes such an object, or a pointer to one, the pointer to its first element. `count` gets no type if only a
 * terminator ends the elements.
 */
int access_open_sequence(struct steps *steps, struct access *access, struct access *count);
