#include "target/targets.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/log.h"
#include "base/mapped_read.h"
#include "base/match.h"
#include "base/set.h"
#include "base/text.h"
#include "binary/elf/debug_file.h"
#include "binary/elf/dynamic.h"
#include "sys/proc/libraries.h"
#include "target/file_glob.h"

#define LONGEST_EXEC_NS (500 * NS_PER_MS)
#define PAUSE_BETWEEN_LOOKS_US 5000

bool target_file_has_inode(const struct target_file *file, uint64_t inode)
{
	struct stat status;

	return inode && (inode == file->first.id.inode || (!fstat(file->elf->fd, &status) && inode == status.st_ino));
}

void file_list_add_once(struct arena *arena, file_list *files, struct target_file *file)
{
	vec_each(known, files)
		if (*known == file)
			return;
	vec_push(arena, files, file);
}

static int list_processes(struct targets *targets, pid_list *pids)
{
	const struct request *request = targets->request;

	vec_each(pid, &request->pids) {
		if (process_check(*pid))
			return -1;
		vec_push(targets->arena, pids, *pid);
		if (!request->no_follow)
			process_descendants(*pid, targets->arena, pids);
	}
	vec_each(tid, &request->tids) {
		pid_t pid = process_of_thread(*tid);

		if (pid < 0)
			return -1;
		vec_push(targets->arena, pids, pid);
	}
	if (request->cgroup && !request_names_processes(request))
		cgroup_processes(&targets->cgroup, targets->arena, pids);
	return 0;
}

int targets_init(struct targets *targets, const struct request *request, struct arena *arena)
{
	struct set seen = { 0 };
	pid_list pids = { 0 };

	*targets = (struct targets){ .arena = arena, .request = request };
	if (debug_files_configure(&request->debug_folders))
		return -1;
	if (request->cgroup && cgroup_find(request->cgroup, arena, &targets->cgroup))
		return -1;
	if (list_processes(targets, &pids))
		return -1;
	vec_each(pid, &pids)
		if (set_add(&seen, pid, sizeof(*pid)) && *pid != getpid())
			vec_push(arena, &targets->processes, *pid);
	set_free(&seen);
	return 0;
}

void targets_free(struct targets *targets)
{
	vec_each(file, &targets->opened)
		binary_close((*file)->elf);
	hashmap_free(&targets->by_inode);
	hashmap_free(&targets->by_mapping);
}

/* A rewritten file is read again, unless it has probes: removing those needs the file as it was read. */
static bool must_be_read_again(const struct target_file *file)
{
	return !file->is_planned && binary_has_changed(file->elf);
}

/* A file that was reached by two ways must be one file here, or its hits would count twice. */
static struct target_file *adopt(struct targets *targets, struct binary *elf)
{
	struct stat status = { 0 };

	if (!elf)
		return NULL;
	fstat(elf->fd, &status);
	struct file_id id = { status.st_dev, status.st_ino };
	void **slot = hashmap_slot(&targets->by_inode, &id, sizeof(id));

	if (*slot && !must_be_read_again(*slot)) {
		binary_close(elf);
		return *slot;
	}
	struct target_file *file = arena_new(targets->arena, struct target_file);

	file->elf = elf;
	file->is_library = binary_is_library(elf);
	vec_push(targets->arena, &targets->opened, file);
	return *slot = file;
}

struct target_file *targets_mapped(struct targets *targets, const struct mapped_file *mapped)
{
	struct target_file *file = hashmap_get(&targets->by_mapping, &mapped->id, sizeof(mapped->id));

	if (file && !must_be_read_again(file))
		return file;
	int fd = mapped_file_open(mapped);

	file = fd < 0 ? NULL : adopt(targets, binary_adopt(fd, mapped->path, mapped->root));
	if (!file)
		return NULL;
	file->first = *mapped;
	file->first.path = arena_strdup(targets->arena, mapped->path);
	file->first.root = arena_strdup(targets->arena, mapped->root);
	*hashmap_slot(&targets->by_mapping, &mapped->id, sizeof(mapped->id)) = file;
	return file;
}

static void add_in_scope(struct targets *targets, struct target_file *file)
{
	if (!file->is_in_scope)
		vec_push(targets->arena, &targets->in_scope, file);
	file->is_in_scope = true;
}

static bool was_named(const struct request *request, pid_t pid)
{
	vec_each(named, &request->pids)
		if (*named == pid)
			return true;
	return request->tids.count;
}

static bool is_library_in_scope(const struct targets *targets, const char *name)
{
	vec_each(file, &targets->in_scope)
		if (text_equals(binary_dynamic_string((*file)->elf, DT_SONAME) ?: path_basename((*file)->elf->path),
				path_basename(name)))
			return true;
	return false;
}

static bool has_its_libraries(const struct targets *targets, struct target_file *program)
{
	vec_each(name, binary_needed(program->elf))
		if (!is_library_in_scope(targets, *name))
			return false;
	return true;
}

/* A lack of descriptors has an error of its own. */
static bool is_library_out_of_reach(const struct targets *targets, const struct mapped_file *mapped)
{
	return error_status() == STATUS_REFUSED && strstr(path_basename(mapped->path), ".so") &&
	       was_named(targets->request, mapped->pid) && descriptors_are_left(DESCRIPTORS_TO_OPEN_A_FILE);
}

/* A descendant may go at any moment, and any file with code may be something other than ELF. */
static int list_present_files(struct targets *targets, pid_t pid, struct target_file **program)
{
	struct arena scratch = { 0 };
	mapped_file_list mapped = { 0 };
	int failed = mapped_files_read(pid, &scratch, &mapped);

	vec_each(entry, &mapped) {
		struct target_file *file = targets_mapped(targets, entry);

		if (file) {
			add_in_scope(targets, file);
			*program = entry->is_executable ? file : *program;
		} else if (entry->is_executable) {
			failed = -1;
			break;
		} else if (is_library_out_of_reach(targets, entry)) {
			log_warning("not searched: %.*s", first_line_length(error_text()), error_text());
		} else {
			log_verbose("not searched: %s", error_text());
		}
	}
	arena_free(&scratch);
	return failed;
}

/* A process that is caught in an exec has no files yet, or only some. */
static int list_process_files(struct targets *targets, pid_t pid)
{
	struct target_file *program = NULL;
	int failed = list_present_files(targets, pid, &program);

	if (!was_named(targets->request, pid))
		return 0;
	uint64_t deadline = monotonic_ns() + LONGEST_EXEC_NS;

	while ((failed || !program || !has_its_libraries(targets, program)) && monotonic_ns() < deadline &&
	       descriptors_are_left(DESCRIPTORS_TO_OPEN_A_FILE)) {
		usleep(PAUSE_BETWEEN_LOOKS_US);
		failed = list_present_files(targets, pid, &program);
	}
	return failed;
}

void targets_libraries_of(struct targets *targets, const struct target_file *file, file_list *files)
{
	string_list paths = { 0 };

	list_libraries(file->elf, targets->arena, &paths);
	vec_each(path, &paths) {
		struct target_file *library = adopt(targets, binary_open(*path));

		if (library)
			file_list_add_once(targets->arena, files, library);
	}
}

struct target_file *targets_program(struct targets *targets, const char *command)
{
	const char *path = find_command(command, targets->arena);

	return path ? adopt(targets, binary_open(path)) : NULL;
}

static bool is_32_bit_program(const char *path)
{
	struct binary *elf = path ? binary_open(path) : NULL;
	bool is_32_bit = elf && binary_word_size(elf) == sizeof(uint32_t);

	if (elf)
		binary_close(elf);
	return is_32_bit;
}

const char *targets_32_bit_program(struct targets *targets)
{
	char *const *command = targets->request->command;

	if (command && is_32_bit_program(find_command(command[0], targets->arena)))
		return command[0];
	vec_each(pid, &targets->processes)
		if (was_named(targets->request, *pid) &&
		    is_32_bit_program(arena_printf(targets->arena, "/proc/%d/exe", process_live_thread(*pid))))
			return arena_printf(targets->arena, "process %d", *pid);
	return NULL;
}

static int list_command_files(struct targets *targets)
{
	struct target_file *program = targets_program(targets, targets->request->command[0]);
	file_list libraries = { 0 };

	if (!program)
		return -1;
	add_in_scope(targets, program);
	targets_libraries_of(targets, program, &libraries);
	vec_each(library, &libraries)
		add_in_scope(targets, *library);
	return 0;
}

int targets_in_scope(struct targets *targets, const file_list **files)
{
	*files = &targets->in_scope;
	if (targets->in_scope_is_listed)
		return 0;
	targets->in_scope_is_listed = true;
	vec_each(pid, &targets->processes)
		if (list_process_files(targets, *pid))
			return -1;
	return targets->request->command ? list_command_files(targets) : 0;
}

static bool file_goes_by(const struct target_file *file, const char *name, const char *real_path)
{
	const char *path = file->first.pid ? file->first.path : file->elf->path;

	if (text_equals(path, name) || (real_path && text_equals(path, real_path)))
		return true;
	return !real_path && !strchr(name, '/') &&
	       (text_equals(path_basename(path), name) ||
		(file->is_library && library_name_matches(name, path_basename(path))));
}

/* The path as the first process in scope sees it, which in a container is not our own view. */
static const char *path_in_target(const struct targets *targets, const char *path)
{
	if (path[0] != '/' || !targets->in_scope.count || !targets->in_scope.items[0]->first.pid)
		return path;
	const char *inner = arena_printf(targets->arena, "%s%s", targets->in_scope.items[0]->first.root, path);
	struct stat ours, theirs;

	if (stat(inner, &theirs) ||
	    (!stat(path, &ours) && ours.st_dev == theirs.st_dev && ours.st_ino == theirs.st_ino))
		return path;
	return inner;
}

static const char *path_of_name(struct targets *targets, const char *name)
{
	if (strchr(name, '/') || access(name, F_OK) == 0)
		return path_in_target(targets, name);
	const struct arch *arch = targets->in_scope.count ? targets->in_scope.items[0]->elf->arch : arch_native();
	const char *path = text_starts_with(name, "lib") ? NULL : find_command(name, targets->arena);

	if (!path)
		path = find_library(name, arch, targets->arena);
	if (!path)
		path = find_command(name, targets->arena);
	if (!path) {
		error_set(STATUS_BAD_INPUT, "no file, library or command is named %s", name);
		error_hint("give its path");
	}
	return path;
}

/* A debug file has a program's headers and symbols, but no code. */
static bool has_code(const struct binary *elf)
{
	GElf_Shdr header;

	return !binary_section_named(elf, ".text", &header) || header.sh_type != SHT_NOBITS;
}

/* A name alone stands for the files in scope that it matches, if there are any; a path, also for those on disk. */
static int add_globbed(struct targets *targets, const char *pattern, file_list *files)
{
	string_list paths = { 0 };
	file_list found = { 0 };

	vec_each(file, &targets->in_scope)
		if (path_matches_glob(pattern, (*file)->first.pid ? (*file)->first.path : (*file)->elf->path))
			vec_push(targets->arena, &found, *file);
	if (*pattern == '/')
		glob_elf_files(path_in_target(targets, "/"), pattern + 1, targets->arena, &paths);
	if (!paths.count && (!found.count || strchr(pattern, '/')))
		glob_elf_files("", pattern, targets->arena, &paths);
	vec_each(path, &paths) {
		struct binary *elf = binary_open(*path);

		if (elf && has_code(elf) && (elf->arch == arch_native() || elf->arch == arch_compat())) {
			vec_push(targets->arena, &found, adopt(targets, elf));
			continue;
		}
		binary_close(elf);
		if (targets_check_descriptors())
			return -1;
		log_verbose("not searched: %s is not a program or a library that can run here", *path);
	}
	vec_each(file, &found)
		file_list_add_once(targets->arena, files, *file);
	return found.count ? 0
			   : fail_input_hint("give a path with * or ?, or a name with -p PID or -- COMMAND",
					     "no program or library matches %s", pattern);
}

int targets_named(struct targets *targets, const char *name, file_list *files)
{
	char buffer[PATH_MAX];
	const char *real_path = realpath(name, buffer);
	const file_list *in_scope;
	bool is_mapped = false, is_current = false;

	/* A script with an interpreter that is not ELF may still start the named file. */
	if (targets_in_scope(targets, &in_scope) && !targets->request->command)
		return -1;
	if (!real_path && glob_has_wildcard(name))
		return add_globbed(targets, name, files);
	/* Prefer the file that a process has mapped: its path may have been deleted, or may now name a newer file. */
	vec_each(file, in_scope) {
		if (file_goes_by(*file, name, real_path)) {
			file_list_add_once(targets->arena, files, *file);
			is_mapped = true;
			is_current |= !(*file)->first.is_deleted;
		}
	}
	if (is_current || (is_mapped && !real_path))
		return 0;
	const char *path = path_of_name(targets, name);
	struct target_file *file = path ? adopt(targets, binary_open(path)) : NULL;

	if (!file)
		return is_mapped ? 0 : -1;
	if (!is_mapped && !file->is_in_scope && targets->request->pids.count && !targets->request->waits)
		log_warning("no process in scope has loaded %s yet", file->elf->path);
	file_list_add_once(targets->arena, files, file);
	return 0;
}

int targets_searched(struct targets *targets, file_list *files)
{
	const file_list *in_scope;

	vec_each(name, &targets->request->files)
		if (targets_named(targets, *name, files))
			return -1;
	if (files->count)
		return 0;
	if (targets_in_scope(targets, &in_scope))
		return -1;
	vec_each(file, in_scope)
		vec_push(targets->arena, files, *file);
	return 0;
}

const char *targets_describe(const struct targets *targets, const file_list *files, const char **list_option)
{
	char comm[COMM_SIZE];

	if (targets->processes.count && (files->count > 1 || !files->count || !files->items[0]->is_library) &&
	    files->count == targets->in_scope.count) {
		pid_t pid = targets->processes.items[0];

		*list_option = arena_printf(targets->arena, "-p %d", pid);
		return arena_printf(targets->arena, "process %d (%s)", pid, process_comm(pid, comm));
	}
	const char *path = files->count ? files->items[0]->elf->path : "FILE";

	*list_option = arena_printf(targets->arena, "-x %s", path);
	return files->count > 1 ? arena_printf(targets->arena, "%s or the files with it", path) : path;
}

int targets_check_descriptors(void)
{
	if (descriptors_are_left(DESCRIPTORS_TO_OPEN_A_FILE))
		return 0;
	return fail_system_hint("raise the limit with ulimit -n",
				"too few file descriptors to read the target's files");
}

int targets_check_unchanged(const struct targets *targets)
{
	vec_each(file, &targets->opened) {
		const char *changed =
			binary_has_changed((*file)->elf) ? (*file)->elf->path : binary_changed_debug_file((*file)->elf);

		if (changed)
			return fail_system_hint("try again once it is complete", "%s changed while it was being read",
						changed);
	}
	if (mapped_reads_failed())
		return fail_system_hint(
			"try again; if it goes on, see dmesg for errors of the file system",
			"one of the target's files was truncated or became unreadable while it was being read");
	return 0;
}
