#include "output/output_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/memory.h"

#define OPEN_FLAGS (O_WRONLY | O_NOCTTY | O_CLOEXEC)

int output_file_create(struct output_file *file)
{
	struct stat status;

	if (file->fd >= 0)
		return 0;
	/* O_EXCL would refuse a symbolic link to a file that is yet to be made. */
	bool is_missing = stat(file->path, &status) < 0;

	file->fd = open(file->path, OPEN_FLAGS | O_CREAT, 0666);
	file->is_new = file->fd >= 0 && is_missing;
	return file->fd < 0 ? errno : 0;
}

/* Only while the path still leads to the empty file that we made. A symbolic link to it is the user's, and stays. */
static bool remove_new_file(const struct output_file *file)
{
	char *target = realpath(file->path, NULL);
	struct stat ours, named;
	bool is_removed = target && fstat(file->fd, &ours) == 0 && lstat(target, &named) == 0 &&
			  ours.st_dev == named.st_dev && ours.st_ino == named.st_ino && !ours.st_size &&
			  unlink(target) == 0;

	free(target);
	return is_removed;
}

int output_file_open(struct output_file *file, const char *path)
{
	struct stat status;

	*file = (struct output_file){ .path = xstrdup(path), .fd = -1 };
	int cause = output_file_create(file);

	if (cause) {
		output_file_release(file);
		return fail_input_hint(cause == EMFILE ? "raise the limit with ulimit -n"
						       : "give -o a file in a folder that you can write to",
				       "cannot write to %s: %s", path, strerror(cause));
	}
	file->is_untouched = fstat(file->fd, &status) == 0 && S_ISREG(status.st_mode);
	/* Creating a file is the only sure test that it can be. Remove it again, or a SIGKILL would leave it. */
	if (file->is_new && remove_new_file(file)) {
		close(file->fd);
		file->fd = -1;
		file->is_new = false;
	}
	return 0;
}

int output_file_begin(struct output_file *file)
{
	struct stat status;

	if (!file->is_untouched)
		return 0;
	file->is_untouched = false;
	int cause = output_file_create(file);

	if (cause)
		return cause;
	return fstat(file->fd, &status) == 0 && status.st_size && ftruncate(file->fd, 0) ? errno : 0;
}

void output_file_release(struct output_file *file)
{
	if (file->is_untouched && file->is_new)
		remove_new_file(file);
	free(file->path);
	file->path = NULL;
}
