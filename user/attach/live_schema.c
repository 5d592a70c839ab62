#include "attach/live_schema.h"

#include "plan/partial.h"

void live_schema_free(struct live_schema *live)
{
	arena_free(&live->arena);
}

/* Copies the plan's schema again, and keeps our marks. */
static struct schema *update(struct live_schema *live)
{
	const struct schema *planned = &live->plan->schema;
	struct schema *own = &live->schema, before = *own;

	*own = *planned;
	own->probes = before.probes;
	for (size_t i = 0; i < planned->probes.count; i++) {
		struct schema_probe probe = planned->probes.items[i];

		if (i == own->probes.count)
			vec_push(&live->arena, &own->probes, probe);
		probe.is_skipped = own->probes.items[i].is_skipped;
		probe.partial |= own->probes.items[i].partial;
		own->probes.items[i] = probe;
	}
	return own;
}

const struct schema *live_schema_get(struct live_schema *live)
{
	return update(live);
}

void live_schema_mark_skipped_site(struct live_schema *live, uint32_t site)
{
	plan_mark_site_partial(live->plan, update(live), site, PROBEKIT_PARTIAL_SKIPPED);
}

void live_schema_mark_overwritten_file(struct live_schema *live, const struct plan_file *file)
{
	plan_mark_file_partial(live->plan, update(live), file, PROBEKIT_PARTIAL_OVERWRITTEN);
}

void live_schema_set_skipped(struct live_schema *live, size_t probe, bool is_skipped)
{
	live->schema.probes.items[probe].is_skipped = is_skipped;
}

void live_schema_set_listener(struct live_schema *live, int (*listener)(void *context), void *context)
{
	live->listener = listener;
	live->context = context;
}

int live_schema_publish(struct live_schema *live)
{
	return live->listener ? live->listener(live->context) : 0;
}
