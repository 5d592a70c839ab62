/* The instruction at which a function's variables are read. */
#pragma once

#include "binary/dwarf/debug_info.h"

struct code_point {
	struct binary *file;
	Dwarf_Die *function;
	uint64_t address;
	bool is_entry;
	bool has_view; /* it is one of several statements that may begin at the address: see dwarf/views.h */
	uint32_t view;
};
