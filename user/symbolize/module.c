/*
 * A file is opened when its mapping is first seen, since its name may be gone by the time that a stack needs it, and
 * is parsed only when one does. All that is learned about an address is copied out of the file. So a repeated frame
 * costs one hash look-up, and the least recently used files can be closed to keep descriptors bounded.
 */
#include "symbolize/module.h"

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
#include "sys/proc/process.h"

#define MAX_OPEN_MODULES 2048
#define DESCRIPTOR_SHARE 8 /* modules get 1/8 of RLIMIT_NOFILE, and their debug files as much again */
#define MAX_VDSO_SIZE ((size_t)1 << 20)

struct module {
	struct mapped_file origin;   /* where it was last seen */
	struct file_version version; /* zeros if it was never opened */
	int fd;			     /* -1 while it is closed; `elf` owns it once there is one */
	struct binary *elf;
	struct unwind_tables tables;
	struct file_names names;
	bool is_elf;
	bool is_unusable; /* until it is next mapped */
	uint64_t last_use;
	struct hashmap sites; /* by file offset */
};

const char *modules_keep_name(struct modules *modules, const char *text)
{
	return keep_name(&modules->names, text);
}

const char *module_path(const struct module *module)
{
	return module->origin.path;
}

int64_t module_modified_ns(const struct module *module)
{
	return module->version.modified_ns;
}

/* False once the file has been written in place, or its inode number has passed to another file. */
static bool is_version_in(const struct module *module, int fd)
{
	return file_has_version(fd, &module->version);
}

static void close_module(struct modules *modules, struct module *module)
{
	if (module->fd < 0)
		return;
	unwind_tables_free(&module->tables);
	file_names_free(&module->names);
	if (module->elf)
		binary_close(module->elf);
	else
		close(module->fd);
	module->elf = NULL;
	module->fd = -1;
	vec_each(open, &modules->open)
		if (*open == module)
			*open = modules->open.items[--modules->open.count];
}

/* The lowest is closed first: the least recently used of the files that can be opened again. */
static uint64_t worth_keeping(const struct module *module)
{
	bool is_last_copy = module->origin.is_deleted || !module->origin.id.inode;

	return (uint64_t)is_last_copy << 63 | module->last_use;
}

static void hold_open(struct modules *modules, struct module *module, int fd)
{
	size_t count = modules->open.count;
	struct rlimit limit;

	if (count >= MAX_OPEN_MODULES ||
	    (count && getrlimit(RLIMIT_NOFILE, &limit) == 0 && count >= limit.rlim_cur / DESCRIPTOR_SHARE)) {
		struct module *least = modules->open.items[0];
		vec_each(open, &modules->open)
			if (worth_keeping(*open) < worth_keeping(least))
				least = *open;
		close_module(modules, least);
	}
	module->fd = fd;
	module->version = file_version_of(fd);
	module->is_elf = has_elf_magic(fd);
	module->is_unusable = false;
	module->last_use = ++modules->use_count;
	vec_push(&modules->arena, &modules->open, module);
}

static struct module *new_module(struct modules *modules, const char *path)
{
	struct module *module = arena_new(&modules->arena, struct module);

	module->origin.path = modules_keep_name(modules, path);
	module->fd = -1;
	vec_push(&modules->arena, &modules->all, module);
	return module;
}

void modules_free(struct modules *modules)
{
	vec_each(module, &modules->all) {
		close_module(modules, *module);
		hashmap_free(&(*module)->sites);
	}
	hashmap_free(&modules->by_identity);
	kept_names_free(&modules->names);
	python_files_free(&modules->python);
	jit_hints_free(&modules->jit_hints);
	arena_free(&modules->arena);
}

static bool is_32_bit_vdso(const struct mapping *mapping)
{
	return !mapping->id.inode && mapping->start <= UINT32_MAX;
}

/* All 64-bit processes have the same vDSO, so copy our own, which takes no ptrace permission. */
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
static void **identity_slot(struct modules *modules, const struct mapping *mapping)
{
	struct {
		struct file_id id;
		char is_32_bit_vdso, path[PATH_MAX];
	} key;
	size_t length = strnlen(mapping->path, sizeof(key.path));

	key.id = mapping->id;
	key.is_32_bit_vdso = is_32_bit_vdso(mapping);
	memcpy(key.path, mapping->path, length);
	return hashmap_slot(&modules->by_identity, &key, offsetof(typeof(key), path) + length);
}

struct module *module_of_mapping(struct modules *modules, pid_t pid, const struct mapping *mapping)
{
	struct mapped_file origin = { .pid = pid,
				      .path = modules_keep_name(modules, mapping->path),
				      .id = mapping->id,
				      .is_deleted = mapping->is_deleted,
				      .start = mapping->start,
				      .end = mapping->end };
	void **slot = identity_slot(modules, mapping);
	struct module *module = *slot;

	if (!module || module->fd < 0 || !is_version_in(module, module->fd)) {
		int fd = mapping->id.inode ? mapped_file_open(&origin) : copy_vdso(pid, mapping);
		if (!module || (fd >= 0 && !is_version_in(module, fd))) {
			module = new_module(modules, mapping->path);
			*slot = module;
		}
		close_module(modules, module);
		if (fd >= 0)
			hold_open(modules, module, fd);
		python_files_consider(&modules->python, fd, origin.path);
	}
	jit_hints_note_file(&modules->jit_hints, pid, origin.path);
	module->origin = origin;
	module->last_use = ++modules->use_count;
	return module;
}

struct module *module_of_file(struct modules *modules, const char *path, struct binary *file)
{
	struct module *module = new_module(modules, path);

	module->is_unusable = !file;
	if (file) {
		hold_open(modules, module, file->fd);
		module->version = file->version;
		module->elf = file;
	}
	return module;
}

/* A file that is not ELF had no names to lose: a JIT compiler may keep its code in one. */
static int fail_changed(const struct module *module)
{
	if (module->is_elf)
		log_warning("%s was rewritten, so frames in its old code may have no names", module->origin.path);
	return fail_system("%s has changed", module->origin.path);
}

static int reopen(struct modules *modules, struct module *module)
{
	const struct mapped_file *origin = &module->origin;
	int fd = origin->id.inode ? mapped_file_open(origin) : open_regular_file(origin->path);

	if (fd < 0)
		return -1;
	if (module->version.size && !is_version_in(module, fd)) {
		close(fd);
		return fail_changed(module);
	}
	hold_open(modules, module, fd);
	return 0;
}

static int load(struct modules *modules, struct module *module)
{
	char root[32] = "";

	if (module->fd < 0 && reopen(modules, module) < 0)
		return -1;
	if (!is_version_in(module, module->fd))
		return fail_changed(module);
	if (module->elf)
		return 0;
	pid_t tid = process_live_thread(module->origin.pid);
	if (tid > 0)
		snprintf(root, sizeof(root), "/proc/%d/root", tid);
	module->elf = binary_adopt(fcntl(module->fd, F_DUPFD_CLOEXEC, 0), module->origin.path, root);
	if (!module->elf)
		return -1;
	close(module->fd);
	module->fd = module->elf->fd;
	return 0;
}

static struct binary *binary_of(struct modules *modules, struct module *module)
{
	if (!module->is_unusable && load(modules, module) < 0) {
		log_verbose("no function names: %.*s", (int)strcspn(error_text(), "\n"), error_text());
		close_module(modules, module);
		module->is_unusable = true;
	}
	module->last_use = ++modules->use_count;
	return module->is_unusable ? NULL : module->elf;
}

/* Forgets what was parsed, but keeps the descriptor, as the file may have no other name. */
static void unload(struct module *module)
{
	int fd = fcntl(module->fd, F_DUPFD_CLOEXEC, 0);

	module->is_unusable = fd < 0;
	if (fd < 0)
		return;
	unwind_tables_free(&module->tables);
	file_names_free(&module->names);
	binary_close(module->elf);
	module->elf = NULL;
	module->fd = fd;
}

static void find_names(struct modules *modules, struct module *module, uint64_t offset, uint64_t address,
		       struct code_site *site)
{
	struct arena scratch = { 0 };

	code_site_find_function(module->elf, address, &scratch, site);
	site->function = modules_keep_name(modules, site->function);
	site->names = code_names_find(&modules->names, &module->names,
				      &(struct code_query){ module->elf, module->origin.path, offset, address,
							    site->function, site->function_offset });
	arena_free(&scratch);
}

/* Adds to `site`. False if a file changed before or while it was read, and `site` is then not to be used. */
static bool read_site(struct modules *modules, struct module *module, uint64_t offset, bool needs_rule,
		      struct code_site *site)
{
	unsigned failed_before = mapped_reads_failed();
	struct binary *file = binary_of(modules, module);
	uint64_t address;

	if (!file)
		return true;
	if (code_site_address(file, offset, &address)) {
		if (!site->is_in_elf)
			find_names(modules, module, offset, address, site);
		if (needs_rule)
			code_site_find_rule(file, &module->tables, address, &modules->arena, site);
		site->is_in_elf = true;
		site->rule_was_sought = needs_rule;
	}
	if (mapped_reads_failed() == failed_before && is_version_in(module, module->fd) &&
	    !binary_changed_debug_file(file))
		return true;
	unload(module);
	return false;
}

const struct code_site *module_code_at(struct modules *modules, struct module *module, uint64_t offset, bool needs_rule)
{
	static const struct code_site unknown;
	struct code_site *known = hashmap_get(&module->sites, &offset, sizeof(offset));

	if (known && (known->rule_was_sought || !needs_rule))
		return known;
	/* If it was only the debug file that changed, the second reading finds a right one, or does without. */
	for (int attempt = 0; attempt < 2; attempt++) {
		struct code_site site = known ? *known : unknown;

		if (!read_site(modules, module, offset, needs_rule, &site))
			continue;
		if (!site.is_in_elf)
			return &unknown;
		if (!known) {
			known = arena_new(&modules->arena, struct code_site);
			*hashmap_slot(&module->sites, &offset, sizeof(offset)) = known;
		}
		*known = site;
		return known;
	}
	close_module(modules, module);
	module->is_unusable = true;
	return known ? known : &unknown;
}

bool module_frozen_line(struct modules *modules, struct module *module, uint64_t code, uint32_t instruction,
			struct source_line *line)
{
	struct binary *file = binary_of(modules, module);
	struct python_interpreter python;

	return file && python_interpreter_read(file, &python) && python.is_supported &&
	       python_frozen_line(file, &python, code, instruction, &modules->arena, line) && !binary_has_changed(file);
}
