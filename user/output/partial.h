/* Why a row can lack some of its hits, described once for every format. */
#pragma once

#include "output/buffer.h"
#include "plan/schema.h"

struct partial_reason {
	enum probekit_partial bit;
	const char *name; /* in every format */
	const char *meaning;
};

#define PARTIAL_REASON_COUNT 7

extern const struct partial_reason partial_reasons[PARTIAL_REASON_COUNT];

#define each_partial_reason(reason, bits)                                                                              \
	for (const struct partial_reason *reason = partial_reasons; reason < partial_reasons + PARTIAL_REASON_COUNT;   \
	     reason++)                                                                                                 \
		if ((bits)&reason->bit)

/* The names, each between `quote`s, with commas between them. */
void put_partial_reasons(struct buffer *buffer, unsigned bits, const char *quote);
/* One warning for each of these reasons that some probe has, for a reader who did not see the trace start. */
void warn_of_partial_rows(const struct schema *schema, unsigned bits);
