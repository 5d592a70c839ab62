#include "probe/points.h"

int finder_init(struct finder *finder, const struct request *request, struct arena *arena)
{
	*finder = (struct finder){ .arena = arena, .request = request, .providers.arena = arena };
	finder->catalogue = kernel_catalogue_new(request->btf_path);
	if (targets_init(&finder->targets, request, arena))
		return -1;
	vec_each(path, &request->provider_files)
		if (provider_set_load(&finder->providers, *path))
			return -1;
	return 0;
}

void finder_free(struct finder *finder)
{
	targets_free(&finder->targets);
	if (finder->catalogue)
		kernel_catalogue_free(finder->catalogue);
}

static int find_kernel_functions(struct finder *finder, const struct probe_spec *probe, point_list *points)
{
	kernel_function_list functions = { 0 };

	if (kernel_functions_find(finder->catalogue, probe->module, probe->name, finder->arena, &functions))
		return -1;
	vec_each(function, &functions)
		vec_push(finder->arena, points,
			 (struct point){ .kind = POINT_KERNEL_FUNCTION,
					 .is_return = probe->is_return,
					 .name = function->name,
					 .is_clone = function->is_clone,
					 .function = function });
	return 0;
}

int find_points(struct finder *finder, const struct probe_spec *probe, point_list *points)
{
	switch (probe->kind) {
	case PROBE_MARKER:
		return find_markers(finder, probe, points);
	case PROBE_USER_FUNCTION:
		return find_user_functions(finder, probe, points);
	default:
		return find_kernel_functions(finder, probe, points);
	}
}
