/* The sites that run from the two raw tracepoints of all system calls, which find them in a table by number. */
#pragma once

#include "attach/attacher.h"

/* The first site of each side attaches its tracepoint. `what` names the site in an error. */
int syscall_sites_add(struct attacher *attacher, int number, bool is_exit, uint32_t site, const char *what);
