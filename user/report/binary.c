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
#include "base/mapped_read.h"
#include "report/code_site.h"
#include "sys/process.h"

#define MAX_OPEN_BINARIES 2048
#define DESCRIPTOR_SHARE 8 /* they take one in this many of those allowed, and as many again for debug files */
#define MAX_VDSO_SIZE ((size_t)1 << 20)

struct binary {
	struct mapped_file origin;   /* where it was last seen */
	struct file_version version; /* zeros if it was never opened */
	int fd;			     /* -1 while it is closed; `elf` owns it once there is one */
	struct elf_file *elf;
	struct unwind_tables tables;
	bool is_elf;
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

int64_t binary_modified_ns(const struct binary *binary)
{
	return binary->version.modified_ns;
}

/* Not after the file was written in place, nor once its inode number has passed to another. */
static bool is_version_in(const struct binary *binary, int fd)
{
	return file_has_version(fd, &binary->version);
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
	binary->version = file_version_of(fd);
	binary->is_elf = has_elf_magic(fd);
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
		binary->version = file->version;
		binary->elf = file;
	}
	return binary;
}

/* A file that is not ELF had no names to lose: a JIT compiler may keep its code in one. */
static int fail_changed(const struct binary *binary)
{
	if (binary->is_elf)
		log_warning("%s was rewritten, so frames in its old code may have no names", binary->origin.path);
	return fail_system("%s has changed", binary->origin.path);
}

static int reopen(struct binaries *binaries, struct binary *binary)
{
	const struct mapped_file *origin = &binary->origin;
	int fd = origin->id.inode ? mapped_file_open(origin) : open_regular_file(origin->path);

	if (fd < 0)
		return -1;
	if (binary->version.size && !is_version_in(binary, fd)) {
		close(fd);
		return fail_changed(binary);
	}
	hold_open(binaries, binary, fd);
	return 0;
}

static int load(struct binaries *binaries, struct binary *binary)
{
	char root[32] = "";

	if (binary->fd < 0 && reopen(binaries, binary) < 0)
		return -1;
	if (!is_version_in(binary, binary->fd))
		return fail_changed(binary);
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
	return binary->is_unusable ? NULL : binary->elf;
}

/* Forgets what was parsed, but keeps the descriptor, as the file may have no other name. */
static void unload(struct binary *binary)
{
	int fd = fcntl(binary->fd, F_DUPFD_CLOEXEC, 0);

	binary->is_unusable = fd < 0;
	if (fd < 0)
		return;
	unwind_tables_free(&binary->tables);
	elf_file_close(binary->elf);
	binary->elf = NULL;
	binary->fd = fd;
}

/* Adds to `site`. False if a file changed before or while it was read, and `site` is then not to be used. */
static bool read_site(struct binaries *binaries, struct binary *binary, uint64_t offset, bool needs_rule,
		      struct code_site *site)
{
	unsigned failed_before = mapped_reads_failed();
	struct elf_file *file = elf_of(binaries, binary);
	uint64_t address;

	if (!file)
		return true;
	if (code_site_address(file, offset, &address)) {
		if (!site->is_in_elf)
			code_site_find_function(binaries, file, address, site);
		if (needs_rule)
			code_site_find_rule(binaries, file, &binary->tables, address, site);
		site->is_in_elf = true;
		site->rule_was_sought = needs_rule;
	}
	if (mapped_reads_failed() == failed_before && is_version_in(binary, binary->fd) &&
	    !elf_changed_debug_file(file))
		return true;
	unload(binary);
	return false;
}

const struct code_site *binary_code_at(struct binaries *binaries, struct binary *binary, uint64_t offset,
				       bool needs_rule)
{
	static const struct code_site unknown;
	struct code_site *known = map_get(&binary->sites, &offset, sizeof(offset));

	if (known && (known->rule_was_sought || !needs_rule))
		return known;
	/* If it was only the debug file that changed, the second reading finds a right one, or does without. */
	for (int attempt = 0; attempt < 2; attempt++) {
		struct code_site site = known ? *known : unknown;

		if (!read_site(binaries, binary, offset, needs_rule, &site))
			continue;
		if (!site.is_in_elf)
			return &unknown;
		if (!known) {
			known = arena_new(&binaries->arena, struct code_site);
			*map_slot(&binary->sites, &offset, sizeof(offset)) = known;
		}
		*known = site;
		return known;
	}
	close_binary(binaries, binary);
	binary->is_unusable = true;
	return known ? known : &unknown;
}
