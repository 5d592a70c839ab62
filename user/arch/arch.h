/*
 * All that differs between the machines that we know, as one table for each. A binary points to its table, and no code
 * outside user/arch asks which machine it has. To add a machine, fill in a table and list it in arch.c.
 */
#pragma once

#include <elf.h>

#include "base/location.h"

struct convention;	   /* arch/abi.h */
struct instruction_set;	   /* arch/instruction.h */
struct signal_trampolines; /* arch/instruction.h */
struct operand_reader;	   /* arch/operand_reader.h */

/* How much of the code that locates a thread-local variable read_offset_load() is given. */
#define TLS_LOAD_SIZE 12

/* The two layouts of thread-local storage in Drepper's "ELF Handling For Thread-Local Storage". */
enum tls_variant {
	TLS_ABOVE_THREAD_POINTER, /* variant I: a header, and then the executable's block */
	TLS_BELOW_THREAD_POINTER, /* variant II: the executable's block ends at the thread pointer */
};

/* Where code gets a thread-local variable's offset from the thread pointer. */
struct tls_offset_load {
	enum location_base relative_to; /* BASE_THREAD, BASE_TLS_GOT_OFFSET, or BASE_NONE for unknown code */
	uint64_t got_address;
	int64_t offset;
};

struct arch {
	uint16_t elf_machine;
	uint8_t word_size;
	/* A call leaves the return address in a register. Otherwise it pushes it. */
	bool has_link_register;
	/* The bits of a return address that are the address. arm64 keeps a signature in the others. */
	uint64_t return_address_mask;
	/* The instruction that the kernel writes for a uprobe, which must be at a multiple of its size. */
	uint8_t breakpoint_size, breakpoint_first_byte;
	/* A debug register traps once the store is done. Otherwise the thread would have to be stepped over it. */
	bool traps_after_store;

	/* We number a register by its word in the kernel's struct pt_regs. */
	struct {
		uint8_t sp, fp, pc;
	} registers;

	/* DWARF has numbers of its own. */
	struct {
		uint8_t sp, fp, return_address;
		const uint8_t *words; /* our number for each of DWARF's; NULL where they are the same */
		unsigned count;
	} dwarf;

	struct {
		uint32_t irelative;  /* filled with what an IFUNC's resolver returns */
		uint32_t tls_offset; /* with a variable's offset from the thread pointer */
		uint32_t tls_module; /* with the number of a library's TLS block */
		uint32_t tls_descriptor;
		bool have_addends; /* the tables are RELA, and not REL */
	} relocations;

	struct {
		enum tls_variant variant;
		uint8_t header_size; /* with TLS_ABOVE_THREAD_POINTER */
		/* A thread sets its pointer with no system call, so the kernel learns it only at a context switch. */
		bool is_pointer_saved_late;
		/* Reads the code that probekit/state.h emits. A library loads from its GOT; an executable has a
		 * constant. */
		struct tls_offset_load (*read_offset_load)(const uint8_t code[TLS_LOAD_SIZE], uint64_t address);
	} tls;

	/* Where glibc's dynamic loader looks for libraries. */
	struct {
		const char *folders;  /* the default ones, with ':' between them */
		uint32_t cache_flags; /* of this machine's entries in ld.so.cache */
		/* The subfolders for this processor, best first, up to a NULL. The function itself may be NULL. */
		const char *const *(*hwcaps_folders)(void);
	} loader;

	/* The assembly syntax of a marker's operands. */
	struct {
		bool (*read)(struct operand_reader *reader);
		const char *thread_offset_suffix; /* as in "symbol@tpoff" */
	} operands;

	const struct convention *convention;
	const struct instruction_set *instructions;
	const struct signal_trampolines *signal_trampolines; /* or NULL */
};

extern const struct arch arch_x86_64, arch_i386, arch_arm64;

/* NULL for a machine that we do not know. */
const struct arch *arch_of_elf(const Elf64_Ehdr *header);
/* The machine that we were built for. */
const struct arch *arch_native(void);
/* The machine of a 32-bit process on this kernel. It is the native one where we know no other. */
const struct arch *arch_compat(void);

/* NO_REGISTER for one that a probe cannot see, such as a vector register. */
uint8_t arch_register_from_dwarf(const struct arch *arch, unsigned dwarf_number);
/* How far from the thread pointer an executable's TLS block starts. `block` is its PT_TLS segment. */
int64_t arch_tls_block_offset(const struct arch *arch, const Elf64_Phdr *block);
