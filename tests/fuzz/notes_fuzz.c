#include "fuzz.h"

#include <stdlib.h>

#include "binary/elf/marker_arguments.h"
#include "binary/elf/markers.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct arena arena = { 0 };
	static struct binary *file;
	marker_site_list sites = { 0 };
	argument_list arguments = { 0 };

	if (!file)
		file = binary_open("/proc/self/exe");
	if (!file)
		abort();
	markers_parse(file, data, size, &arena, &sites);
	vec_each(site, &sites)
		marker_arguments(file, site, &arena, &arguments);
	arena_free(&arena);
	return 0;
}
