#include "base/replacement.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/memory.h"
#include "base/text.h"

bool can_be_replaced(const char *path)
{
	struct stat status;

	/* /dev/stdout can lead to a regular file, which its opener means to keep. */
	return stat(path, &status) || (S_ISREG(status.st_mode) && !text_starts_with(path, "/dev/std") &&
				       !text_starts_with(path, "/dev/fd/") && !text_starts_with(path, "/proc/"));
}

/* Whoever could read the old file can read the new. */
static int copy_access(const struct replacement *replacement)
{
	mode_t mask = umask(0);
	struct stat old;

	umask(mask);
	if (lstat(replacement->path, &old) || !S_ISREG(old.st_mode))
		return fchmod(replacement->fd, 0666 & ~mask);
	if (fchown(replacement->fd, old.st_uid, old.st_gid) && errno != EPERM)
		return -1;
	return fchmod(replacement->fd, old.st_mode & 0666);
}

/* A symbolic link is replaced, not followed: root often writes in a folder that belongs to an exporter. */
int replacement_open(struct replacement *replacement, const char *path)
{
	char *draft_path = xasprintf("%s.XXXXXX", path);
	int fd = mkostemp(draft_path, O_CLOEXEC);

	if (fd >= 0) {
		*replacement = (struct replacement){ fd, xstrdup(path), draft_path };
		return copy_access(replacement) ? fail_system("cannot write to %s: %s", path, strerror(errno)) : 0;
	}
	free(draft_path);
	return fail_input_hint("give -o a file in a folder that you can write to", "cannot write to %s: %s", path,
			       strerror(errno));
}

int replacement_close(struct replacement *replacement, bool is_whole)
{
	int failed = 0;

	if (!replacement->path)
		return 0;
	if (is_whole && (fdatasync(replacement->fd) || rename(replacement->draft_path, replacement->path)))
		failed = fail_system("cannot replace %s: %s", replacement->path, strerror(errno));
	if (!is_whole || failed)
		unlink(replacement->draft_path);
	close(replacement->fd);
	free(replacement->path);
	free(replacement->draft_path);
	*replacement = (struct replacement){ 0 };
	return failed;
}
