/* Opening paths that someone else controls. A FIFO would block, and opening a device can act on it. */
#pragma once

#include <stdbool.h>

/* openat() for reading, with only errno set on failure. Anything but a regular file gives ENODEV, and is not opened. */
int regular_file_open(int folder, const char *path, int flags);
/* The same for a path, with an error for the user. */
int open_regular_file(const char *path);
/* Whether that many more files could be open at once. */
bool descriptors_are_left(unsigned count);
