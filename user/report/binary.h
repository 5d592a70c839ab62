/* The files that stacks run through, shared by all the processes that map them, with what is known of each address. */
#pragma once

#include "base/map.h"
#include "report/unwind_rule.h"
#include "sys/mappings.h"

/* One byte of a file's code. */
struct code_site {
	const char *function; /* demangled; NULL if unknown */
	uint64_t function_offset;
	const struct unwind_rule *rule; /* NULL if there is none, or it was not asked for */
	bool rule_was_sought;
	bool is_in_elf;	   /* the file is ELF, and could be read */
	bool is_entry;	   /* the stack is as the caller left it */
	bool is_outermost; /* in a function that has no caller, though its rule does not say so */
};

/* A zeroed one is empty. */
struct binaries {
	struct arena arena;
	struct map by_identity;
	struct map names;
	VEC(struct binary *) all, open;
	uint64_t use_count;
};

void binaries_free(struct binaries *binaries);
/* A copy of the text that lasts as long as `binaries`. */
const char *binaries_keep_name(struct binaries *binaries, const char *text);

/* Opens the file of a mapping, while it can still be reached, and reads nothing yet. Also takes the vDSO. */
struct binary *binary_of_mapping(struct binaries *binaries, pid_t pid, const struct mapping *mapping);
/* Takes over an open file. It may be only the debug file of the binary, or NULL for one that was not found. */
struct binary *binary_of_file(struct binaries *binaries, const char *path, struct elf_file *file);

const char *binary_path(const struct binary *binary);
/* The mtime of the file as it was opened, in nanoseconds since the epoch; 0 if it never was. */
int64_t binary_modified_ns(const struct binary *binary);
/* Never NULL: what cannot be told is left zero. */
const struct code_site *binary_code_at(struct binaries *binaries, struct binary *binary, uint64_t offset,
				       bool needs_rule);
