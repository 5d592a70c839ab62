#include "symbolize/python_files.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "binary/elf/dynamic.h"
#include "sys/proc/libraries.h"
#include "sys/proc/mappings.h"
#include "sys/proc/process.h"

/* No interpreter is smaller, so most files need not be parsed. */
#define LEAST_INTERPRETER_SIZE (1 << 20)
#define WORD_SEPARATORS " \t\n;&|()<>`'\"="
#define MAX_EXPECTED_WORDS 16

static void publish(struct python_files *files, struct binary *file, const struct stat *status)
{
	volatile struct pk_python_files *shared = files->shared;
	struct python_interpreter python;
	uint64_t offset;

	if (!python_interpreter_read(file, &python) || !python.is_supported ||
	    !binary_offset_of(file, python.evaluator, &offset) || binary_has_changed(file))
		return;
	if (shared->count == PK_MAX_PYTHON_FILES) {
		log_warning("stacks in %s have only native frames: the limit is %d different Python interpreters",
			    file->path, PK_MAX_PYTHON_FILES);
		return;
	}
	log_verbose("%s is %s", file->path, python.description);
	shared->page_size = (uint64_t)getpagesize();
	shared->files[shared->count] = (struct pk_python_file){ .size = (uint64_t)status->st_size,
								.inode = (uint32_t)status->st_ino,
								.code_offset = offset,
								.code_address = python.evaluator,
								.runtime = python.runtime,
								.layout = python.layout };
	__atomic_add_fetch(&shared->count, 1, __ATOMIC_RELEASE);
}

void python_files_consider(struct python_files *files, int fd, const char *path)
{
	struct stat status;

	if (!files->shared || fd < 0 || fstat(fd, &status) || status.st_size < LEAST_INTERPRETER_SIZE)
		return;
	uint64_t identity[] = { status.st_dev, status.st_ino, (uint64_t)status.st_size };
	struct binary *file = set_add(&files->seen, identity, sizeof(identity))
				      ? binary_adopt(fcntl(fd, F_DUPFD_CLOEXEC, 0), path, "")
				      : NULL;

	if (!file)
		return;
	publish(files, file, &status);
	binary_close(file);
}

static void consider_and_close(struct python_files *files, int fd, const char *path)
{
	python_files_consider(files, fd, path);
	if (fd >= 0)
		close(fd);
}

static bool sounds_like_python(const char *path)
{
	return strstr(path_basename(path), "python") != NULL;
}

static void expect_program(struct python_files *files, const char *command, struct arena *arena)
{
	const char *path = find_command(command, arena);
	struct binary *program = path ? binary_open(path) : NULL;
	string_list libraries = { 0 };

	if (!program)
		return;
	python_files_consider(files, program->fd, path);
	vec_each(name, binary_needed(program))
		if (sounds_like_python(*name) && !libraries.count)
			list_libraries(program, arena, &libraries);
	vec_each(library, &libraries)
		if (sounds_like_python(*library))
			consider_and_close(files, open_regular_file(*library), *library);
	binary_close(program);
}

void python_files_expect(struct python_files *files, char *const *command)
{
	struct arena arena = { 0 };
	unsigned tried = 0;

	if (!files->shared)
		return;
	expect_program(files, command[0], &arena);
	/* As in `sudo -u app python3 ...`, or `sh -c './job.py'`. */
	for (char *const *argument = command + 1; *argument; argument++) {
		for (char *rest = arena_strdup(&arena, *argument); rest && tried < MAX_EXPECTED_WORDS;) {
			const char *word = strsep(&rest, WORD_SEPARATORS);

			if (!sounds_like_python(word) && !text_ends_with(word, ".py"))
				continue;
			expect_program(files, word, &arena);
			tried++;
		}
	}
	arena_free(&arena);
}

void python_files_find_all(struct python_files *files)
{
	struct arena arena = { 0 };
	pid_list pids = { 0 };

	if (files->shared)
		process_list_all(&arena, &pids);
	vec_each(pid, &pids) {
		struct arena scratch = { 0 };
		mapped_file_list mapped = { 0 };

		(void)mapped_files_read(*pid, &scratch, &mapped);
		vec_each(file, &mapped)
			if (sounds_like_python(file->path) && set_add(&files->seen, &file->id, sizeof(file->id)))
				consider_and_close(files, mapped_file_open(file), file->path);
		arena_free(&scratch);
	}
	arena_free(&arena);
}

void python_files_free(struct python_files *files)
{
	set_free(&files->seen);
}
