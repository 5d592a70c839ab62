/* Reduces libdw's description of a frame to a rule that BPF can apply. */
#pragma once

#include <elfutils/libdw.h>

#include "binary/unwind/rows.h"

/* One of kind PK_RULE_NEEDS_COPY if it cannot be done. Sets `uses_address` if the rule holds only at that address. */
struct pk_unwind_rule cfi_rule_of(Dwarf_Frame *frame, const struct arch *arch, uint64_t address, bool *uses_address);
