/* A hash table from byte strings to pointers. A zeroed one is empty. Keys are copied; values are the caller's. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct hashmap_entry {
	struct hashmap_entry *next;
	void *value;
	uint64_t hash;
	size_t key_size;
	char key[];
};

struct hashmap {
	struct hashmap_entry **chains;
	size_t count, chain_count;
};

/* 48 bits. */
uint64_t hash_bytes(const void *key, size_t size);

/* NULL when the key is absent. */
void *hashmap_get(const struct hashmap *map, const void *key, size_t key_size);
/* Where the key's value is kept, added as NULL if it was absent. The address holds until the key is removed. */
void **hashmap_slot(struct hashmap *map, const void *key, size_t key_size);
/* Returns the value that the key had, or NULL. */
void *hashmap_remove(struct hashmap *map, const void *key, size_t key_size);
void hashmap_free(struct hashmap *map);

/* The entry after `entry`, or the first for NULL, in no set order. */
struct hashmap_entry *hashmap_next(const struct hashmap *map, const struct hashmap_entry *entry);

/* The loop's body must not add or remove keys. */
#define hashmap_each(entry, map)                                                                                       \
	for (struct hashmap_entry *entry = hashmap_next(map, NULL); entry; entry = hashmap_next(map, entry))
