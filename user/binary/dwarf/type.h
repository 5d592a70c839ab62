/* DWARF's types, as base/type.h has them. They last as long as the file is open. */
#pragma once

#include "base/type.h"
#include "binary/dwarf/debug_info.h"

/* The type of a variable, parameter, member or function's result; TYPE_OPAQUE for void. */
struct type *die_type(struct debug_info *info, Dwarf_Die *owner);
/* The type that the DIE itself describes, such as a typedef or a struct. */
struct type *type_of_die(struct debug_info *info, Dwarf_Die *declared);
/* The DIE behind the owner's typedefs and qualifiers, and a struct's definition if there is one. False for void. */
bool die_plain_type(struct debug_info *info, Dwarf_Die *owner, Dwarf_Die *plain);
/* Whether a child of a struct takes room in it: a base class, or a member that is not static. */
bool die_is_field(Dwarf_Die *child);
/* False for a virtual base class, whose place is only known at run time. */
bool die_bit_offset(Dwarf_Die *field, uint64_t *bit_offset);
/* A DW_AT_const_value that is a number, sign-extended if the type is signed. */
bool die_constant(Dwarf_Die *die, const struct type *type, uint64_t *value);
