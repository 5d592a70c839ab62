#include "store/pin/open_spans.h"

#include <sys/param.h>
#include <unistd.h>

#include "base/log.h"
#include "store/open_spans.h"

/* Spans start and end while they are listed. Reading the starts before and the rest after cannot overstate a loss. */
static int peek(struct pin_source *pin, struct open_spans *open, int peeked, struct table *totals,
		struct summary *summary)
{
	uint64_t now_ns = pin->pinned.meta->start_ns + pinned_elapsed_ns(&pin->pinned);
	struct probekit_counters before, after;

	if (result_maps_counters(&pin->maps.maps, &before) || open_spans_list_all(open, now_ns) ||
	    result_maps_counters(&pin->maps.maps, &after))
		return -1;
	uint64_t known = after.spans_finished + after.spans_given_up + open->list.count;

	summary->unreported = before.spans_started - MIN(known, before.spans_started);
	return open_spans_peek(open, peeked, &pin->maps, totals);
}

int pin_add_open_spans(struct pin_source *pin, struct table *totals, struct summary *summary)
{
	const struct pinned *pinned = &pin->pinned;

	/* A tracer that stops in good order reports them itself. */
	if (!summary->reports_unfinished || pinned->state == PINNED_STOPPED)
		return 0;
	const int objects[] = { pinned_open_first(pinned, PIN_SPANS), pinned_open_first(pinned, PIN_SWEEP),
				pinned_open_first(pinned, PIN_PEEKED) };
	struct open_spans open = { .spans = objects[0], .program = objects[1] };
	int failed = 0;

	if (objects[0] >= 0 && objects[1] >= 0 && objects[2] >= 0)
		failed = peek(pin, &open, objects[2], totals, summary);
	else
		log_warning("spans that are still open are left out: only the trace's owner can add them");
	open_spans_free(&open);
	for (size_t i = 0; i < COUNT_OF(objects); i++)
		if (objects[i] >= 0)
			close(objects[i]);
	return failed;
}
