/* This architecture's system calls. BTF knows only their wrappers, which take a pt_regs, so the parameters are here. */
#pragma once

#include "sys/kernel/btf.h"

#ifdef __aarch64__
#define SYSCALL_WRAPPER_PREFIX "__arm64_sys_"
#else
#define SYSCALL_WRAPPER_PREFIX "__x64_sys_"
#endif

struct syscall {
	int number;
	const char *name;	 /* as in the manual: stat */
	const char *kernel_name; /* newstat */
	const char *parameters;
};

extern const struct syscall syscall_table[];
extern const size_t syscall_count;

/* By either name, without `sys_`. NULL if there is none. */
const struct syscall *syscall_named(const char *name);
const struct syscall *syscall_numbered(int number);
/* Whether the kernel's wrapper of this name serves a native call that is newer than the table. */
bool syscall_is_unknown(const char *kernel_name);

/* Structs that pointers lead to come from `btf`, which may be NULL. */
void syscall_signature(const struct syscall *call, struct btf_file *btf, struct arena *arena,
		       struct kernel_signature *signature);
