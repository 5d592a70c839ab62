#include "symbolize/regions.h"

#include <string.h>

void regions_splice(struct region_array *array, size_t first, size_t removed, const struct region *regions,
		    size_t added)
{
	size_t count = array->count - removed + added;

	if (count > array->capacity) {
		array->capacity = count + count / 2;
		array->items = xreallocarray(array->items, array->capacity, sizeof(*regions));
	}
	if (!array->items)
		return;
	memmove(array->items + first + added, array->items + first + removed,
		(array->count - first - removed) * sizeof(*regions));
	if (added)
		memcpy(array->items + first, regions, added * sizeof(*regions));
	array->count = count;
}

size_t regions_find(const struct region_array *array, uint64_t address)
{
	return vec_count_up_to(array, end, address);
}

static bool has_same_code(const struct region *a, const struct region *b)
{
	return a->kind == b->kind && a->module == b->module &&
	       (!a->module || a->start - a->offset == b->start - b->offset);
}

bool regions_contain(const struct region_array *array, const struct region *region)
{
	uint64_t reached = region->start;

	for (size_t i = regions_find(array, reached); i < array->count && reached < region->end; i++) {
		if (array->items[i].start > reached || !has_same_code(&array->items[i], region))
			return false;
		reached = array->items[i].end;
	}
	return reached >= region->end;
}

size_t regions_cut(struct region_array *array, size_t index, uint64_t start, uint64_t end)
{
	struct region below = array->items[index], above = below, pieces[2];
	size_t count = 0;

	below.end = start;
	above.offset += end - above.start;
	above.start = end;
	if (below.start < below.end)
		pieces[count++] = below;
	size_t next = index + count;

	if (above.start < above.end)
		pieces[count++] = above;
	regions_splice(array, index, 1, pieces, count);
	return next;
}
