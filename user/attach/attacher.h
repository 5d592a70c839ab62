/*
 * What every mechanism of attaching shares: the links that last for the whole trace, progress, and the wording of a
 * refusal. A mechanism is a file beside this one, whose attach function takes the attacher and adds to its links.
 */
#pragma once

#include <signal.h>

#include "attach/link_set.h"
#include "attach/skips.h"

/* The kernel's internal ENOTSUPP. It reaches user space, though no header there has it. */
#define KERNEL_ENOTSUPP 524

enum backend_in_use {
	USES_UPROBES = 1 << 0,
	USES_FENTRY = 1 << 1,
	USES_KPROBE_MULTI = 1 << 2,
	USES_KPROBES = 1 << 3,
	USES_SYSCALL_TRACEPOINTS = 1 << 4,
	USES_PERF_EVENTS = 1 << 5,
	USES_TRACEPOINTS = 1 << 6,
	USES_WATCHPOINTS = 1 << 7,
};

/* Set the first three, and leave the rest zero. */
struct attacher {
	const struct plan *plan;
	struct loader *loader;
	struct skips *skips;

	struct link_set links; /* all but the uprobes, which join them at the end */
	size_t slow_links;     /* how many have been made of the kinds that detach one at a time */
	int misses_program;    /* reads the misses of kprobe links; a trace has kprobes or kprobe_multi, never both */
	unsigned backends;     /* bits of enum backend_in_use */
	uint64_t store_ns;     /* what a watchpoint adds to each store */

	const volatile sig_atomic_t *stopping;
	uint64_t next_report_ns;
};

/* Call it before anything is attached. Attaching gives up early once `stopping` is set. */
void attacher_begin(struct attacher *attacher, const volatile sig_atomic_t *stopping);
bool attacher_is_stopping(const struct attacher *attacher);
/* Shows progress once attaching has become slow. False if the user has asked to stop. */
bool attacher_goes_on(struct attacher *attacher, size_t done, size_t count);
/* "uprobes", "fentry and syscall tracepoints" */
const char *attacher_describe_backends(const struct attacher *attacher, struct arena *arena);

/* Runs one of our programs at a raw tracepoint for the whole trace. */
int attach_tracepoint(struct attacher *attacher, enum program_kind kind, const char *name);
/* Takes over `event`, which may be -errno. Gives the link, or -errno. */
int attach_to_perf_event(int program, int event, uint64_t cookie);
/* For a refusal that is not about one probe. */
int fail_to_attach(const char *what, int cause);
