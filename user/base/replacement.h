/* Writes a file under another name and then renames it, so that a reader sees all of the old or all of the new. */
#pragma once

#include <stdbool.h>

/* A zeroed one is closed. */
struct replacement {
	int fd;
	char *path, *draft_path;
};

/* False for a device, a pipe and the like, which are written to as they are. */
bool can_be_replaced(const char *path);
int replacement_open(struct replacement *replacement, const char *path);
/* Unless `is_whole`, the old file stays. */
int replacement_close(struct replacement *replacement, bool is_whole);
