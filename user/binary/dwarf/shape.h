/* Classifies DWARF's types for the calling conventions. */
#pragma once

#include "arch/abi.h"
#include "binary/dwarf/debug_info.h"

/* The shape of a parameter's type, or of a function's result: that of void is empty. */
struct abi_shape die_shape(struct debug_info *info, Dwarf_Die *owner);
