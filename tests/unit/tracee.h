/* A fixture stopped under ptrace, whose registers and memory are the truth about a location. x86 only. */
#pragma once

#include <sys/types.h>

#include "base/location.h"
#include "binary/elf/binary.h"

struct tracee {
	pid_t pid;
	struct binary *file;
	uint64_t registers[27]; /* struct user_regs_struct, which starts as pt_regs does */
};

/* Opens a file in FIXTURES/dwarf. */
struct binary *dwarf_fixture(const char *name);
/* The function with this plain or qualified name, or its clone. */
uint64_t entry_named(struct binary *file, const char *name);

/* `argument` may be NULL. */
void tracee_start(struct tracee *tracee, const char *name, const char *argument);
void tracee_end(struct tracee *tracee);
/* These addresses are the file's own. */
void tracee_run_to(struct tracee *tracee, uint64_t address);
uint64_t tracee_address(const struct tracee *tracee);
void tracee_step(struct tracee *tracee);

uint64_t tracee_word(const struct tracee *tracee, uint64_t address);
/* The integer of that type, `offset` bytes into the value at a location that `file` gave. */
int64_t tracee_value(const struct tracee *tracee, const struct binary *file, const struct location *location,
		     uint64_t offset, const struct type *type);
