/* A growing array whose items live in an arena. A zeroed one is empty; pushing moves the items. */
#pragma once

#include "base/memory.h"

#define VEC(type)                                                                                                      \
	struct {                                                                                                       \
		type *items;                                                                                           \
		size_t count, capacity;                                                                                \
	}

void *vec_with_room(struct arena *arena, void *items, size_t count, size_t *capacity, size_t item_size);

/* Appends an item, and gives its address. The item must not be computed by pushing to the same array. */
#define vec_push(arena, vec, ...)                                                                                      \
	({                                                                                                             \
		typeof(vec) pushed_to = (vec);                                                                         \
		pushed_to->items = vec_with_room(arena, pushed_to->items, pushed_to->count, &pushed_to->capacity,      \
						 sizeof(typeof(*pushed_to->items)));                                   \
		pushed_to->items[pushed_to->count] = __VA_ARGS__;                                                      \
		&pushed_to->items[pushed_to->count++];                                                                 \
	})

/* Loops with `item` pointing at each item in turn. */
#define vec_each(item, vec)                                                                                            \
	for (typeof(*(vec)->items) *item = (vec)->items; item && item < (vec)->items + (vec)->count; item++)

/* The same for an array, which may be NULL when it is empty: C allows no arithmetic on NULL, not even adding 0. */
#define array_each(item, array, count) for (typeof(*(array)) *item = (array); item && item < (array) + (count); item++)

/* Of items sorted by a field, how many have it at or below `limit`. */
#define vec_count_up_to(vec, field, limit) array_count_up_to((vec)->items, (vec)->count, field, limit)
#define array_count_up_to(array, length, field, limit)                                                                 \
	({                                                                                                             \
		size_t search_low = 0, search_high = (length);                                                         \
		while (search_low < search_high) {                                                                     \
			size_t search_middle = search_low + (search_high - search_low) / 2;                            \
			if ((array)[search_middle].field <= (limit))                                                   \
				search_low = search_middle + 1;                                                        \
			else                                                                                           \
				search_high = search_middle;                                                           \
		}                                                                                                      \
		search_low;                                                                                            \
	})

typedef VEC(const char *) string_list;
