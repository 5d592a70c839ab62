/* Copies the plan's tables into their maps. */
#include <bpf/bpf.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "engine/parts.h"
#include "store/pin/pin.h"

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
	store_rows(engine->maps.name, engine->plan->name.items, sizeof(*engine->plan->name.items), first,              \
		   engine->plan->name.count)

static int store_labels(struct engine *engine)
{
	for (; engine->labels_stored < engine->plan->labels.count; engine->labels_stored++) {
		const struct plan_label *label = &engine->plan->labels.items[engine->labels_stored];
		char name[PK_LABEL_SIZE] = { 0 };

		snprintf(name, sizeof(name), "%s", label->name);
		if (bpf_map_update_elem(engine->maps.labels, &label->key, name, BPF_ANY))
			return -1;
	}
	return 0;
}

int tables_store(struct engine *engine)
{
	const struct plan *plan = engine->plan;
	bool is_first = !engine->sites_stored;

	if (plan->sites.count > engine->site_room || plan->fetches.count > engine->fetch_room ||
	    plan->schema.probes.count > engine->probe_room)
		return fail_system_hint("name the library with -x FILE",
					"files that are loaded later can add at most %d probes and %d sites",
					LATE_PROBES, LATE_SITES);
	if (STORE(fetches, engine->fetches_stored) || STORE(sites, engine->sites_stored) || store_labels(engine) ||
	    (is_first && (STORE(tests, 0) || STORE(tokens, 0) || STORE(parts, 0) || STORE(images, 0))))
		return fail_system("cannot store the plan in the kernel: %s", strerror(errno));
	engine->sites_stored = plan->sites.count;
	engine->fetches_stored = plan->fetches.count;
	engine->control->pair_count = plan->pair_count;
	return pin_describe(engine);
}
