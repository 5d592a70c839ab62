#include "tracee.h"

#include <errno.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

#include "arch/x86/registers.h"
#include "base/text.h"
#include "binary/elf/demangle.h"
#include "binary/elf/symbols.h"

enum {
	FS_BASE = 21,
	GS_BASE
};

struct binary *dwarf_fixture(const char *name)
{
	char *path = xasprintf(FIXTURES "/dwarf/%s", name);
	struct binary *file = binary_open(path);

	free(path);
	assert_non_null(file);
	return file;
}

uint64_t entry_named(struct binary *file, const char *name)
{
	vec_each(symbol, binary_symbols(file)) {
		const char *plain = demangle(symbol->name, DEMANGLE_NAME, &file->arena);

		if (symbol->kind == SYMBOL_FUNCTION && text_starts_with(plain, name) &&
		    !strstr(symbol->name, ".cold") && (plain[strlen(name)] == '\0' || plain[strlen(name)] == '.'))
			return symbol->address;
	}
	fail_msg("no function %s in %s", name, file->path);
	return 0;
}

static void wait_for_trap(struct tracee *tracee, int request)
{
	int status;

	while (waitpid(tracee->pid, &status, 0) == tracee->pid && WIFSTOPPED(status) && WSTOPSIG(status) != SIGTRAP)
		ptrace(request, tracee->pid, 0, 0);
	assert_int_equal(ptrace(PTRACE_GETREGS, tracee->pid, 0, tracee->registers), 0);
}

void tracee_start(struct tracee *tracee, const char *name, const char *argument)
{
	tracee->file = dwarf_fixture(name);
	tracee->pid = fork();
	if (tracee->pid == 0) {
		ptrace(PTRACE_TRACEME, 0, 0, 0);
		execl(tracee->file->path, name, argument, NULL);
		_exit(127);
	}
	wait_for_trap(tracee, PTRACE_CONT);
	ptrace(PTRACE_SETOPTIONS, tracee->pid, 0, PTRACE_O_EXITKILL);
}

void tracee_end(struct tracee *tracee)
{
	kill(tracee->pid, SIGKILL);
	waitpid(tracee->pid, NULL, 0);
	binary_close(tracee->file);
}

static uint64_t load_bias(const struct tracee *tracee, const struct binary *file)
{
	char line[4200];
	uint64_t start = 0;

	if (file->header.e_type == ET_EXEC)
		return 0;
	snprintf(line, sizeof(line), "/proc/%d/maps", tracee->pid);
	FILE *maps = fopen(line, "re");

	assert_non_null(maps);
	while (!start && fgets(line, sizeof(line), maps))
		if (strstr(line, strrchr(file->path, '/')))
			start = strtoull(line, NULL, 16);
	fclose(maps);
	return start;
}

static uint64_t peek(const struct tracee *tracee, uint64_t address)
{
	errno = 0;
	uint64_t word = ptrace(PTRACE_PEEKDATA, tracee->pid, address, 0);

	assert_int_equal(errno, 0);
	return word;
}

uint64_t tracee_word(const struct tracee *tracee, uint64_t address)
{
	return tracee->file->arch == &arch_i386 ? (uint32_t)peek(tracee, (uint32_t)address) : peek(tracee, address);
}

void tracee_run_to(struct tracee *tracee, uint64_t address)
{
	address += load_bias(tracee, tracee->file);
	uint64_t code = peek(tracee, address);

	ptrace(PTRACE_POKEDATA, tracee->pid, address, (code & ~0xffULL) | 0xcc);
	ptrace(PTRACE_CONT, tracee->pid, 0, 0);
	wait_for_trap(tracee, PTRACE_CONT);
	assert_int_equal(--tracee->registers[X86_IP], address);
	ptrace(PTRACE_POKEDATA, tracee->pid, address, code);
	ptrace(PTRACE_SETREGS, tracee->pid, 0, tracee->registers);
}

uint64_t tracee_address(const struct tracee *tracee)
{
	return tracee->registers[X86_IP] - load_bias(tracee, tracee->file);
}

void tracee_step(struct tracee *tracee)
{
	ptrace(PTRACE_SINGLESTEP, tracee->pid, 0, 0);
	wait_for_trap(tracee, PTRACE_SINGLESTEP);
}

static uint64_t anchor_of(const struct tracee *tracee, const struct binary *file, const struct location *location)
{
	uint64_t thread = tracee->registers[file->arch == &arch_i386 ? GS_BASE : FS_BASE];
	uint64_t slot =
		location->got_address ? tracee_word(tracee, load_bias(tracee, file) + location->got_address) : 0;

	switch (location->relative_to) {
	case BASE_NONE:
		return 0;
	case BASE_FILE:
		return load_bias(tracee, file);
	case BASE_TLS_GOT_MODULE: /* glibc's vector of blocks has two words a module */
		return tracee_word(tracee, tracee_word(tracee, thread + 8) + 16 * slot);
	case BASE_TLS_DESCRIPTOR: /* of a library that was loaded at the start */
		return thread + tracee_word(tracee, load_bias(tracee, file) + location->got_address + 8);
	default:
		return thread + slot;
	}
}

int64_t tracee_value(const struct tracee *tracee, const struct binary *file, const struct location *location,
		     uint64_t offset, const struct type *type)
{
	uint64_t sum = anchor_of(tracee, file, location) + location->offset;
	unsigned spare = 64 - 8 * type->size;

	assert_int_not_equal(location->kind, LOCATION_UNAVAILABLE);
	sum += location->base == NO_REGISTER ? 0 : tracee->registers[location->base];
	if (location->address_is_32_bit)
		sum = (uint32_t)sum;
	uint64_t value = (location->kind == LOCATION_MEMORY ? peek(tracee, sum + offset) : sum >> 8 * offset) << spare;

	return type->is_signed ? (int64_t)value >> spare : (int64_t)(value >> spare);
}
