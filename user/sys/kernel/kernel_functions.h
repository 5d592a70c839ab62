/* The running kernel's functions: which there are, how each can be reached, and what it takes. Makes no bpf() call. */
#pragma once

#include "base/type.h"

#define NOT_A_SYSCALL (-1)

/* Plain data in the caller's arena, which outlives the catalogue. */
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
	bool is_only_countable;	 /* our own programs call it, unless they only count */
	const char *skip_reason; /* set if it is unsafe or impossible to trace with fentry or a kprobe */
};

typedef VEC(struct kernel_function) kernel_function_list;

struct kernel_parameter {
	const char *name;
	struct type *type;
	unsigned slot; /* its first 8-byte argument slot; for a system call, which of the six registers */
};

struct kernel_signature {
	VEC(struct kernel_parameter) parameters;
	struct type *result; /* NULL for void */
	bool is_variadic;
};

/* Reads nothing yet. `btf_path` stands in for the kernel's own BTF, and may be NULL. */
struct kernel_catalogue *kernel_catalogue_new(const char *btf_path);
/* Types stay valid, but those that were never expanded then have no target and no members. */
void kernel_catalogue_free(struct kernel_catalogue *catalogue);

/*
 * Appends the functions that match, sorted by name. `module` is a glob, "vmlinux", or NULL for everywhere.
 * No match is an error that offers near names.
 */
int kernel_functions_find(struct kernel_catalogue *catalogue, const char *module, const char *pattern,
			  struct arena *arena, kernel_function_list *functions);

/*
 * False, with no error set, where it is unknown: for a clone, or without BTF. A system call gives its real arguments.
 * The types live in `arena`, which must outlive the catalogue.
 */
bool kernel_function_signature(struct kernel_catalogue *catalogue, const struct kernel_function *function,
			       struct arena *arena, struct kernel_signature *signature);

/* "ssize_t vfs_read(struct file *file, char *buf, size_t count, loff_t *pos)", or "NAME(?)" where it is unknown. */
const char *kernel_function_prototype(struct kernel_catalogue *catalogue, const struct kernel_function *function,
				      struct arena *arena);
