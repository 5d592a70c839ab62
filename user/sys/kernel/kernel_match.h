/* Finds the kernel functions that a name or a glob means, among the symbols of /proc/kallsyms. */
#pragma once

#include "sys/kernel/kernel_text.h"

#define NOT_A_SYSCALL (-1)

/* Plain data in the caller's arena. */
struct kernel_function {
	const char *name;   /* for output: sys_close, finish_task_switch */
	const char *symbol; /* for kprobes: __x64_sys_close, finish_task_switch.isra.0 */
	const char *module; /* NULL in the kernel proper */
	uint64_t address;   /* 0 if the kernel hides it */

	uint32_t btf_id;	      /* what fentry attaches to, in the module's BTF if there is a module; or 0 */
	const char *no_fentry_reason; /* set when btf_id is 0 */

	int syscall_number;
	bool is_syscall_wrapper; /* its one argument points to a pt_regs that holds the real ones */
	unsigned copies;	 /* how many functions have this `symbol`: above 1, only the address tells them apart */
	bool is_clone;		 /* .isra, .constprop or .part: the compiler may have changed its parameters */
	bool never_returns;
	bool is_only_countable;	 /* our own BPF programs call it, except those that only count hits */
	const char *skip_reason; /* set if it is unsafe or impossible to trace with fentry or a kprobe */
};

typedef VEC(struct kernel_function) kernel_function_list;

/* Appends the matches, sorted by name, with the fields that need no BTF filled in. No match is an error. */
int kernel_text_match(struct kernel_text *text, const char *module, const char *pattern, struct arena *arena,
		      kernel_function_list *functions);
