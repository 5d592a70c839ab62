/*
 * Size and mtime are not enough: reproducible builds have one mtime, which `cp -p` and `rsync --inplace` put back.
 * ctime cannot be put back, but a rename or an unlink changes it too. So when ctime alone differs, the file's ends
 * decide. In an ELF file they hold the headers, the build ID and the size of each section.
 */
#include "base/file_version.h"

#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "base/clock.h"
#include "base/memory.h"

#define END_SIZE 4096

static int64_t nanoseconds_of(struct timespec time)
{
	return (int64_t)((uint64_t)time.tv_sec * NS_PER_SECOND + (uint64_t)time.tv_nsec);
}

static uint32_t crc_of_ends(int fd, int64_t size)
{
	const off_t offsets[] = { 0, MAX(size - END_SIZE, 0) };
	uint8_t bytes[END_SIZE];
	uint32_t crc = 0;

	for (size_t i = 0; i < COUNT_OF(offsets); i++) {
		ssize_t length = pread(fd, bytes, sizeof(bytes), offsets[i]);

		crc = crc32_z(crc, bytes, MAX(length, 0));
	}
	return crc;
}

struct file_version file_version_of(int fd)
{
	struct stat status;

	if (fstat(fd, &status))
		return (struct file_version){ 0 };
	return (struct file_version){ status.st_size, nanoseconds_of(status.st_mtim), nanoseconds_of(status.st_ctim),
				      crc_of_ends(fd, status.st_size) };
}

bool file_has_version(int fd, const struct file_version *version)
{
	struct stat status;

	if (fstat(fd, &status) || status.st_size != version->size ||
	    nanoseconds_of(status.st_mtim) != version->modified_ns)
		return false;
	return nanoseconds_of(status.st_ctim) == version->status_changed_ns ||
	       crc_of_ends(fd, status.st_size) == version->ends_crc;
}
