#include "fuzz.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "binary/dwarf/inlined.h"
#include "binary/dwarf/lines.h"
#include "binary/dwarf/locals.h"

static void find_entries(const struct inlined_copy *copy, void *context)
{
	struct function_map *map = function_map_at(context, copy->host_entry);
	struct arena arena = { 0 };

	for (uint32_t instance = 1; map && instance < map->instances.count; instance++)
		places_of_copy(map, instance, &arena, &(source_place_list){ 0 });
	arena_free(&arena);
}

/* The input is a program, whose lines, variables and inlined copies are all sought. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	int fd = memfd_create("program", MFD_CLOEXEC);

	if (write(fd, data, size) < 0)
		abort();
	struct binary *file = binary_adopt(fd, "program", "");
	struct debug_info *info = file ? debug_info_of(file) : NULL;
	struct arena arena = { 0 };
	struct line_search search = { "*", .arena = &arena };

	if (info) {
		debug_info_find_line(info, &search);
		debug_info_each_copy(info, find_entries, info);
	}
	vec_each(place, &search.places)
		place_locals(place, &arena, &(argument_list){ 0 });
	arena_free(&arena);
	binary_close(file);
	return 0;
}
