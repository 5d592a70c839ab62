/* This architecture's system calls. BTF knows only their wrappers, which take a pt_regs, so the parameters are here. */
#pragma once

#include <stddef.h>

struct syscall {
	int number;
	const char *name;	 /* as in the manual: stat */
	const char *kernel_name; /* newstat */
	const char *parameters;
};

extern const struct syscall syscall_table[];
extern const size_t syscall_count;
