/* The running kernel's functions: which there are, how each can be reached, and what it takes. Makes no bpf() call. */
#pragma once

#include "sys/kernel/kernel_match.h"
#include "sys/kernel/kernel_signature.h"

/* Reads nothing yet. `btf_path` stands in for the kernel's own BTF, and may be NULL. */
struct kernel_catalogue *kernel_catalogue_new(const char *btf_path);
/* Types stay valid, but those that were never expanded then have no target and no members. */
void kernel_catalogue_free(struct kernel_catalogue *catalogue);

/* The types of a module, or with NULL of the kernel proper. NULL if it has no BTF. */
struct btf_file *kernel_catalogue_btf(struct kernel_catalogue *catalogue, const char *module);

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
