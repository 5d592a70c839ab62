/*
 * An open ELF executable or library, of any class and of any machine that we know.
 *
 * The file is mapped, and its owner can rewrite it at any time. Reading the mapping never faults, but may then give
 * other bytes. So keep no pointer into it: the names that user/binary hands out are copies. And when a piece of work
 * has read the file, ask binary_has_changed() before using the result.
 */
#pragma once

#include <gelf.h>
#include <stdbool.h>
#include <stdint.h>

#include "arch/instruction.h"
#include "base/file.h"
#include "base/file_version.h"
#include "base/vec.h"

#define MAX_BUILD_ID_SIZE 64

enum language {
	LANGUAGE_C,
	LANGUAGE_CXX,
	LANGUAGE_RUST,
	LANGUAGE_GO,
};

struct binary_section {
	const char *name;
	GElf_Shdr header;
	Elf_Scn *handle;
};

struct binary {
	struct arena arena; /* holds all that is read from the file, until it is closed */
	const char *path;   /* the name to show */
	const char *root;   /* the folder that stands for / where the file is used: "" or "/proc/PID/root" */
	int fd;
	struct file_version version; /* when it was opened */
	Elf *elf;
	GElf_Ehdr header;
	const struct arch *arch;
	struct code_reader code; /* how the functions of `arch` read this file */
	VEC(GElf_Phdr) segments;
	VEC(struct binary_section) sections;
	const char *interpreter;
	bool is_go;
	uint8_t build_id[MAX_BUILD_ID_SIZE];
	size_t build_id_size;

	/* Each is read at its first use, by the file of the same name. */
	struct marker_table *markers;
	struct symbol_table *symbols;
	struct dynamic_table *dynamic;
	struct clone_table *clones;
	struct got_table *got;
	struct go_table *go_table;
	struct debug_info *debug_info;
	const enum language *language;
	struct binary *debug_file;
	bool debug_file_was_sought;

	/* Set with `debug_info`, which holds more than memory of the arena. */
	void (*close_debug_info)(struct debug_info *info);
	/* The open file to which dwz moved the DWARF that several programs share. `path` is NULL if there is none. */
	struct {
		const char *path;
		int fd;
		struct file_version version;
	} dwarf_supplement;
};

/* NULL, with an error that says why, if it cannot be read, is not ELF, is cut short or is for an unknown machine. */
struct binary *binary_open(const char *path);
/* The same for an open descriptor, which it takes over, also when it fails. */
struct binary *binary_adopt(int fd, const char *path, const char *root);
void binary_close(struct binary *file);
/* Whether it was written since it was opened. */
bool binary_has_changed(const struct binary *file);
/* The same for the separate files that its symbols and DWARF came from. Gives the path of one that was, or NULL. */
const char *binary_changed_debug_file(const struct binary *file);

/* Addresses are link-time ones, as nm prints them. Each gives NULL or false where there is no such thing. */
const GElf_Phdr *binary_segment_at(const struct binary *file, uint64_t address);
bool binary_offset_of(const struct binary *file, uint64_t address, uint64_t *offset);
bool binary_address_of(const struct binary *file, uint64_t offset, uint64_t *address);
/* The file's bytes from `address` to the end of their segment, in the mapping. */
const uint8_t *binary_bytes_at(const struct binary *file, uint64_t address, size_t *size);
Elf_Scn *binary_section_named(const struct binary *file, const char *name, GElf_Shdr *header);
/* The NUL-terminated string at `address`, in the mapping. */
const char *binary_string_at(const struct binary *file, uint64_t address);
/* A copy of bytes at a file offset, with a NUL after them, that lasts until the file is closed; NULL if not there. */
const char *binary_copy(struct binary *file, uint64_t offset, uint64_t size);
/* Copies exactly `size` bytes. */
bool binary_read(const struct binary *file, uint64_t address, void *out, size_t size);
/* In an executable segment and, as those can hold headers and constants too, in an executable section. */
bool binary_is_code(const struct binary *file, uint64_t address);
/* How much of the file processes map. What follows, such as gigabytes of DWARF, is never run. */
uint64_t binary_loaded_size(const struct binary *file);
/* The first segment of a type, such as PT_TLS. */
const GElf_Phdr *binary_segment_of_type(const struct binary *file, uint32_t type);
/* The size of a pointer: 4 or 8. */
unsigned binary_word_size(const struct binary *file);
bool binary_is_go(const struct binary *file);
/* The dynamic loader's path, or NULL. */
const char *binary_interpreter(const struct binary *file);

/* binary_adopt() for a separate debug file, whose segments describe bytes that it does not hold. */
struct binary *binary_adopt_debug(int fd, const char *path, const char *root);
/* Whether the open file starts with ELF's magic number. */
bool has_elf_magic(int fd);
/* `text` has room for 2 * size + 1 bytes. */
void build_id_to_text(const uint8_t *id, size_t size, char *text);
