/* The sites that the kernel refused, and whether the trace can go on without them. */
#pragma once

#include "attach/live_schema.h"
#include "base/set.h"
#include "loader/loader.h"

/* Set the first two, and leave the rest zero. */
struct skips {
	const struct loader *loader;
	struct live_schema *schema;
	struct set sites;
	char *first_error;
	size_t reported;
};

void skips_free(struct skips *skips);
/* The current error says why the site cannot be attached. Fails unless the trace makes sense without it. */
int skip_site(struct skips *skips, uint32_t site, bool is_reported);
/* Once all is attached: marks the probes that have no site left, and fails if that is all of them. */
int skips_settle(struct skips *skips);
