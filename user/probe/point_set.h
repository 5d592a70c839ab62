/* A set of points, each under a tag of the caller's. A zeroed one is empty. */
#pragma once

#include "base/set.h"
#include "probe/kind.h"

struct point_set {
	struct set keys;
};

struct point_key {
	struct place place;
	const struct probe_kind *kind;
	uint64_t tag;
};

static inline struct point_key point_key(const struct point *point, uint32_t tag)
{
	return (struct point_key){ point->kind->place_of(point), point->kind, (uint64_t)point->occurrence << 32 | tag };
}

/* False if it was there already. */
static inline bool point_set_add(struct point_set *set, const struct point *point, uint32_t tag)
{
	struct point_key key = point_key(point, tag);

	return set_add(&set->keys, &key, sizeof(key));
}

static inline bool point_set_has(const struct point_set *set, const struct point *point, uint32_t tag)
{
	struct point_key key = point_key(point, tag);

	return set_has(&set->keys, &key, sizeof(key));
}

static inline void point_set_free(struct point_set *set)
{
	set_free(&set->keys);
}
