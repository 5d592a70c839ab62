#include "loader/table_maps.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"

static int store_rows(int map, const void *rows, size_t size, size_t first, size_t count)
{
	if (first >= count)
		return 0;
	uint32_t batch = (uint32_t)(count - first);
	uint32_t *keys = xcalloc(batch, sizeof(*keys));

	for (uint32_t i = 0; i < batch; i++)
		keys[i] = (uint32_t)first + i;
	int result = bpf_map_update_batch(map, keys, (const char *)rows + first * size, &batch, NULL);

	free(keys);
	return result;
}

#define STORE(name, first)                                                                                             \
	store_rows(loader->maps.name, loader->plan->name.items, sizeof(*loader->plan->name.items), first,              \
		   loader->plan->name.count)

static int store_labels(struct table_maps *tables)
{
	const struct loader *loader = tables->loader;

	for (; tables->labels_stored < loader->plan->labels.count; tables->labels_stored++) {
		const struct plan_label *label = &loader->plan->labels.items[tables->labels_stored];
		char name[PK_LABEL_SIZE] = { 0 };

		snprintf(name, sizeof(name), "%s", label->name);
		if (bpf_map_update_elem(loader->maps.labels, &label->key, name, BPF_ANY))
			return -1;
	}
	return 0;
}

bool table_maps_are_behind(const struct table_maps *tables)
{
	return tables->loader->plan->sites.count > tables->sites_stored;
}

int table_maps_store(struct table_maps *tables)
{
	const struct loader *loader = tables->loader;
	const struct plan *plan = loader->plan;
	bool is_first = !tables->sites_stored;

	if (plan->sites.count > loader->site_room || plan->fetches.count > loader->fetch_room ||
	    plan->schema.probes.count > loader->probe_room)
		return fail_system_hint("name the library with -x FILE",
					"files that are loaded later can add at most %d probes and %d sites",
					LATE_PROBES, LATE_SITES);
	if (STORE(fetches, tables->fetches_stored) || STORE(sites, tables->sites_stored) || store_labels(tables) ||
	    (is_first && (STORE(tests, 0) || STORE(tokens, 0) || STORE(parts, 0) || STORE(images, 0))))
		return fail_system("cannot store the plan in the kernel: %s", strerror(errno));
	tables->sites_stored = plan->sites.count;
	tables->fetches_stored = plan->fetches.count;
	loader->control->pair_count = plan->pair_count;
	loader->control->unfinished_site = plan->unfinished_site;
	return 0;
}
