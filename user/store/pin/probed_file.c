#include "store/pin/probed_file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "sys/proc/mappings.h"

#define CHUNK_SIZE (64U << 10)

static int64_t nanoseconds(struct timespec time)
{
	return (int64_t)((uint64_t)time.tv_sec * NS_PER_SECOND + (uint64_t)time.tv_nsec);
}

static struct probekit_inode inode_of(const struct stat *status)
{
	return (struct probekit_inode){ status->st_dev, status->st_ino };
}

static bool is_inode(struct probekit_inode inode, const struct stat *status)
{
	return inode.device == status->st_dev && inode.number == status->st_ino;
}

static bool path_is_inode(const char *path, struct probekit_inode inode)
{
	struct stat status;

	return stat(path, &status) == 0 && is_inode(inode, &status);
}

/* Zeros if it cannot be reached. */
static struct probekit_inode inode_at(const char *path)
{
	struct stat status;

	return stat(path, &status) ? (struct probekit_inode){ 0 } : inode_of(&status);
}

static const char *folder_of(const char *path, struct arena *arena)
{
	return arena_printf(arena, "%.*s.", (int)(path_basename(path) - path), path);
}

/* Of the first `size` bytes, or of as many as there are. False if they cannot be read. */
static bool checksum(int fd, uint64_t size, __u32 *sum)
{
	unsigned char chunk[CHUNK_SIZE];
	ssize_t got = 1;

	*sum = 0;
	for (uint64_t at = 0; at < size && (got = pread(fd, chunk, MIN(size - at, sizeof(chunk)), (off_t)at)) > 0;
	     at += (uint64_t)got)
		*sum = (__u32)crc32(*sum, chunk, (unsigned)got);
	return got >= 0;
}

/* The name that the file was opened by may be relative, or hold only in the mount namespace of a container. */
static const char *lasting_path(const struct binary *elf, struct probekit_inode inode, struct arena *arena)
{
	char link[32], path[PATH_MAX] = "";

	snprintf(link, sizeof(link), "/proc/self/fd/%d", elf->fd);
	if (readlink(link, path, sizeof(path) - 1) <= 0)
		return elf->path;
	if (path_is_inode(path, inode))
		return arena_strdup(arena, path);
	path_strip_deleted(path);
	return arena_printf(arena, "%s%s", elf->root, path);
}

struct probed_file probed_file_describe(const struct binary *elf, struct arena *arena)
{
	struct probed_file file = { .stamp.checked_size = binary_loaded_size(elf) };
	struct stat status = { 0 };

	fstat(elf->fd, &status);
	file.stamp.inode = inode_of(&status);
	file.stamp.size = (uint64_t)status.st_size;
	file.stamp.mtime_ns = nanoseconds(status.st_mtim);
	file.stamp.ctime_ns = nanoseconds(status.st_ctim);
	checksum(elf->fd, file.stamp.checked_size, &file.stamp.crc32);
	file.path = lasting_path(elf, file.stamp.inode, arena);
	file.stamp.folder = inode_at(folder_of(file.path, arena));
	/* A path through /proc/PID/root stops leading anywhere when that process ends, whatever the file does. */
	if (!text_starts_with(file.path, "/proc/"))
		file.stamp.mount_namespace = inode_at("/proc/self/ns/mnt").number;
	/* A process can run a file that is gone already, or a memfd. Its path then has nothing to tell. */
	file.stamp.has_path = path_is_inode(file.path, file.stamp.inode);
	return file;
}

bool probed_file_find_alias(const struct binary *elf, const struct probed_file *file, struct arena *arena,
			    struct probed_file *alias)
{
	char folder[PATH_MAX];
	const char *path = elf->path;

	if (*path != '/' && getcwd(folder, sizeof(folder)))
		path = arena_printf(arena, "%s/%s", folder, text_starts_with(path, "./") ? path + 2 : path);
	*alias = (struct probed_file){ file->stamp, path };
	alias->stamp.is_alias = true;
	alias->stamp.folder = inode_at(folder_of(path, arena));
	/* Paths under /proc and /dev/fd would lead elsewhere for a reader. */
	return *path == '/' && !text_starts_with(path, "/proc/") && !text_starts_with(path, "/dev/") &&
	       !text_equals(path, file->path) && path_is_inode(path, file->stamp.inode);
}

/* Every write changes ctime, and no call can set it back; but chmod, touch and a new link change it too. */
static enum file_change check_contents(const struct probed_file *file, const struct stat *status)
{
	const struct probekit_file_stamp *stamp = &file->stamp;
	__u32 sum;

	if (nanoseconds(status->st_ctim) == stamp->ctime_ns && (uint64_t)status->st_size == stamp->size)
		return FILE_UNCHANGED;
	int fd = regular_file_open(AT_FDCWD, file->path, 0);
	bool was_read = fd >= 0 && checksum(fd, stamp->checked_size, &sum);

	if (fd >= 0)
		close(fd);
	if (was_read)
		return sum == stamp->crc32 ? FILE_UNCHANGED : FILE_OVERWRITTEN;
	return (uint64_t)status->st_size != stamp->size || nanoseconds(status->st_mtim) != stamp->mtime_ns
		       ? FILE_OVERWRITTEN
		       : FILE_UNKNOWN;
}

/* In another mount namespace, such as a systemd unit's, the same path may always have led elsewhere. */
static bool path_means_the_same(const struct probed_file *file)
{
	struct arena scratch = { 0 };
	bool has_same_folder = path_is_inode(folder_of(file->path, &scratch), file->stamp.folder);

	arena_free(&scratch);
	return has_same_folder ||
	       (file->stamp.mount_namespace && file->stamp.mount_namespace == inode_at("/proc/self/ns/mnt").number);
}

enum file_change probed_file_check(const struct probed_file *file)
{
	struct stat status;

	if (!file->stamp.has_path)
		return FILE_UNCHANGED;
	int cause = stat(file->path, &status) ? errno : 0;

	if (file->stamp.is_alias)
		return !cause && !is_inode(file->stamp.inode, &status) && path_means_the_same(file) ? FILE_REPLACED
												    : FILE_UNCHANGED;
	if (!cause && is_inode(file->stamp.inode, &status))
		return check_contents(file, &status);
	if ((cause && cause != ENOENT && cause != ENOTDIR) || !path_means_the_same(file))
		return FILE_UNKNOWN;
	return cause ? FILE_DELETED : FILE_REPLACED;
}

const char *file_change_name(enum file_change change)
{
	static const char *const names[] = {
		[FILE_UNCHANGED] = "unchanged", [FILE_UNKNOWN] = "unknown",	    [FILE_DELETED] = "deleted",
		[FILE_REPLACED] = "replaced",	[FILE_OVERWRITTEN] = "overwritten",
	};

	return names[change];
}
