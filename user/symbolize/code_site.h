/* What an ELF file says of one address in its code: the function that it is in, and how to unwind from there. */
#pragma once

#include "symbolize/code_names.h"
#include "symbolize/unwind_rule.h"

/* One byte of a file's code. */
struct code_site {
	const char *function; /* demangled; NULL if unknown */
	uint64_t function_offset;
	struct code_names names;	/* has no frames unless `is_in_elf` */
	const struct unwind_rule *rule; /* NULL if there is none, or it was not asked for */
	bool rule_was_sought;
	bool is_in_elf;	   /* the file is ELF, and could be read */
	bool is_entry;	   /* the stack is as the caller left it */
	bool is_outermost; /* in a function that has no caller, though its rule does not say so */
};

/* The link-time address of a file offset. `file` may be only the module's debug file. */
bool code_site_address(const struct binary *file, uint64_t offset, uint64_t *address);
/* The name lasts no longer than `arena` and `file`. */
void code_site_find_function(struct binary *file, uint64_t address, struct arena *arena, struct code_site *site);
/* The rule is copied to `arena`. */
void code_site_find_rule(struct binary *file, struct unwind_tables *tables, uint64_t address, struct arena *arena,
			 struct code_site *site);
