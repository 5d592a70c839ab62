/* Kernel functions and system calls, whatever back end attaches to them. */
#pragma once

#include "probe/kind.h"

extern const struct probe_kind kernel_function_kind;

/* Whether the point is a system call. */
bool is_system_call(const struct point *point);
