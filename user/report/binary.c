/*
 * A file is opened when its mapping is first seen, since its name may be gone by the time that a stack needs it, and
 * is parsed only when one does. All that is learned about an address is copied out of the file. So a repeated frame
 * costs one hash look-up, and the least recently used files can be closed to keep descriptors bounded.
 */
#include "report/binary.h"

#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "elf/code_ranges.h"
#include "elf/demangle.h"
#include "elf/dynamic.h"
#include "elf/symbols.h"
#include "sys/process.h"

#define MAX_OPEN_BINARIES 2048
#define DESCRIPTOR_SHARE 8 /* they take one in this many of those allowed, and as many again for debug files */
#define MAX_VDSO_SIZE ((size_t)1 << 20)
#define X86_RET 0xc3
#define LOADER_ENTRY_SIZE 64 /* _start and _dl_start_user in ld.so */

/* Changes when a file is written in place, and when its inode number passes to another. */
struct version {
	int64_t size, seconds, nanoseconds;
};

struct binary {
	struct mapped_file origin; /* where it was last seen */
	struct version version;	   /* zeros if it was never opened */
	int fd;			   /* -1 while it is closed; `elf` owns it once there is one */
	struct elf_file *elf;
	struct unwind_tables tables;
	bool is_unusable; /* until it is next mapped */
	uint64_t last_use;
	struct map sites; /* by file offset */
};

const char *binaries_keep_name(struct binaries *binaries, const char *text)
{
	void **kept = map_slot(&binaries->names, text, strlen(text));

	if (!*kept)
		*kept = arena_strdup(&binaries->arena, text);
	return *kept;
}

const char *binary_path(const struct binary *binary)
{
	return binary->origin.path;
}

static struct version version_of(int fd)
{
	struct stat status;

	if (fstat(fd, &status) < 0)
		return (struct version){ 0 };
	return (struct version){ status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec };
}

static bool is_version_in(const struct binary *binary, int fd)
{
	struct version version = version_of(fd);

	return memcmp(&version, &binary->version, sizeof(version)) == 0;
}

static void close_binary(struct binaries *binaries, struct binary *binary)
{
	if (binary->fd < 0)
		return;
	unwind_tables_free(&binary->tables);
	if (binary->elf)
		elf_file_close(binary->elf);
	else
		close(binary->fd);
	binary->elf = NULL;
	binary->fd = -1;
	vec_each(open, &binaries->open)
		if (*open == binary)
			*open = binaries->open.items[--binaries->open.count];
}

/* Those that could be opened again go first. */
static uint64_t worth_keeping(const struct binary *binary)
{
	bool is_last_copy = binary->origin.is_deleted || !binary->origin.id.inode;

	return (uint64_t)is_last_copy << 63 | binary->last_use;
}

static void hold_open(struct binaries *binaries, struct binary *binary, int fd)
{
	size_t count = binaries->open.count;
	struct rlimit limit;

	if (count >= MAX_OPEN_BINARIES ||
	    (count && getrlimit(RLIMIT_NOFILE, &limit) == 0 && count >= limit.rlim_cur / DESCRIPTOR_SHARE)) {
		struct binary *least = binaries->open.items[0];
		vec_each(open, &binaries->open)
			if (worth_keeping(*open) < worth_keeping(least))
				least = *open;
		close_binary(binaries, least);
	}
	binary->fd = fd;
	binary->version = version_of(fd);
	binary->is_unusable = false;
	binary->last_use = ++binaries->use_count;
	vec_push(&binaries->arena, &binaries->open, binary);
}

static struct binary *new_binary(struct binaries *binaries, const char *path)
{
	struct binary *binary = arena_new(&binaries->arena, struct binary);

	binary->origin.path = binaries_keep_name(binaries, path);
	binary->fd = -1;
	vec_push(&binaries->arena, &binaries->all, binary);
	return binary;
}

void binaries_free(struct binaries *binaries)
{
	vec_each(binary, &binaries->all) {
		close_binary(binaries, *binary);
		map_free(&(*binary)->sites);
	}
	map_free(&binaries->by_identity);
	map_free(&binaries->names);
	arena_free(&binaries->arena);
}

static bool is_32_bit_vdso(const struct mapping *mapping)
{
	return !mapping->id.inode && mapping->start <= UINT32_MAX;
}

/* All 64-bit processes have the vDSO that we have, which needs no leave to read. */
static int copy_vdso(pid_t pid, const struct mapping *mapping)
{
	const ElfW(Ehdr) *own = (const ElfW(Ehdr) *)getauxval(AT_SYSINFO_EHDR);
	bool is_own = own && !is_32_bit_vdso(mapping);
	size_t size = is_own ? own->e_shoff + (size_t)own->e_shnum * own->e_shentsize : mapping->end - mapping->start;

	if (size > MAX_VDSO_SIZE)
		return -1;
	void *copy = is_own ? NULL : xcalloc(1, size);
	int fd = is_own || process_read(pid, mapping->start, copy, size) ? memfd_create("vdso", MFD_CLOEXEC) : -1;
	if (fd >= 0 && write(fd, is_own ? (const void *)own : copy, size) != (ssize_t)size) {
		close(fd);
		fd = -1;
	}
	free(copy);
	return fd;
}

/* The path is part of it because btrfs gives the same numbers to files in different subvolumes. */
static void **identity_slot(struct binaries *binaries, const struct mapping *mapping)
{
	struct {
		struct file_id id;
		char is_32_bit_vdso, path[PATH_MAX];
	} key;
	size_t length = strnlen(mapping->path, sizeof(key.path));

	key.id = mapping->id;
	key.is_32_bit_vdso = is_32_bit_vdso(mapping);
	memcpy(key.path, mapping->path, length);
	return map_slot(&binaries->by_identity, &key, offsetof(typeof(key), path) + length);
}

struct binary *binary_of_mapping(struct binaries *binaries, pid_t pid, const struct mapping *mapping)
{
	struct mapped_file origin = { .pid = pid,
				      .path = binaries_keep_name(binaries, mapping->path),
				      .id = mapping->id,
				      .is_deleted = mapping->is_deleted,
				      .start = mapping->start,
				      .end = mapping->end };
	void **slot = identity_slot(binaries, mapping);
	struct binary *binary = *slot;

	if (!binary || binary->fd < 0 || !is_version_in(binary, binary->fd)) {
		int fd = mapping->id.inode ? mapped_file_open(&origin) : copy_vdso(pid, mapping);
		if (!binary || (fd >= 0 && !is_version_in(binary, fd)))
			*slot = binary = new_binary(binaries, mapping->path);
		close_binary(binaries, binary);
		if (fd >= 0)
			hold_open(binaries, binary, fd);
	}
	binary->origin = origin;
	binary->last_use = ++binaries->use_count;
	return binary;
}

struct binary *binary_of_file(struct binaries *binaries, const char *path, struct elf_file *file)
{
	struct binary *binary = new_binary(binaries, path);

	binary->is_unusable = !file;
	if (file) {
		hold_open(binaries, binary, file->fd);
		binary->elf = file;
	}
	return binary;
}

static int reopen(struct binaries *binaries, struct binary *binary)
{
	const struct mapped_file *origin = &binary->origin;
	int fd = origin->id.inode ? mapped_file_open(origin) : open_regular_file(origin->path);

	if (fd < 0)
		return -1;
	if (binary->version.size && !is_version_in(binary, fd)) {
		close(fd);
		return fail_system("%s has changed", origin->path);
	}
	hold_open(binaries, binary, fd);
	return 0;
}

static int load(struct binaries *binaries, struct binary *binary)
{
	char root[32] = "";

	if (binary->fd < 0 && reopen(binaries, binary) < 0)
		return -1;
	/* Checked at every use: besides giving wrong names, a mapped file that has shrunk raises SIGBUS. */
	if (!is_version_in(binary, binary->fd))
		return fail_system("%s has changed", binary->origin.path);
	if (binary->elf)
		return 0;
	pid_t tid = process_live_thread(binary->origin.pid);
	if (tid > 0)
		snprintf(root, sizeof(root), "/proc/%d/root", tid);
	binary->elf = elf_file_adopt(fcntl(binary->fd, F_DUPFD_CLOEXEC, 0), binary->origin.path, root);
	if (!binary->elf)
		return -1;
	close(binary->fd);
	binary->fd = binary->elf->fd;
	return 0;
}

static struct elf_file *elf_of(struct binaries *binaries, struct binary *binary)
{
	if (!binary->is_unusable && load(binaries, binary) < 0) {
		log_verbose("no function names: %.*s", (int)strcspn(error_text(), "\n"), error_text());
		close_binary(binaries, binary);
		binary->is_unusable = true;
	}
	binary->last_use = ++binaries->use_count;
	return binary->elf;
}

/*
 * A debug file keeps the addresses of the segments, but not their offsets. A linker puts each at the first offset that
 * is free and agrees with its address; those up to the code take as much room in the file as in memory.
 */
static bool address_from_debug_file(const struct elf_file *file, uint64_t offset, uint64_t *address)
{
	uint64_t start = 0;

	vec_each(segment, &file->segments) {
		if (segment->p_type != PT_LOAD)
			continue;
		if (segment->p_flags & PF_W || !segment->p_align)
			return false;
		start += (segment->p_vaddr - start) % segment->p_align;
		if (offset >= start && offset - start < segment->p_memsz) {
			*address = segment->p_vaddr + (offset - start);
			return segment->p_flags & PF_X;
		}
		start += segment->p_memsz;
	}
	return false;
}

static bool code_address(const struct elf_file *file, uint64_t offset, uint64_t *address)
{
	GElf_Shdr text;

	if (elf_section_named(file, ".text", &text) && text.sh_type == SHT_NOBITS)
		return address_from_debug_file(file, offset, address);
	return elf_address_of(file, offset, address);
}

/* At x86's `ret`, or at the `mov (%esp), REGISTER` before it with which i386 code learns its own address. */
static bool is_about_to_return(const struct elf_file *file, uint64_t address)
{
	size_t size;
	const uint8_t *code = elf_bytes_at(file, address, &size);

	if (!code || file->machine == MACHINE_ARM64)
		return false;
	return code[0] == X86_RET ||
	       (size >= 4 && code[0] == 0x8b && (code[1] & 0xc7) == 0x04 && code[2] == 0x24 && code[3] == X86_RET);
}

/* Where programs start, and Go's goroutines and threads. */
static bool has_no_caller(const char *function)
{
	static const char *const names[] = {
		"_start",	  "runtime.goexit",	"runtime.goexit.abi0", "runtime.mstart", "runtime.mstart.abi0",
		"runtime.rt0_go", "runtime.rt0_go.abi0"
	};

	for (size_t i = 0; i < COUNT_OF(names); i++)
		if (text_equals(function, names[i]))
			return true;
	return false;
}

static void find_function(struct binaries *binaries, struct elf_file *file, uint64_t address, struct code_site *site)
{
	const struct symbol *symbol = elf_function_at(file, address);
	struct arena scratch = { 0 };

	if (!symbol)
		return;
	site->function = binaries_keep_name(binaries, demangle(symbol->name, DEMANGLE_NAME, &scratch));
	site->function_offset = address - symbol->address;
	site->is_entry = address == symbol->address;
	site->is_outermost = has_no_caller(symbol->name);
	arena_free(&scratch);
}

static void find_rule(struct binaries *binaries, struct binary *binary, uint64_t address, struct code_site *site)
{
	struct elf_file *file = binary->elf;

	site->rule = unwind_rule_at(&binary->tables, file, address, &binaries->arena);
	if (site->rule)
		return;
	/* lld and mold write no rules for their PLT, and glibc has none for the loader's entry point. */
	site->is_entry |= code_in_plt(file, address) || is_about_to_return(file, address);
	site->is_outermost |= elf_is_loader(file) && address - file->header.e_entry < LOADER_ENTRY_SIZE;
}

const struct code_site *binary_code_at(struct binaries *binaries, struct binary *binary, uint64_t offset,
				       bool needs_rule)
{
	static const struct code_site unknown;
	struct code_site *site = map_get(&binary->sites, &offset, sizeof(offset));
	uint64_t address;

	if (site && (site->rule_was_sought || !needs_rule))
		return site;
	struct elf_file *file = elf_of(binaries, binary);
	if (!file || !code_address(file, offset, &address))
		return site ? site : &unknown;
	if (!site) {
		site = arena_new(&binaries->arena, struct code_site);
		*map_slot(&binary->sites, &offset, sizeof(offset)) = site;
		site->is_in_elf = true;
		find_function(binaries, file, address, site);
	}
	if (needs_rule)
		find_rule(binaries, binary, address, site);
	site->rule_was_sought = needs_rule;
	return site;
}
