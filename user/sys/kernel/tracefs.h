/* Reads the kernel's list of trace events, and their formats. It never writes to tracefs, and needs no mount of it. */
#pragma once

#include "base/vec.h"

/* A descriptor of tracefs' folder `events`, which the caller closes; or -1, with an error and errno. */
int tracefs_open_events(void);
/* Appends the names of the folders in `folder`, sorted. That is "." for the groups, or a group for its events. */
void tracefs_list(int events, const char *folder, struct arena *arena, string_list *names);
/* NULL, with errno set, if it cannot be read. */
const char *tracefs_read_format(int events, const char *group, const char *name, struct arena *arena);
