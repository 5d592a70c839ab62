#include "base/vec.h"

#include <string.h>

void *vec_with_room(struct arena *arena, void *items, size_t count, size_t *capacity, size_t item_size)
{
	if (count < *capacity)
		return items;
	*capacity = count ? count * 2 : 2;
	void *larger = arena_array(arena, *capacity, item_size);

	if (count)
		memcpy(larger, items, count * item_size);
	return larger;
}
