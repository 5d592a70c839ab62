/* The enumerators that the kernel has left in a print format's tables of names, as in { 1 << FOO, "foo" }. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/vec.h"

struct btf_file;

struct enumerator_source {
	bool (*find)(void *context, const char *name, uint64_t *value);
	void *context;
};

/* The format's text with their numbers in their place. An entry with an unknown one loses its name. */
const char *resolve_enumerators(const char *format, const struct enumerator_source *source, struct arena *arena);
/* Up to and with the bracket that closes the first one. */
size_t call_length(const char *call);
/* False if `file` is NULL, or if it does not itself give that name exactly one value. */
bool kernel_enumerator(const struct btf_file *file, const char *name, uint64_t *value);
