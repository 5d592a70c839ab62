#include "symbolize/python_files.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/log.h"

/* No interpreter is smaller, so most files need not be parsed. */
#define LEAST_INTERPRETER_SIZE (1 << 20)

static void publish(struct pk_python_files *shared, struct binary *file)
{
	struct pk_python_file found;

	if (!python_file_describe(file, &found))
		return;
	for (size_t i = 0; i < shared->count; i++)
		if (python_files_equal(&shared->files[i], &found))
			return;
	if (shared->count == PK_MAX_PYTHON_FILES) {
		log_warning("stacks in %s have only native frames: the limit is %d different Python interpreters",
			    file->path, PK_MAX_PYTHON_FILES);
		return;
	}
	shared->files[shared->count] = found;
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
	publish(files->shared, file);
	binary_close(file);
}

void python_files_free(struct python_files *files)
{
	set_free(&files->seen);
}
