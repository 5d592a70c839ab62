/* One BTF file, the kernel's or a module's, seen through base/type.h. */
#pragma once

#include "base/match.h"
#include "sys/kernel/kernel_signature.h"

/* `base` is the kernel's, for a module. NULL, with errno set, if the file cannot be read or is not BTF. */
struct btf_file *btf_file_open(const char *path, struct btf_file *base);
/* The arenas that were given types must still be there. */
void btf_file_close(struct btf_file *file);

unsigned btf_file_pointer_size(const struct btf_file *file);
/* "sigset_t", "struct stat" or just "stat". NULL if there is none. */
struct type *btf_file_type_named(struct btf_file *file, const char *name, struct arena *arena);
void btf_file_offer_types(const struct btf_file *file, struct near_matches *near);

/* 0 if this file itself has no such function. */
uint32_t btf_file_function(struct btf_file *file, const char *name);
bool btf_file_is_variadic(const struct btf_file *file, uint32_t function);
/* False if a struct is passed or returned in memory, which moves the other arguments. */
bool btf_file_signature(struct btf_file *file, uint32_t function, struct arena *arena,
			struct kernel_signature *signature);

/* Makes a pointer lead to "struct stat" or "sigset_t" when it is first followed. */
void btf_file_set_target(struct btf_file *file, struct type *pointer, const char *target_name, struct arena *arena);

/* For what base/type.h cannot say. */
const struct btf *btf_file_raw(const struct btf_file *file);
struct type *btf_file_type(struct btf_file *file, uint32_t id, struct arena *arena);
