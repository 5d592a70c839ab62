#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"

int regular_file_open(int folder, const char *path, int flags)
{
	int handle = openat(folder, path, O_PATH | O_CLOEXEC | flags), fd = -1, cause = ENODEV;
	struct stat status;
	char again[64];

	if (handle < 0)
		return -1;
	if (fstat(handle, &status) == 0 && S_ISREG(status.st_mode)) {
		snprintf(again, sizeof(again), "/proc/self/fd/%d", handle);
		/* A lease on the file would make a blocking open wait. */
		fd = open(again, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
		cause = errno;
	}
	close(handle);
	errno = cause;
	return fd;
}

int open_regular_file(const char *path)
{
	int fd = regular_file_open(AT_FDCWD, path, 0), cause = errno;
	struct stat status;

	if (fd >= 0)
		return fd;
	bool exists = stat(path, &status) == 0;
	bool is_path_wrong = cause == ENOENT || cause == ENOTDIR || cause == ELOOP || cause == ENAMETOOLONG;

	if (exists && !S_ISREG(status.st_mode))
		return fail_input("%s is %s, not a regular file", path,
				  S_ISDIR(status.st_mode) ? "a directory" : "a pipe, socket or device");
	if (exists && cause == ENOENT)
		return fail_system_hint("files are opened through /proc/self: is /proc mounted?", "cannot open %s",
					path);
	error_set(is_path_wrong ? STATUS_BAD_INPUT : STATUS_REFUSED, "cannot open %s: %s", path, strerror(cause));
	errno = cause;
	return -1;
}

bool descriptors_are_left(unsigned count)
{
	if (!count)
		return true;
	int fd = open("/", O_PATH | O_CLOEXEC);

	if (fd < 0)
		return errno != EMFILE && errno != ENFILE;
	bool are_left = descriptors_are_left(count - 1);

	close(fd);
	return are_left;
}
