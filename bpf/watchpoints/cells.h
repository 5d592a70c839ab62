/* Compares the addresses that a thread ought to watch with those that its perf events do, and tells user space. */
#pragma once

#include "core/fetch.h"
#include "find_sleepers.h"
#include "perf.h"
#include "watchpoints/stores.h"

#define MAX_PERF_EVENTS_OF_TASK 65536

static __always_inline const volatile struct pk_cell *cell_numbered(__u64 number)
{
	return &settings.cells[at_most(number, PK_MAX_CELLS - 1)];
}

/* Gives 0 where the file is not loaded, or a pointer on the way is NULL. */
static __always_inline __u64 address_of_cell(struct scratch *scratch, __u32 number)
{
	struct pk_fetch *fetch = element(&fetches, cell_numbered(number)->address_fetch);
	struct pk_event *event = event_of(scratch);

	if (!fetch || !event)
		return 0;
	clear_event(event);
	return pk_fetch(scratch, fetch) == 0 && scratch->fetch.word >= PK_PAGE_SIZE ? scratch->fetch.word : 0;
}

static __always_inline struct perf_event_context *perf_context_of(struct task_struct *task)
{
	struct task_struct___two_contexts *old = (struct task_struct___two_contexts *)task;
	struct task_struct___one_context *new = (struct task_struct___one_context *)task;

	if (bpf_core_field_exists(old->perf_event_ctxp))
		return BPF_CORE_READ(old, perf_event_ctxp[1]);
	return BPF_CORE_READ(new, perf_event_ctxp);
}

static long visit_next_perf_event(__u32 step __attribute__((unused)), struct task_walk *walk)
{
	struct watch_scratch *watch = &walk->scratch->watch;

	watch->link = next_link(watch->link);
	if (!watch->link || watch->link == watch->head)
		return 1;
	struct perf_event___breakpoint *event =
		(struct perf_event___breakpoint *)(watch->link -
						   bpf_core_field_offset(struct perf_event___breakpoint, event_entry));
	__u64 mark = BPF_CORE_READ(event, attr.sig_data), number = at_most(PK_MARKED_CELL(mark), PK_MAX_CELLS - 1);

	if (PK_MARKED_TRACE(mark) != control.watch.trace)
		return 0;
	if (mark & PK_MARKED_PRIVATE) {
		watch->cells.private[number] = BPF_CORE_READ(event, attr.bp_addr);
	} else {
		watch->cells.inherited[number] = BPF_CORE_READ(event, attr.bp_addr);
		watch->cells.shared[number] = BPF_CORE_READ(event, attr.config);
	}
	return 0;
}

/* Fills in scratch->watch.cells, with the addresses of the hit's thread and the perf events of `task`. */
GLOBAL int pk_read_cells(struct scratch *scratch, __u64 task)
{
	if (!scratch || !settings.cell_count)
		return 0;
	struct pk_thread_cells *cells = &scratch->watch.cells;
	struct perf_event_context *context = perf_context_of((struct task_struct *)task);
	struct task_walk walk = { scratch };

	*cells = (struct pk_thread_cells){ .memory = memory_of((struct task_struct *)task) };
	for (__u32 i = 0; i < PK_MAX_CELLS && i < settings.cell_count; i++) {
		const struct pk_fetch *fetch = element(&fetches, cell_numbered(i)->address_fetch);

		cells->wanted[i] = address_of_cell(scratch, i);
		if (fetch && !cells->wanted[i] && !cell_numbered(i)->is_behind_pointer &&
		    pk_find_image(scratch, fetch->image))
			cells->unplaced |= 1U << i;
	}
	scratch->watch.head = (__u64)context + bpf_core_field_offset(struct perf_event_context, event_list);
	scratch->watch.link = scratch->watch.head;
	if (context)
		bpf_loop(MAX_PERF_EVENTS_OF_TASK, visit_next_perf_event, &walk, 0);
	return 0;
}

/* Gives a bit for each cell that no perf event watches at its address. */
static __always_inline __u32 unwatched_cells(const struct pk_thread_cells *cells, bool is_new_thread)
{
	__u32 unwatched = 0;

	for (__u32 i = 0; i < PK_MAX_CELLS && i < settings.cell_count; i++) {
		__u64 wanted = cells->wanted[i];

		if (is_new_thread && cell_numbered(i)->is_thread_local
			    ? wanted || cells->unplaced
			    : wanted && wanted != cells->inherited[i] && wanted != cells->private[i])
			unwatched |= 1U << i;
	}
	return unwatched;
}

static __always_inline void tell_of_thread(enum pk_control_event_kind kind, struct task_struct *task, __u32 unwatched)
{
	struct pk_control_event message = { kind,
					    pid_of(task),
					    tid_of(task),
					    .parent = current_ids().pid,
					    .unwatched = unwatched,
					    .address = (__u64)task };

	if (control.wants_process_events)
		send_control_event(message);
	else if (unwatched)
		COUNT(unprepared);
}

/* A child starts with its parent's values. In a parent with other threads, those may have changed since the copy. */
static __always_inline void inherit_stored_values(const struct pk_thread_cells *cells)
{
	for (__u32 i = 0; i < PK_MAX_CELLS && i < settings.cell_count; i++) {
		const volatile struct pk_cell *cell = cell_numbered(i);

		if (cell->site_count && cells->wanted[i] && !cells->shared[i])
			start_stored_value((struct pk_stored_key){ cells->memory, cells->wanted[i] }, cell->size,
					   cell->is_thread_local || !has_other_threads());
	}
}

/* Runs in the parent, whose addresses are the child's too, but for a new thread's thread-locals. */
static __always_inline void watch_birth(struct task_struct *task)
{
	struct ids parent = current_ids(), child = { pid_of(task), tid_of(task) };
	bool is_new_thread = child.pid == parent.pid;
	struct scratch *scratch = in_scope(is_new_thread ? parent : child) ? claim_scratch(0, parent) : NULL;

	if (!scratch)
		return;
	pk_read_cells(scratch, (__u64)task);
	if (scratch->watch.cells.memory != memory_of(current_task()))
		inherit_stored_values(&scratch->watch.cells);
	tell_of_thread(PK_CONTROL_WATCH_BIRTH, task, unwatched_cells(&scratch->watch.cells, is_new_thread));
	release_scratch(scratch);
}

/* For an exec or an exit. A launched command is about to join the scope. */
static __always_inline void watch_ending(enum pk_control_event_kind kind)
{
	struct ids ids = current_ids();

	if (in_scope(ids) || (ids.pid && ids.pid == control.launched_pid))
		tell_of_thread(kind, current_task(), 0);
}

/* User space runs this for a thread, in the way that it does for a sleeper. */
static __always_inline void check_cells(struct ids ids, struct task_struct *task)
{
	struct scratch *scratch = claim_scratch(0, ids);

	control.watch.checked.memory = 0;
	if (!scratch)
		return;
	act_for_sleeper(scratch, task);
	pk_read_cells(scratch, (__u64)task);
	if (tid_of(task) == ids.tid && !task_has_flag(task, PF_EXITING))
		control.watch.checked = scratch->watch.cells;
	scratch->sleeper = 0;
	release_scratch(scratch);
}
