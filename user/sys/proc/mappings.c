#include "sys/proc/mappings.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "base/set.h"
#include "base/text.h"
#include "sys/proc/process.h"

#define DELETED " (deleted)"
#define ESCAPED_NEWLINE "\\012"
/* Overlayfs may put the number of a layer above these bits of an inode number. */
#define OVERLAY_INODE_MASK ((1ULL << 48) - 1)

bool path_strip_deleted(char *path)
{
	if (!text_ends_with(path, DELETED))
		return false;
	path[strlen(path) - strlen(DELETED)] = '\0';
	return true;
}

static void restore_newlines(char *path)
{
	char *out = path;

	for (const char *in = path; *in; out++) {
		bool is_escape = *in == '\\' && text_starts_with(in, ESCAPED_NEWLINE);
		*out = (char)(is_escape ? '\n' : *in);
		in += is_escape ? strlen(ESCAPED_NEWLINE) : 1;
	}
	*out = '\0';
}

static bool take_number(char **text, int base, char separator, uint64_t *number)
{
	char *end;

	*number = strtoull(*text, &end, base);
	if (end == *text || *end != separator)
		return false;
	*text = end + 1;
	return true;
}

/* START-END rwxp OFFSET MAJOR:MINOR INODE PATH */
static bool parse_line(char *line, struct mapping *mapping)
{
	const size_t modes_length = strlen("rwxp ");
	uint64_t major, minor;

	if (!take_number(&line, 16, '-', &mapping->start) || !take_number(&line, 16, ' ', &mapping->end) ||
	    mapping->start >= mapping->end || strnlen(line, modes_length) < modes_length)
		return false;
	mapping->is_writable = line[1] == 'w';
	mapping->is_code = line[2] == 'x';
	mapping->is_shared = line[3] == 's';
	line += modes_length;
	if (!take_number(&line, 16, ' ', &mapping->offset) || !take_number(&line, 16, ':', &major) ||
	    !take_number(&line, 16, ' ', &minor) || !take_number(&line, 10, ' ', &mapping->id.inode))
		return false;
	mapping->id.device = makedev(major, minor);
	line += strspn(line, " ");
	restore_newlines(line);
	mapping->is_deleted = path_strip_deleted(line);
	mapping->path = line;
	return true;
}

void mappings_parse(const char *text, size_t size, struct arena *arena, mapping_list *mappings)
{
	while (size) {
		const char *newline = memchr(text, '\n', size);
		size_t length = newline ? (size_t)(newline - text) : size;
		struct mapping mapping;

		if (parse_line(arena_strndup(arena, text, length), &mapping))
			vec_push(arena, mappings, mapping);
		length += newline != NULL;
		text += length;
		size -= length;
	}
}

/* Appends the mappings, and returns the id of the thread whose maps file was read. */
static pid_t read_through_live_thread(pid_t pid, struct arena *arena, mapping_list *mappings)
{
	pid_t tid = process_live_thread(pid);
	char path[64], *line = NULL;
	size_t capacity = 0;

	snprintf(path, sizeof(path), "/proc/%d/maps", tid);
	FILE *maps = fopen(path, "re");
	if (!maps && (errno == ENOENT || errno == ESRCH))
		return fail_system("process %d has exited", pid);
	if (!maps && (errno == EACCES || errno == EPERM))
		return fail_system_hint("run as root, as the process's user, or with CAP_SYS_PTRACE",
					"not permitted to see which files process %d uses", pid);
	if (!maps)
		return fail_system("cannot read %s: %s", path, strerror(errno));
	for (ssize_t length; (length = getline(&line, &capacity, maps)) > 0;)
		mappings_parse(line, (size_t)length, arena, mappings);
	free(line);
	fclose(maps);
	return tid;
}

int mappings_read(pid_t pid, struct arena *arena, mapping_list *mappings)
{
	return read_through_live_thread(pid, arena, mappings) < 0 ? -1 : 0;
}

/* The kernel prints a file's path the same way in /proc/self/fd and in maps, even from another mount namespace. */
static bool has_path(int fd, const char *path)
{
	char link[64], target[PATH_MAX] = "";

	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	return readlink(link, target, sizeof(target) - 1) > 0 && text_equals(target, path);
}

static bool is_mapped_file(int fd, const struct mapped_file *file, bool came_through_process)
{
	const struct file_id *id = &file->id;
	struct statfs system;
	struct stat status;

	if (fstat(fd, &status) < 0)
		return false;
	if (status.st_dev == id->device && status.st_ino == id->inode)
		return true;
	/* On overlayfs and btrfs, stat() gives another device number than /proc/PID/maps does. */
	if (fstatfs(fd, &system) < 0)
		return false;
	/* A file that overlayfs copied up to another file system has two inode numbers, so its path must do. */
	if (system.f_type == OVERLAYFS_SUPER_MAGIC)
		return !((status.st_ino ^ id->inode) & OVERLAY_INODE_MASK) ||
		       (came_through_process && !file->is_deleted && has_path(fd, file->path));
	return system.f_type == BTRFS_SUPER_MAGIC && status.st_ino == id->inode;
}

static void move_executable_first(pid_t tid, struct mapped_file *files, size_t count)
{
	char link[64], path[PATH_MAX] = "";

	snprintf(link, sizeof(link), "/proc/%d/exe", tid);
	if (readlink(link, path, sizeof(path) - 1) < 0)
		return;
	bool is_deleted = path_strip_deleted(path);
	restore_newlines(path);
	for (size_t i = 0; i < count; i++) {
		struct mapped_file file = files[i];
		if (file.is_deleted != is_deleted || !text_equals(file.path, path))
			continue;
		file.is_executable = true;
		memmove(files + 1, files, i * sizeof(*files));
		files[0] = file;
		return;
	}
}

int mapped_files_read(pid_t pid, struct arena *arena, mapped_file_list *files)
{
	struct arena scratch = { 0 };
	mapping_list mappings = { 0 };
	struct set seen = { 0 };
	size_t first = files->count;
	pid_t tid = read_through_live_thread(pid, &scratch, &mappings);
	const char *root = arena_printf(arena, "/proc/%d/root", tid);

	vec_each(mapping, &mappings) {
		if (!mapping->is_code || !mapping->id.inode || !set_add(&seen, &mapping->id, sizeof(mapping->id)))
			continue;
		vec_push(arena, files,
			 (struct mapped_file){ .pid = pid,
					       .path = arena_strdup(arena, mapping->path),
					       .root = root,
					       .id = mapping->id,
					       .is_deleted = mapping->is_deleted,
					       .start = mapping->start,
					       .end = mapping->end,
					       .offset = mapping->offset });
	}
	if (files->count > first)
		move_executable_first(tid, files->items + first, files->count - first);
	set_free(&seen);
	arena_free(&scratch);
	return tid < 0 ? -1 : 0;
}

__attribute__((format(printf, 2, 3))) static int open_if_same(const struct mapped_file *file, const char *format, ...)
{
	char path[PATH_MAX + 64];
	va_list args;

	va_start(args, format);
	vsnprintf(path, sizeof(path), format, args);
	va_end(args);
	int fd = regular_file_open(AT_FDCWD, path, 0);
	if (fd < 0 || is_mapped_file(fd, file, text_starts_with(path, "/proc/")))
		return fd;
	close(fd);
	errno = ESTALE;
	return -1;
}

static int open_mapping(const struct mapped_file *file, pid_t tid, uint64_t start, uint64_t end)
{
	return open_if_same(file, "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, tid, start, end);
}

/* map_files knows a mapping only by its exact bounds, which change when a part of it is remapped or protected. */
static int open_by_present_bounds(const struct mapped_file *file, pid_t tid)
{
	struct arena arena = { 0 };
	mapping_list mappings = { 0 };
	int fd = -1;

	mappings_read(tid, &arena, &mappings);
	vec_each(mapping, &mappings)
		if (fd < 0 && mapping->id.inode == file->id.inode)
			fd = open_mapping(file, tid, mapping->start, mapping->end);
	arena_free(&arena);
	return fd;
}

int mapped_file_open(const struct mapped_file *file)
{
	pid_t tid = process_live_thread(file->pid);
	int fd = open_mapping(file, tid, file->start, file->end);
	bool is_forbidden = fd < 0 && (errno == EPERM || errno == EACCES);

	if (fd < 0 && tid > 0 && !is_forbidden)
		fd = open_by_present_bounds(file, tid);
	if (fd < 0)
		fd = open_if_same(file, "/proc/%d/exe", tid);
	if (fd < 0)
		fd = open_if_same(file, "/proc/%d/root/%s", tid, file->path);
	/* For a process that has gone, and for one in a chroot, whose paths are shown from our root. */
	if (fd < 0)
		fd = open_if_same(file, "%s", file->path);
	if (fd >= 0)
		return fd;
	error_set(STATUS_REFUSED, "cannot open %s of process %d: %s", file->path, file->pid,
		  file->is_deleted || errno == ESTALE ? "it was deleted or replaced" : strerror(errno));
	if (is_forbidden)
		error_hint("run as root, or with CAP_CHECKPOINT_RESTORE, to reach it through the process");
	return -1;
}

bool mapped_file_load_bias(const struct mapped_file *file, const struct binary *elf, uint64_t *bias)
{
	/* Segments may share a page of the file, so the mapping's offset alone does not tell which one it is. */
	vec_each(segment, &elf->segments) {
		if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X) ||
		    segment->p_offset >= file->offset + (file->end - file->start) ||
		    segment->p_offset + segment->p_filesz <= file->offset)
			continue;
		*bias = (file->start - file->offset) - (segment->p_vaddr - segment->p_offset);
		return true;
	}
	return false;
}
