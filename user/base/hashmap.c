#include "base/hashmap.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

uint64_t hash_bytes(const void *key, size_t size)
{
	const char *bytes = key;
	uint64_t hash = size;

	for (size_t at = 0; at < size; at += sizeof(uint64_t)) {
		uint64_t word = 0;

		memcpy(&word, bytes + at, size - at < sizeof(word) ? size - at : sizeof(word));
		hash = (hash ^ word) * 0x9e3779b97f4a7c15ULL;
		hash ^= hash >> 32;
	}
	return hash * 0x9e3779b97f4a7c15ULL >> 16;
}

/* The link that points at the key's entry, or the empty link at the end of its chain. */
static struct hashmap_entry **link_to(const struct hashmap *map, const void *key, size_t size, uint64_t hash)
{
	struct hashmap_entry **link = &map->chains[hash & (map->chain_count - 1)];

	while (*link && ((*link)->hash != hash || (*link)->key_size != size || memcmp((*link)->key, key, size) != 0))
		link = &(*link)->next;
	return link;
}

static void grow(struct hashmap *map)
{
	size_t chain_count = map->chain_count ? map->chain_count * 2 : 16;
	struct hashmap_entry **chains = xcalloc(chain_count, sizeof(struct hashmap_entry *));

	for (size_t i = 0; i < map->chain_count; i++) {
		while (map->chains[i]) {
			struct hashmap_entry *entry = map->chains[i];

			map->chains[i] = entry->next;
			entry->next = chains[entry->hash & (chain_count - 1)];
			chains[entry->hash & (chain_count - 1)] = entry;
		}
	}
	free(map->chains);
	map->chains = chains;
	map->chain_count = chain_count;
}

void *hashmap_get(const struct hashmap *map, const void *key, size_t key_size)
{
	struct hashmap_entry *entry = map->count ? *link_to(map, key, key_size, hash_bytes(key, key_size)) : NULL;

	return entry ? entry->value : NULL;
}

void **hashmap_slot(struct hashmap *map, const void *key, size_t key_size)
{
	uint64_t hash = hash_bytes(key, key_size);

	if (map->count >= map->chain_count)
		grow(map);
	struct hashmap_entry **link = link_to(map, key, key_size, hash);

	if (!*link) {
		*link = xcalloc(1, sizeof(**link) + key_size);
		(*link)->hash = hash;
		(*link)->key_size = key_size;
		memcpy((*link)->key, key, key_size);
		map->count++;
	}
	return &(*link)->value;
}

void *hashmap_remove(struct hashmap *map, const void *key, size_t key_size)
{
	if (!map->count)
		return NULL;
	struct hashmap_entry **link = link_to(map, key, key_size, hash_bytes(key, key_size));
	struct hashmap_entry *entry = *link;

	if (!entry)
		return NULL;
	void *value = entry->value;

	*link = entry->next;
	map->count--;
	free(entry);
	return value;
}

struct hashmap_entry *hashmap_next(const struct hashmap *map, const struct hashmap_entry *entry)
{
	if (entry && entry->next)
		return entry->next;
	for (size_t i = entry ? (entry->hash & (map->chain_count - 1)) + 1 : 0; i < map->chain_count; i++)
		if (map->chains[i])
			return map->chains[i];
	return NULL;
}

void hashmap_free(struct hashmap *map)
{
	for (size_t i = 0; i < map->chain_count; i++) {
		while (map->chains[i]) {
			struct hashmap_entry *next = map->chains[i]->next;

			free(map->chains[i]);
			map->chains[i] = next;
		}
	}
	free(map->chains);
	*map = (struct hashmap){ 0 };
}
