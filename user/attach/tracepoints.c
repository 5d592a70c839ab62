/*
 * Only a perf event gives BPF a trace event's record, and it has costs. The kernel skips its program, and drops the hit
 * for every other perf user too, while any such program is running on the CPU. Closing it takes two RCU grace periods.
 * So the plan uses the raw tracepoint wherever no field is read.
 */
#include "attach/tracepoints.h"

#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <errno.h>
#include <inttypes.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/utsname.h>

#include "attach/syscall_sites.h"
#include "base/error.h"
#include "base/log.h"
#include "base/set.h"
#include "base/text.h"
#include "blank.h"

#define DEFAULT_MAX_PERF_EVENTS 200

static uint64_t blank_for(const struct tracepoint_site *placed, bool has_record)
{
	return placed->site | (uint64_t)placed->words << PK_TRACEPOINT_WORDS_SHIFT |
	       (has_record ? PK_TRACEPOINT_HAS_RECORD : 0) |
	       (placed->is_for_woken_task ? PK_TRACEPOINT_FOR_WOKEN_TASK : 0) |
	       (tracepoint_may_fire_under_lock(placed->tracepoint) ? PK_TRACEPOINT_UNDER_LOCK : 0);
}

/* These give 0 or -errno. */
static int keep_link(struct attacher *attacher, int link)
{
	if (link < 0)
		return link;
	link_set_add(&attacher->links, (struct link){ .descriptor = link });
	return 0;
}

static int link_raw(struct attacher *attacher, const char *name, int program)
{
	return program < 0 ? program : keep_link(attacher, bpf_raw_tracepoint_open(name, program));
}

/* The program runs on every CPU, and for every task, though the event is one CPU's and is never enabled. */
static int link_perf_event(struct attacher *attacher, const struct tracepoint_site *placed)
{
	struct perf_event_attr attributes = { .type = PERF_TYPE_TRACEPOINT,
					      .size = sizeof(attributes),
					      .config = placed->tracepoint->format.id,
					      .disabled = 1 };
	int program = programs_load_copy(&attacher->loader->programs, PROGRAM_TRACE_EVENT, blank_for(placed, true));

	if (program < 0)
		return program;
	attacher->slow_links++;
	return keep_link(attacher, attach_to_perf_event(program, perf_open_on_cpu(&attributes, sched_getcpu()), 0));
}

static int link_site(struct attacher *attacher, const struct tracepoint_site *placed)
{
	if (placed->route == ROUTE_PERF_EVENT)
		return link_perf_event(attacher, placed);
	int program = programs_load_copy(&attacher->loader->programs, PROGRAM_RAW_TRACEPOINT, blank_for(placed, false));

	return link_raw(attacher, placed->tracepoint->name, program);
}

static int attach_site(struct attacher *attacher, const struct tracepoint_site *placed)
{
	const struct tracepoint *tracepoint = placed->tracepoint;

	attacher->backends |= USES_TRACEPOINTS;
	if (placed->route == ROUTE_SYSCALL_TABLE)
		return syscall_sites_add(attacher, tracepoint->syscall_number, tracepoint->is_syscall_exit,
					 placed->site, tracepoint->name);
	int cause = -link_site(attacher, placed);

	if (!cause)
		return 0;
	fail_to_attach(tracepoint->name, cause);
	return cause == EMFILE || cause == ENOMEM ? -1 : skip_site(attacher->skips, placed->site, true);
}

static bool kernel_counts_skipped_hits(void)
{
	struct utsname system;

	return uname(&system) == 0 && strverscmp(system.release, "6.7") >= 0;
}

static int load_skip_counter(struct attacher *attacher)
{
	struct btf *btf = btf__load_vmlinux_btf();
	int id = btf ? btf__find_by_name_kind(btf, "bpf_prog_active", BTF_KIND_VAR) : -ENOENT;

	btf__free(btf);
	return id < 0 ? id : programs_load_with_variable(&attacher->loader->programs, PROGRAM_COUNT_SKIP, (uint32_t)id);
}

/* A system call's event has no raw tracepoint of its own. */
static void count_skipped_hits(struct attacher *attacher)
{
	struct set counted = { 0 };
	int program = 0, result = 0;

	vec_each(placed, &attacher->plan->tracepoints) {
		const struct tracepoint *tracepoint = placed->tracepoint;

		if (placed->route != ROUTE_PERF_EVENT || text_equals(tracepoint->group, "syscalls") ||
		    !set_add(&counted, tracepoint->name, strlen(tracepoint->name)))
			continue;
		program = program ?: load_skip_counter(attacher);
		result = link_raw(attacher, tracepoint->name, program) ?: result;
	}
	set_free(&counted);
	if (result)
		log_warning("this kernel may skip a tracepoint's hit in an interrupt, and those cannot be counted: %s; "
			    "rawtracepoint:NAME has no such skips",
			    strerror(-result));
}

static int check_count(const struct plan *plan)
{
	uint64_t limit = plan->request->max_functions ?: DEFAULT_MAX_PERF_EVENTS;
	size_t count = 0;

	vec_each(placed, &plan->tracepoints)
		count += placed->route == ROUTE_PERF_EVENT;
	if (count <= limit)
		return 0;
	error_set(STATUS_BAD_INPUT, "%zu tracepoints are too many to read the fields of: the limit is %" PRIu64, count,
		  limit);
	return fail_hint("narrow the pattern, count them with -c, or allow the wait at the end (about 0.1 s for each) "
			 "with --max-functions %zu",
			 count);
}

static int attach_sites(struct attacher *attacher, bool wants_exec)
{
	const struct plan *plan = attacher->plan;

	vec_each(placed, &plan->tracepoints)
		if (text_equals(placed->tracepoint->name, "sched_process_exec") == wants_exec &&
		    attacher_goes_on(attacher, (size_t)(placed - plan->tracepoints.items), plan->tracepoints.count) &&
		    attach_site(attacher, placed))
			return -1;
	return 0;
}

/* The kernel's own numbers are those of the first pid namespace. */
static void warn_of_foreign_pids(const struct attacher *attacher)
{
	const value_list *keys = &attacher->plan->request->match;
	size_t ids = 0;

	vec_each(key, keys)
		ids += key->source == VALUE_PID || key->source == VALUE_TID;
	if (attacher->plan->tracepoints.count && attacher->loader->settings.pid_namespace && keys->count == 2 &&
	    ids == 1)
		log_warning(
			"in a pid namespace, pid and tid differ from the numbers in a tracepoint's fields, so --match "
			"may pair the wrong ends; use a field at both, such as args.pid,next_pid");
}

int tracepoints_attach(struct attacher *attacher)
{
	warn_of_foreign_pids(attacher);
	if (check_count(attacher->plan) || attach_sites(attacher, false))
		return -1;
	if (attacher->plan->tracepoints.count && !kernel_counts_skipped_hits())
		count_skipped_hits(attacher);
	return 0;
}

int tracepoints_attach_exec(struct attacher *attacher)
{
	return attach_sites(attacher, true);
}
