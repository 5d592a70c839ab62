/* The plan's schema, with what only a running trace can know: which probes were skipped, and which rows are partial. */
#pragma once

#include "plan/plan.h"

/* Set `plan`, and leave the rest zero. */
struct live_schema {
	const struct plan *plan;
	struct arena arena;
	struct schema schema;
	int (*listener)(void *context);
	void *context;
};

void live_schema_free(struct live_schema *live);
/* Adds the probes that the plan has gained. What it gives holds until the next call of any function here. */
const struct schema *live_schema_get(struct live_schema *live);

/* Marks as partial the rows that depend on a site which could not be attached, or on a file which lost its probes. */
void live_schema_mark_skipped_site(struct live_schema *live, uint32_t site);
void live_schema_mark_overwritten_file(struct live_schema *live, const struct plan_file *file);
/* For a probe that live_schema_get() has listed. */
void live_schema_set_skipped(struct live_schema *live, size_t probe, bool is_skipped);

/* For whoever keeps a copy that others read, as a pin does. There can be one. */
void live_schema_set_listener(struct live_schema *live, int (*listener)(void *context), void *context);
/* Tells the listener, if any, that the schema has changed, and gives its result. */
int live_schema_publish(struct live_schema *live);
