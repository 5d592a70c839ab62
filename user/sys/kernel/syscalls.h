/* Looking up system calls, and giving their parameters types. */
#pragma once

#include "arch/native.h"
#include "sys/kernel/btf.h"
#include "sys/kernel/syscall_table.h"

/* By either name, without `sys_`. NULL if there is none. */
const struct syscall *syscall_named(const char *name);
const struct syscall *syscall_numbered(int number);
/* Whether the kernel's wrapper of this name serves a native call that is newer than the table. */
bool syscall_is_unknown(const char *kernel_name);

/* Structs that pointers lead to come from `btf`, which may be NULL. */
void syscall_signature(const struct syscall *call, struct btf_file *btf, struct arena *arena,
		       struct kernel_signature *signature);
