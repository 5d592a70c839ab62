#include "loader/result_maps.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/error.h"
#include "base/memory.h"

#define BATCH_BYTES (256U << 10)
/* A batch must hold every entry of one hash bucket. */
#define LEAST_BATCH 32U

static int fail_to_read(int cause)
{
	return fail_system("cannot read the results from the kernel: %s", strerror(cause));
}

static int describe(int map, struct bpf_map_info *info)
{
	uint32_t size = sizeof(*info);

	memset(info, 0, size);
	return bpf_obj_get_info_by_fd(map, info, &size) ? fail_to_read(errno) : 0;
}

int result_map_visit(int map, map_visitor *visit, void *context)
{
	struct bpf_map_info info;

	if (describe(map, &info))
		return -1;
	size_t copies = info.type == BPF_MAP_TYPE_PERCPU_ARRAY ? (size_t)MAX(libbpf_num_possible_cpus(), 1) : 1;
	uint32_t least = MIN(LEAST_BATCH, info.max_entries), place = 0;
	uint32_t room = MAX(BATCH_BYTES / (info.key_size + copies * info.value_size), least);
	char *keys = xcalloc(room, info.key_size), *values = xcalloc(room * copies, info.value_size);
	int result = 0;

	for (bool is_first = true; !result; is_first = false) {
		uint32_t count = room;

		result = bpf_map_lookup_batch(map, is_first ? NULL : &place, &place, keys, values, &count, NULL);
		for (size_t i = 0; (!result || result == -ENOENT) && i < count * copies; i++)
			visit(context, keys + i / copies * info.key_size, values + i * info.value_size);
	}
	free(keys);
	free(values);
	return result == -ENOENT ? 0 : fail_to_read(-result);
}

void result_map_visit_keys(int map, size_t key_size, map_visitor *visit, void *context)
{
	void *key = xcalloc(1, key_size);

	for (const void *last = NULL; bpf_map_get_next_key(map, last, key) == 0; last = key)
		visit(context, key, NULL);
	free(key);
}

bool result_map_find(int map, const void *key, void *value)
{
	return bpf_map_lookup_elem(map, key, value) == 0;
}

void result_map_remove(int map, const void *key)
{
	bpf_map_delete_elem(map, key);
}

static void take_counters(void *counters, const void *key __attribute__((unused)), const void *meta)
{
	*(struct probekit_counters *)counters = ((const struct probekit_meta_head *)meta)->counters;
}

int result_maps_counters(const struct result_maps *maps, struct probekit_counters *counters)
{
	return result_map_visit(maps->meta, take_counters, counters);
}
