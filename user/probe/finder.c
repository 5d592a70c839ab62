#include "probe/finder.h"

#include "probe/type_files.h"

int finder_init(struct finder *finder, const struct request *request, struct arena *arena)
{
	*finder = (struct finder){ .arena = arena, .request = request, .providers.arena = arena };
	finder->catalogue = kernel_catalogue_new(request->btf_path);
	if (targets_init(&finder->targets, request, arena))
		return -1;
	vec_each(path, &request->provider_files)
		if (provider_set_load(&finder->providers, *path))
			return -1;
	finder->type_sources = arena_new(arena, struct type_sources);
	return type_sources_open(finder->type_sources, &request->type_files, arena);
}

void finder_free(struct finder *finder)
{
	type_sources_close(finder->type_sources);
	targets_free(&finder->targets);
	if (finder->catalogue)
		kernel_catalogue_free(finder->catalogue);
}
