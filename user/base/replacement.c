#include "base/replacement.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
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

/* A draft with no name leaves nothing if we are killed. Not every file system has those. */
static int open_draft(struct replacement *replacement)
{
	char *copy = xstrdup(replacement->path);
	int fd = open(dirname(copy), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600);

	free(copy);
	if (fd >= 0)
		return fd;
	fd = mkostemp(replacement->draft_path, O_CLOEXEC);
	replacement->is_named = fd >= 0;
	return fd;
}

/* A symbolic link is replaced, not followed: root often writes in a folder that belongs to an exporter. */
int replacement_open(struct replacement *replacement, const char *path)
{
	*replacement = (struct replacement){ .path = xstrdup(path),
					     .draft_path = xasprintf("%s.%" PRIx64 "XXXXXX", path, monotonic_ns()) };
	replacement->fd = open_draft(replacement);
	if (replacement->fd >= 0 && copy_access(replacement) == 0)
		return 0;
	return fail_input_hint("give -o a file in a folder that you can write to", "cannot write to %s: %s", path,
			       strerror(errno));
}

static int name_draft(struct replacement *replacement)
{
	char link[32];

	snprintf(link, sizeof(link), "/proc/self/fd/%d", replacement->fd);
	if (!replacement->is_named && linkat(AT_FDCWD, link, AT_FDCWD, replacement->draft_path, AT_SYMLINK_FOLLOW))
		return -1;
	replacement->is_named = true;
	return 0;
}

int replacement_close(struct replacement *replacement, bool is_whole)
{
	int failed = 0;

	if (!replacement->path)
		return 0;
	if (is_whole && (fdatasync(replacement->fd) || name_draft(replacement) ||
			 rename(replacement->draft_path, replacement->path)))
		failed = fail_system("cannot replace %s: %s", replacement->path, strerror(errno));
	if ((!is_whole || failed) && replacement->is_named)
		unlink(replacement->draft_path);
	if (replacement->fd >= 0)
		close(replacement->fd);
	free(replacement->path);
	free(replacement->draft_path);
	*replacement = (struct replacement){ 0 };
	return failed;
}
