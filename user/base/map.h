/* A hash table from byte strings to pointers. A zeroed one is empty. Keys are copied; values are the caller's. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct map_entry {
	struct map_entry *next;
	void *value;
	uint64_t hash;
	size_t key_size;
	char key[];
};

struct map {
	struct map_entry **chains;
	size_t count, chain_count;
};

/* NULL when the key is absent. */
void *map_get(const struct map *map, const void *key, size_t key_size);
/* Where the key's value is kept, added as NULL if it was absent. The address holds until the key is removed. */
void **map_slot(struct map *map, const void *key, size_t key_size);
/* Returns the value that the key had, or NULL. */
void *map_remove(struct map *map, const void *key, size_t key_size);
void map_free(struct map *map);

/* The entry after `entry`, or the first for NULL, in no set order. */
struct map_entry *map_next(const struct map *map, const struct map_entry *entry);

/* The loop's body must not add or remove keys. */
#define map_each(entry, map) for (struct map_entry *entry = map_next(map, NULL); entry; entry = map_next(map, entry))
