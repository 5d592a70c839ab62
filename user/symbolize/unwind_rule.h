/* What a file's call frame information says about one instruction, in a form that is quick to apply. */
#pragma once

#include <elfutils/libdw.h>

#include "binary/unwind/rows.h"

/* Registers have their DWARF numbers here. arm64 has the most that matter: x0 to x30, and sp. */
#define UNWIND_REGISTERS 32

struct unwind_expression {
	const Dwarf_Op *ops;
	size_t count;
};

/* Where the caller's value of a register is. */
struct saved_register {
	uint32_t number;
	int32_t offset; /* from the canonical frame address (CFA), if the expression is empty */
	struct unwind_expression expression;
};

struct unwind_rule {
	struct unwind_expression cfa;
	uint8_t return_register;
	bool is_outermost;
	bool is_signal_frame;  /* its caller was interrupted, and so made no call */
	bool is_found_from_sp; /* see unwind_rule_lacks_frame_pointer() */
	uint8_t saved_count;   /* the other registers keep their values */
	struct saved_register saved[];
};

/* A zeroed one has read nothing yet. */
struct unwind_tables {
	Dwarf_CFI *eh_frame;
	Dwarf *dwarf;
	struct unwind_rows rows; /* for the code that those leave out */
	bool eh_frame_was_sought, dwarf_was_sought, rows_were_read;
};

/* NULL where only the frame pointer can tell. The rule is in the arena, and outlives the file. */
const struct unwind_rule *unwind_rule_at(struct unwind_tables *tables, struct binary *file, uint64_t address,
					 struct arena *arena);
/* Whether the frame has a caller, and is found from the stack pointer; on arm64, with no frame pointer saved. */
bool unwind_rule_lacks_frame_pointer(const struct unwind_rule *rule);
/* Before the file is closed. */
void unwind_tables_free(struct unwind_tables *tables);
