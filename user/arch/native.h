/* Facts of the machine that we are built for, where they are needed as constants. */
#pragma once

#ifdef __aarch64__
#define NATIVE_ARCH arch_arm64
#define COMPAT_ARCH arch_arm64
#define SYSCALL_WRAPPER_PREFIX "__arm64_sys_"
#define NATIVE_SYSCALL_ROWS "arch/arm64/syscalls.h"
#define UPROBE_SYSCALL 0 /* it has none */
#else
#define NATIVE_ARCH arch_x86_64
#define COMPAT_ARCH arch_i386
#define SYSCALL_WRAPPER_PREFIX "__x64_sys_"
#define NATIVE_SYSCALL_ROWS "arch/x86/syscalls.h"
#define UPROBE_SYSCALL 336
#endif
