/* Allocation that cannot fail, and arenas for data that lives and dies together. */
#pragma once

#include <stddef.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
/* -1, 0 or 1, as qsort() wants. */
#define ORDER_OF(left, right) (((left) > (right)) - ((left) < (right)))

/* Out of memory ends the process: the kernel then detaches every probe, which is the safest outcome. */
void *xcalloc(size_t count, size_t size) __attribute__((returns_nonnull));
void *xreallocarray(void *old, size_t count, size_t size) __attribute__((returns_nonnull));
char *xstrdup(const char *text) __attribute__((returns_nonnull));
char *xasprintf(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));

/* A zeroed arena is empty and ready. */
struct arena {
	struct arena_block *blocks;
};

/* The memory is zeroed. */
void *arena_array(struct arena *arena, size_t count, size_t size) __attribute__((returns_nonnull));
void *arena_copy(struct arena *arena, const void *data, size_t size) __attribute__((returns_nonnull));
char *arena_strdup(struct arena *arena, const char *text) __attribute__((returns_nonnull));
char *arena_strndup(struct arena *arena, const char *text, size_t length) __attribute__((returns_nonnull));
char *arena_printf(struct arena *arena, const char *format, ...) __attribute__((format(printf, 2, 3), returns_nonnull));
void arena_free(struct arena *arena);

#define arena_new(arena, type) ((type *)arena_array(arena, 1, sizeof(type)))
