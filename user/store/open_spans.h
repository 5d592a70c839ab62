/* The spans that are stored in the kernel, which --unfinished reports one by one. See bpf/unfinished.h. */
#pragma once

#include "store/map_reader.h"
#include "unfinished_records.h"

struct open_span {
	struct pk_span_key key;
	uint64_t start_ns;
};

/* Set the descriptors, which it does not own, and leave the rest zero. */
struct open_spans {
	int spans, program;
	struct pk_sweep sweep; /* what is being asked of each */
	VEC(struct open_span) list;
	size_t asked_count;
	struct arena arena;
};

void open_spans_free(struct open_spans *open);

/* Each of these two replaces the list, oldest first. The second takes only those whose program has gone. */
int open_spans_list_all(struct open_spans *open, uint64_t now_ns);
int open_spans_list_departed(struct open_spans *open, int departures);
/* Has BPF report up to `limit` of the list, or as many as the ring has room for. Gives whether more are left. */
bool open_spans_report(struct open_spans *open, size_t limit);

/* Adds to `table` what the listed spans would add to the totals, and leaves them open. */
int open_spans_peek(struct open_spans *open, int peeked, const struct map_reader *reader, struct table *table);
