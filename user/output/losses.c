#include "output/losses.h"

#include <inttypes.h>

#include "base/log.h"

#define LOSS(field, meaning, remedy)                                                                                   \
	{                                                                                                              \
#field, meaning, remedy, offsetof(struct summary, field)                                               \
	}

const struct loss losses[LOSS_COUNT] = {
	LOSS(lost, "events that passed the filter but found no room",
	     "raise --buffer SIZE, narrow the trace with -f, or count with -c"),
	LOSS(unfinished, "spans that began and never ended",
	     "normal for failed or still open ones, which --unfinished shows; else raise --max-spans N"),
	LOSS(missed,
	     "hits skipped before the filter: one probe fired inside another, or kprobes ran out of return slots",
	     "trace fewer probes at once, or use --backend fentry or rawtracepoint:"),
	LOSS(undecided, "hits that the filter rejected because a value was unreadable",
	     "use --print in place of -f to see which"),
	LOSS(untracked, "waits, or changes of a gate, mark or phase, that found no room",
	     "raise --max-spans N, unless phases nest more than 32 deep"),
	LOSS(stacks_lost, "hits counted without their stack, as the stack table was full", "raise --max-keys N"),
	LOSS(stacks_degraded, "stacks that may be cut or short, as they needed a copy and there was no room for one",
	     "raise --buffer SIZE"),
	LOSS(unbucketed, "values missing from their histogram's buckets, which leaves it without percentiles",
	     "raise --max-keys N"),
	LOSS(unprepared, "starts after --detach whose semaphores or watchpoints were not set, so hits are missing",
	     "pin the trace again, or leave out --detach"),
	LOSS(calls_dropped, "calls left out of call trees that grew too large",
	     "trace fewer functions, or give --within a shorter one"),
	LOSS(unmatched, "ends that found no open span", NULL),
	/* The engine warns of this one itself. */
	LOSS(unheld, "times that a process went on before its new code was probed", NULL),
};

uint64_t loss_value(const struct loss *loss, const struct summary *summary)
{
	return *(const uint64_t *)((const char *)summary + loss->offset);
}

bool loss_was_counted(const struct loss *loss, const struct summary *summary)
{
	return !summary->is_old_pin || (loss->offset != offsetof(struct summary, unmatched) &&
					loss->offset != offsetof(struct summary, unheld));
}

void warn_of_losses(const struct summary *summary)
{
	struct summary apart = *summary;

	apart.lost -= apart.calls_dropped < apart.lost ? apart.calls_dropped : apart.lost;
	apart.unfinished -= apart.endless;
	if (apart.reports_unfinished)
		apart.unfinished = 0;
	if (apart.unreported)
		log_warning("unreported: %" PRIu64
			    " (unfinished spans that are missing, as they found no room or their key "
			    "was unreadable); raise --max-spans N",
			    apart.unreported);
	if (apart.endless && !apart.reports_unfinished)
		log_line("%" PRIu64 " unfinished: calls that never return, such as sys_exit_group, have no duration.",
			 apart.endless);
	if (apart.unmatched)
		log_line("%" PRIu64
			 " unmatched: ends with no start, which is normal for a span that began before the trace, "
			 "or an end that also fires outside spans.",
			 apart.unmatched);
	for (const struct loss *loss = losses; loss < losses + LOSS_COUNT; loss++)
		if (loss->remedy && loss_value(loss, &apart))
			log_warning("%s: %" PRIu64 " (%s); %s", loss->name, loss_value(loss, &apart), loss->meaning,
				    loss->remedy);
}
