#include "follow/gaps.h"

#include <inttypes.h>

#include "base/error.h"
#include "base/log.h"
#include "base/text.h"

void gaps_count_if_untraced(struct gaps *gaps, int failed)
{
	if (failed && !gaps->processes_untraced++)
		log_warning("%.*s", first_line_length(error_text()), error_text());
}

void gaps_count_if_unwatched(struct gaps *gaps, int failed)
{
	if (failed && !gaps->threads_unwatched++)
		log_warning("%.*s", first_line_length(error_text()), error_text());
}

static void warn_of_watchpoints(const struct gaps *gaps, const volatile struct pk_control *control)
{
	if (gaps->threads_unwatched)
		log_warning("%" PRIu64 " time(s) a thread could not be watched, so its stores are missing",
			    gaps->threads_unwatched);
	if (gaps->threads_watched_late)
		log_warning("%" PRIu64
			    " new thread(s) ran before they were watched, so their first stores may be missing",
			    gaps->threads_watched_late);
	if (gaps->watched_moves)
		log_warning("a pointer to a watched variable changed, and the watchpoint fell behind it %" PRIu64
			    " time(s), so stores may be missing",
			    gaps->watched_moves);
	if (control->watch.races)
		log_warning("%llu stores may have raced with another thread's: their `previous` is unreadable, and "
			    "their `value` may be the other's",
			    control->watch.races);
}

void gaps_warn(const struct gaps *gaps, uint64_t waiting_children, const volatile struct pk_control *control)
{
	uint64_t unprobed = gaps->children_missed + waiting_children;

	if (unprobed && gaps->late_library)
		log_warning("%s was never probed in %" PRIu64 " child process(es), so any hits of theirs there are "
			    "missing; --exact counts them",
			    gaps->late_library, unprobed);
	if (gaps->programs_unsearched)
		log_warning("%" PRIu64
			    " program(s) ended before they could be searched for the markers, so hits may be "
			    "missing; name the file with -x, or add --exact",
			    gaps->programs_unsearched);
	if (gaps->processes_untraced)
		log_warning("%" PRIu64 " processes could not be probed, so their hits are missing; --exact needs no "
			    "probe for each",
			    gaps->processes_untraced);
	warn_of_watchpoints(gaps, control);
	if (control->met_nul_in_text)
		log_warning("a string stopped at a NUL byte before its length, so any bytes after that are "
			    "missing; for binary data, use buf(V,N)");
	if (control->met_return_limit)
		log_warning("a thread reached the kernel's limit of 64 nested return probes, so the returns of any "
			    "deeper calls are missing; --returns instructions has no limit");
	if (control->control_events_lost)
		log_warning("%u forks, exits or loads came too fast to follow, so hits in libraries may be missing; "
			    "name the file with -x, and add --exact",
			    control->control_events_lost);
	if (control->holds_cut_short)
		log_warning("%u times a process went on before its new code was probed, as it had a signal or the "
			    "tracer was stopped or slow, so its first hits may be missing; name the file with -x, and "
			    "add --exact",
			    control->holds_cut_short);
}
