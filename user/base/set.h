/* A set of byte strings. A zeroed one is empty. */
#pragma once

#include <stdbool.h>

#include "base/hashmap.h"

struct set {
	struct hashmap members;
};

/* False if it was there already. */
static inline bool set_add(struct set *set, const void *key, size_t size)
{
	void **slot = hashmap_slot(&set->members, key, size);
	bool is_new = !*slot;

	*slot = set;
	return is_new;
}

static inline bool set_has(const struct set *set, const void *key, size_t size)
{
	return hashmap_get(&set->members, key, size) != NULL;
}

/* False if it was not there. */
static inline bool set_remove(struct set *set, const void *key, size_t size)
{
	return hashmap_remove(&set->members, key, size) != NULL;
}

static inline size_t set_count(const struct set *set)
{
	return set->members.count;
}

static inline void set_free(struct set *set)
{
	hashmap_free(&set->members);
}
