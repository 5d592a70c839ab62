/*
 * A thread has at most two events for a cell. The first is inherited by its threads and children, and so can be neither
 * moved nor closed: theirs would go with it. Where that one is at the wrong address, the thread gets a private one too.
 */
#include "attach/watchpoints.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/hashmap.h"
#include "base/log.h"
#include "sys/kernel/breakpoint.h"
#include "sys/proc/mappings.h"

/* A pointer can change again while the event behind it is opened. */
#define MAX_ROUNDS 8
/* A trap waits this long at most for another, with interrupts off. */
#define LONGEST_WAIT_NS 50000

int watchpoints_prepare(struct watchpoints *watchpoints)
{
	struct attacher *attacher = watchpoints->attacher;
	volatile struct pk_watch_control *control = &attacher->loader->control->watch;

	if (breakpoint_measure(&attacher->store_ns) ||
	    programs_get(&attacher->loader->programs, PROGRAM_WATCHPOINT) < 0)
		return -1;
	control->trap_ns = (uint32_t)MIN(attacher->store_ns, LONGEST_WAIT_NS);
	control->trace = arc4random() | 1;
	attacher->backends |= USES_WATCHPOINTS;
	return 0;
}

void watch_event_close(struct watchpoints *watchpoints, struct watch_event *event)
{
	if (!event->event)
		return;
	watchpoints->closed_traps += watch_event_stop(event);
	close(event->link);
	close(event->event);
	*event = (struct watch_event){ 0 };
}

uint64_t watch_event_stop(const struct watch_event *event)
{
	if (!event->event)
		return 0;
	ioctl(event->event, PERF_EVENT_IOC_DISABLE, 0);
	return breakpoint_count(event->event);
}

void watch_event_release(struct watchpoints *watchpoints, struct watch_event *event)
{
	if (!event->event)
		return;
	link_set_add(&watchpoints->attacher->links, (struct link){ .descriptor = event->link });
	close(event->event);
	*event = (struct watch_event){ 0 };
}

/* A number that is the same for this word in every process that shares it; 0 in private memory. */
static uint64_t name_in_shared_memory(pid_t pid, uint64_t address)
{
	struct arena scratch = { 0 };
	mapping_list mappings = { 0 };
	uint64_t name = 0;

	(void)mappings_read(pid, &scratch, &mappings);
	vec_each(mapping, &mappings) {
		const uint64_t place[] = { mapping->id.device, mapping->id.inode,
					   mapping->offset + address - mapping->start };

		if (mapping->is_shared && mapping->start <= address && address < mapping->end)
			name = hash_bytes(place, sizeof(place)) | 1;
	}
	arena_free(&scratch);
	return name;
}

/* Gives the first store its `previous`. If a trap comes after the old entry has gone, its value is newer, and stays. */
static void start_stored_value(const struct loader *loader, pid_t tid, const struct breakpoint *breakpoint,
			       uint64_t memory, bool is_held)
{
	struct pk_stored_key key = { breakpoint->config ?: memory, breakpoint->config ? 0 : breakpoint->address };
	struct pk_stored stored = { .time_ns = is_held || !loader->control->is_live ? 0 : monotonic_ns() };

	result_map_remove(loader->maps.stored_values, &key);
	if (process_read(tid, breakpoint->address, &stored.value, breakpoint->size))
		bpf_map_update_elem(loader->maps.stored_values, &key, &stored, BPF_NOEXIST);
}

static int fail_to_watch(const char *name, pid_t tid, int cause)
{
	if (cause == ENOSPC)
		return fail_system_hint(
			"a debugger or another tracer holds the rest: end that, or watch fewer variables",
			"cannot watch %s: thread %d has no free debug register", name, tid);
	return fail_to_attach(name, cause);
}

/* Gives 1, or 0 if the thread has gone. */
static int open_event(struct watchpoints *watchpoints, const char *name, pid_t tid, const struct breakpoint *breakpoint,
		      struct watch_event *opened)
{
	int program = programs_get(&watchpoints->attacher->loader->programs, PROGRAM_WATCHPOINT);
	int event = breakpoint_open(breakpoint, tid);
	int link = event < 0 ? event : bpf_link_create(program, event, BPF_PERF_EVENT, NULL);

	if (link >= 0) {
		*opened = (struct watch_event){ event, link };
		ioctl(event, PERF_EVENT_IOC_ENABLE, 0);
		return 1;
	}
	if (event >= 0)
		close(event);
	return link == -ESRCH ? 0 : fail_to_watch(name, tid, -link);
}

static void tell_of_sharing(struct watchpoints *watchpoints, const char *name)
{
	if (!watchpoints->has_told_of_sharing)
		log_warning("%s is in shared memory, so `previous` skips any stores by processes that are not traced",
			    name);
	watchpoints->has_told_of_sharing = true;
}

static int update_cell(struct watchpoints *watchpoints, struct thread_events *events,
		       const struct pk_thread_cells *cells, uint32_t number, bool is_held)
{
	const struct loader *loader = watchpoints->attacher->loader;
	const struct pk_cell *cell = &loader->settings.cells[number];
	const char *name = loader->plan->cell_names[number];
	bool is_first = cell->is_inherited && !cells->inherited[number] && !events->inherited[number].event;
	struct breakpoint breakpoint = { cells->wanted[number], cell->size,
					 .sig_data = PK_CELL_MARK(loader->control->watch.trace, number) };
	pid_t tid = (pid_t)events->thread.tid;

	if (breakpoint.address && breakpoint.address == cells->private[number])
		return 0;
	watch_event_close(watchpoints, &events->private[number]);
	if (!breakpoint.address || breakpoint.address == cells->inherited[number])
		return 0;
	if (breakpoint.address % breakpoint.size)
		return fail_input_hint("watch a part of it, with a cast such as :u8",
				       "cannot watch %s: its address %#" PRIx64 " is not a multiple of its %u bytes",
				       name, breakpoint.address, breakpoint.size);
	if (is_first)
		breakpoint.inheritance = loader->settings.follows_children ? INHERIT_ALL : INHERIT_THREADS;
	else
		breakpoint.sig_data |= PK_MARKED_PRIVATE;
	if (cell->site_count && cell->is_behind_pointer)
		breakpoint.config = name_in_shared_memory(tid, breakpoint.address);
	if (breakpoint.config && cell->needs_previous)
		tell_of_sharing(watchpoints, name);
	int opened = open_event(watchpoints, name, tid, &breakpoint,
				is_first ? &events->inherited[number] : &events->private[number]);

	if (opened <= 0 || !cell->site_count)
		return opened;
	start_stored_value(loader, tid, &breakpoint, cells->memory, is_held);
	if (loader->control->is_live)
		log_verbose("watching %s at its new address in thread %d", name, tid);
	return opened;
}

int watchpoints_update(struct watchpoints *watchpoints, struct thread_events *events, bool is_held)
{
	struct loader *loader = watchpoints->attacher->loader;
	const uint64_t arguments[] = { events->thread.pid, events->thread.tid, events->thread.task };
	struct pk_thread_cells cells;
	int total = 0, before = -1;

	for (int round = 0; round < MAX_ROUNDS && total > before; round++) {
		if (sleepers_run(loader, PROGRAM_CHECK_CELLS, (pid_t)events->thread.tid, arguments,
				 COUNT_OF(arguments)))
			return -1;
		cells = loader->control->watch.checked;
		if (!cells.memory)
			return 0;
		before = total;
		for (uint32_t number = 0; number < loader->settings.cell_count; number++) {
			int opened = update_cell(watchpoints, events, &cells, number, is_held);

			if (opened < 0)
				return -1;
			total += opened;
		}
	}
	if (!cells.unplaced)
		return 0;
	error_set(STATUS_REFUSED, "cannot watch %s in thread %u, which gets its copy only when it first uses it",
		  loader->plan->cell_names[__builtin_ctzll(cells.unplaced)], events->thread.tid);
	return HAS_NO_COPY;
}
