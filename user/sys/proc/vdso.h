/* The vDSO, which the kernel maps into each process from no file. */
#pragma once

#include "sys/proc/mappings.h"

bool vdso_is_32_bit(const struct mapping *mapping);
/* A descriptor of a copy, or -1. For that of our own kind of process, `mapping` may be NULL. */
int vdso_copy(pid_t pid, const struct mapping *mapping);
