/* /etc/ld.so.cache: where ldconfig found each library. */
#pragma once

#include "binary/elf/binary.h"

struct cached_library {
	const char *name, *path;
};

typedef VEC(struct cached_library) cached_library_list;

/* Appends a machine's libraries in the loader's order of preference. They point into the bytes. */
void loader_cache_parse(const uint8_t *bytes, size_t size, const struct arch *arch, struct arena *arena,
			cached_library_list *libraries);
/* The same for the system's cache, which may be absent. */
void loader_cache_read(const struct arch *arch, struct arena *arena, cached_library_list *libraries);
