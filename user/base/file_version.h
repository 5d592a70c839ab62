/* Telling whether an open file still holds what it did. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct file_version {
	int64_t size;
	int64_t modified_ns, status_changed_ns; /* mtime and ctime, since the epoch */
	uint32_t ends_crc;			/* of the first and the last page */
};

/* Zeros if the file cannot be examined. */
struct file_version file_version_of(int fd);
/* False once it was written in place. Renaming, unlinking and chmod leave it the same. */
bool file_has_version(int fd, const struct file_version *version);
