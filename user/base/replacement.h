/* Writes a file under another name and then renames it, so that a reader sees all of the old or all of the new. */
#pragma once

#include <stdbool.h>

/* A zeroed one is closed. */
struct replacement {
	int fd;
	char *path, *draft_path;
	bool is_named; /* the draft is at its path */
};

/* False for a device, a pipe and the like, which are written to as they are. */
bool can_be_replaced(const char *path);
/* Call replacement_close() even if this fails. */
int replacement_open(struct replacement *replacement, const char *path);
/* Unless `is_whole`, the old file stays. */
int replacement_close(struct replacement *replacement, bool is_whole);
