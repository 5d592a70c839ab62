/* A function's parameters and result, as DWARF declares them. Names and types last as long as the file is open. */
#pragma once

#include "binary/dwarf/location.h"

/*
 * Appends every declared parameter in order, `this` included, with where it is at `probe_address`, which is the entry
 * or another instruction of the function. One that a probe cannot read is LOCATION_UNAVAILABLE, with the reason.
 * False, with nothing appended and no error, when DWARF does not describe the function: see code/arguments.h.
 */
bool function_parameters(struct binary *file, uint64_t entry, uint64_t probe_address, struct arena *arena,
			 argument_list *parameters);

/* The same for the function or the inlined copy that `scope` describes, at any point in it, by DWARF alone. */
void scope_parameters(const struct code_point *point, Dwarf_Die *scope, struct arena *arena, argument_list *parameters);

/*
 * The return value, at a return instruction or just after it. Without DWARF it is a signed word in the convention's
 * register. void, floats and structs that are not in one register are LOCATION_UNAVAILABLE.
 */
struct argument function_result(struct binary *file, uint64_t entry);
