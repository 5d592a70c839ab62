#include "engine/unfinished.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/log.h"

/* Ctrl-C waits for the end of a batch. */
#define SPANS_AT_ONCE 4096

int unfinished_open(struct unfinished *unfinished, struct loader *loader)
{
	if (!loader->plan->request->unfinished)
		return 0;
	unfinished->loader = loader;
	unfinished->open.spans = loader->maps.spans;
	unfinished->open.program = programs_get(&loader->programs, PROGRAM_SWEEP_SPAN);
	return unfinished->open.program < 0 ? -1 : 0;
}

void unfinished_close(struct unfinished *unfinished)
{
	open_spans_free(&unfinished->open);
}

void unfinished_stop(struct unfinished *unfinished, uint64_t stop_ns)
{
	if (!unfinished->loader)
		return;
	unfinished->has_stopped = true;
	if (open_spans_list_all(&unfinished->open, stop_ns))
		log_warning("open spans are missing: %s", error_text());
	open_spans_report(&unfinished->open, SIZE_MAX);
}

bool unfinished_report(struct unfinished *unfinished, bool is_urgent)
{
	const struct loader *loader = unfinished->loader;

	if (!loader)
		return false;
	if (open_spans_report(&unfinished->open, SPANS_AT_ONCE))
		return true;
	if (unfinished->has_stopped || loader->control->programs_left == unfinished->programs_left ||
	    (!is_urgent && monotonic_ns() - unfinished->listed_ns < NS_PER_SECOND))
		return false;
	unfinished->programs_left = loader->control->programs_left;
	unfinished->listed_ns = monotonic_ns();
	/* Any that are missed now are reported at the end. */
	(void)open_spans_list_departed(&unfinished->open, loader->maps.departures);
	return open_spans_report(&unfinished->open, SPANS_AT_ONCE);
}
