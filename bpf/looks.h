/*
 * --wall=sample. A thread of the tracer runs a task iterator at each round, which looks at every thread in scope that
 * is off the CPU, and adds the round's time to its row. Those on a CPU are left to the ordinary samples, as only an
 * interrupt can take their stacks.
 *
 * The stages name the memory that they lack, as for any sleeper (core/sleeper.h). Only the entry point can copy it: the
 * helper needs a task pointer that the verifier trusts, and a global function cannot be given one. So the entry point
 * copies it into a map that the tracer has mapped, and asks the iterator for the same thread again. The pages that a
 * thread needed last time are copied first, so most looks take one run.
 *
 * A thread that has not run since the last look is not read again. As with the exact --wall, a wait keeps the values
 * that it was first seen with.
 */
#pragma once

#include "driver.h"

/* What an iterator's program gives. */
#define NEXT_TASK 0
#define SAME_TASK_AGAIN 1

MAP(look_buffer, ARRAY, sizeof(__u32), PK_PAGE_SIZE, BPF_F_MMAPABLE);
MAP(last_looks, LRU_HASH, sizeof(__u32), sizeof(struct pk_last_look), 0);

enum disturbance {
	UNDISTURBED,
	/* It gave up its CPU to this round. It would be running, so the samples have its time. */
	DISPLACED,
	/* The kernel lets a timer fire early along with another. It would still be asleep. */
	WOKEN_WITH_US,
};

/* The tracer's own stamp moves on at each tick, so it is kept as it was when the tracer got the CPU. */
static __always_inline void note_own_arrival(void)
{
	struct task_struct *self = current_task();
	__u64 switches = switches_of(self);

	if (control.looks.own_switches == switches)
		return;
	control.looks.own_switches = switches;
	control.looks.own_start = BPF_CORE_READ(self, se.exec_start);
	if (bpf_core_field_exists(self->sched_info))
		control.looks.own_arrival = BPF_CORE_READ(self, sched_info.last_arrival);
}

/* What the round itself has done to a thread. The scheduler stamps all that it does at one switch with one time. */
static __always_inline enum disturbance disturbance_of(struct task_struct *task)
{
	if (BPF_CORE_READ(task, se.exec_start) == control.looks.own_start)
		return sched_off_cpu(task) == PK_RUNNABLE ? DISPLACED : UNDISTURBED;
	if (!bpf_core_field_exists(task->sched_info))
		return UNDISTURBED;
	return BPF_CORE_READ(task, sched_info.last_queued) == control.looks.own_arrival ? WOKEN_WITH_US : UNDISTURBED;
}

static __always_inline void want_copy(__u64 pages)
{
	control.looks.copies[at_most(control.looks.copy_count++, PK_LOOK_COPIES - 1)] = pages;
}

struct copying {
	struct task_struct *task;
};

/* A copy whose first page cannot be read, or that finds no room, is entered as NULL. Later pages are then zeros. */
static long copy_next_page(__u32 step __attribute__((unused)), struct copying *copying)
{
	volatile struct pk_look_control *looks = &control.looks;

	if (looks->copies_done >= looks->copy_count)
		return 1;
	__u64 wanted = looks->copies[at_most(looks->copies_done, PK_LOOK_COPIES - 1)], count = wanted % PK_PAGE_SIZE;
	__u64 copy = looks->buffer + (__u64)looks->next_page * PK_PAGE_SIZE;
	void *page = element(&look_buffer, looks->next_page + looks->pages_done);
	const void *from = (const void *)(wanted - count + (__u64)looks->pages_done * PK_PAGE_SIZE);

	if (!page || (bpf_copy_from_user_task(page, PK_PAGE_SIZE, from, copying->task, 0) && !looks->pages_done))
		copy = 0;
	if (copy && ++looks->pages_done < count)
		return 0;
	bpf_map_update_elem(&copies, &wanted, &copy, BPF_ANY);
	looks->next_page += looks->pages_done;
	looks->pages_done = 0;
	looks->copies_done++;
	return 0;
}

static __always_inline void copy_wanted_pages(struct task_struct *task)
{
	struct copying copying = { task };

	bpf_loop(PK_LOOK_PAGES + PK_LOOK_COPIES, copy_next_page, &copying, 0);
}

struct remembering {
	struct pk_last_look *last;
};

static long want_remembered_copy(__u32 index, struct remembering *remembering)
{
	want_copy(remembering->last->copies[at_most(index, PK_REMEMBERED_COPIES - 1)]);
	return 0;
}

static long release_copy(__u32 index, struct remembering *remembering)
{
	struct pk_last_look *last = remembering->last;
	__u64 wanted = control.looks.copies[at_most(index, PK_LOOK_COPIES - 1)];
	const __u64 *copy = bpf_map_lookup_elem(&copies, &wanted);

	if (copy && (*copy & PK_COPY_WAS_USED) && last->copy_count < PK_REMEMBERED_COPIES)
		last->copies[at_most(last->copy_count++, PK_REMEMBERED_COPIES - 1)] = wanted;
	bpf_map_delete_elem(&copies, &wanted);
	return 0;
}

/* Also for a look that was cut short, as its thread ended. What it read is then remembered for the wrong thread. */
static __always_inline void end_look(struct pk_last_look *last)
{
	struct remembering remembering = { last };

	last->copy_count = 0;
	bpf_loop(control.looks.copy_count, release_copy, &remembering, 0);
	control.looks.tid = control.looks.copy_count = control.looks.copies_done = control.looks.next_page = 0;
}

static __always_inline struct pk_last_look *last_look_at(__u32 tid)
{
	struct pk_last_look *last = bpf_map_lookup_elem(&last_looks, &tid);
	const void *empty = element(&zeros, 0);

	if (last || !empty)
		return last;
	bpf_map_update_elem(&last_looks, &tid, empty, BPF_NOEXIST);
	return bpf_map_lookup_elem(&last_looks, &tid);
}

static __always_inline void account_look(const struct hit *hit, struct pk_event *event, bool was_counted)
{
	event->duration_ns = control.looks.weight_ns;
	event->flags |= PK_EVENT_SPAN | (was_counted ? PK_EVENT_WAS_COUNTED : 0);
	fill_values(hit->scratch, event, &hit->site->end_values, false);
	pk_sink(hit->scratch);
}

/* Gives whether the last look's event could be counted again. */
static __always_inline bool repeat_look(const struct hit *hit, struct pk_event *event)
{
	struct pk_span *wait = find_wait(hit->ids.tid);

	if (!wait || !restore_event(hit->scratch, wait))
		return false;
	account_look(hit, event, true);
	return true;
}

static __always_inline bool has_run_since_look_began(struct task_struct *task)
{
	return switches_of(task) != control.looks.switches || is_on_cpu(task);
}

static __always_inline void take_sleepers_stack(struct scratch *scratch, struct task_struct *trusted)
{
	struct probekit_stack_head *stack = element(&scratch_stacks, scratch->number);
	long used = 0;

	if (!stack)
		return;
	/* The innermost kernel frame of a wait tells nothing. */
	if (settings.stacks != PK_STACKS_LEAF)
		used = bpf_get_task_stack(trusted, stack->kernel, sizeof(stack->kernel), 0);
	stack->kernel_count = used > 0 ? used / sizeof(*stack->kernel) : 0;
	stack->user_count = 0;
	pk_fill_stack(scratch);
}

static __always_inline bool needs_another_run(const struct scratch *scratch)
{
	return lacks_copy(scratch) && control.looks.copy_count < PK_LOOK_COPIES;
}

/* Runs the stages. Gives false if they lack memory, and have done nothing. */
static __always_inline bool read_thread(const struct hit *hit, struct pk_event *event, struct task_struct *trusted,
					struct pk_last_look *last)
{
	struct scratch *scratch = hit->scratch;
	struct task_struct *task = (struct task_struct *)scratch->sleeper;
	bool may_be_stored = true;

	control.wanted_copy = 0;
	note_sched(scratch, control.looks.sched);
	bool passes = build_event(hit, PK_VARIANT_FULL, event);

	if (needs_another_run(scratch))
		return false;
	passes = passes && passes_filter(scratch, event, false);
	if (passes && settings.stacks != PK_STACKS_NONE) {
		if (!has_run_since_look_began(task))
			take_sleepers_stack(scratch, trusted);
		if (needs_another_run(scratch))
			return false;
		/* A copy of a stack is unwound for one event only. */
		may_be_stored = !(*slot_in(event, settings.stack_slot) & PK_SNAPSHOT_ID);
		/* Its frames may be of two moments. Its time still counts, or short waits would be missed. */
		if (may_be_stored && has_run_since_look_began(task))
			event->readable &= ~(1ULL << settings.stack_slot % PK_MAX_SLOTS);
	}
	bool was_counted = control.looks.was_counted && last->passed_filter;

	last->task = (__u64)task;
	last->switches = control.looks.switches;
	last->sched = control.looks.sched;
	last->passed_filter = passes;
	/* A gate of the process can move while the thread sleeps. */
	last->is_stored = settings.gate_reach == PK_GATE_THREAD &&
			  (!passes || (may_be_stored && start_wait(scratch, 0, BPF_ANY)));
	if (passes)
		account_look(hit, event, was_counted);
	return true;
}

static __always_inline bool is_to_be_looked_at(struct task_struct *task, struct ids ids)
{
	return has_scope_bit(ids) && ids.tid && !is_on_cpu(task) && !task_has_flag(task, PF_EXITING) &&
	       disturbance_of(task) != DISPLACED && (!settings.cgroup_id || pk_task_in_cgroup((__u64)task));
}

static __always_inline int look_at(struct task_struct *trusted)
{
	/* Read back from memory, it is a plain number, which is all that a global function can be given. */
	struct task_struct *copied = trusted, *task = (struct task_struct *)kernel_word(&copied);
	struct hit hit = { { pid_of(task), tid_of(task) },
			   element(&sites, settings.off_cpu_site),
			   .is_in_scope = true };
	/* Once a look has begun it is finished, whatever the thread does meanwhile. */
	bool goes_on = hit.ids.tid && control.looks.tid == hit.ids.tid, is_done = false;

	note_own_arrival();
	if (!goes_on && !(control.is_live && is_to_be_looked_at(task, hit.ids)))
		return NEXT_TASK;
	struct remembering remembering = { last_look_at(hit.ids.tid) };
	struct pk_last_look *last = remembering.last;

	if (!last || !hit.site) {
		COUNT(untracked);
		return NEXT_TASK;
	}
	if (!goes_on) {
		if (control.looks.tid)
			end_look(last);
		control.looks.switches = switches_of(task);
		control.looks.sched = disturbance_of(task) == WOKEN_WITH_US ? PK_SLEEPING : sched_off_cpu(task);
		control.looks.was_counted = last->task == (__u64)task && last->switches == control.looks.switches &&
					    (last->sched == control.looks.sched || settings.sched_slot == PK_NO_SLOT);
		if (control.looks.was_counted && last->is_stored && !last->passed_filter)
			return NEXT_TASK;
	}
	hit.scratch = claim_scratch(settings.off_cpu_site, hit.ids);
	if (!hit.scratch)
		return NEXT_TASK;
	struct pk_event *event = event_of(hit.scratch);

	if (!event || (!goes_on && control.looks.was_counted && last->is_stored && repeat_look(&hit, event))) {
		release_scratch(hit.scratch);
		return NEXT_TASK;
	}
	if (goes_on)
		want_copy(control.wanted_copy);
	else
		bpf_loop(last->copy_count, want_remembered_copy, &remembering, 0);
	control.looks.tid = hit.ids.tid;
	copy_wanted_pages(trusted);
	act_for_sleeper(hit.scratch, task);
	is_done = read_thread(&hit, event, trusted, last);
	hit.scratch->sleeper = 0;
	release_scratch(hit.scratch);
	if (is_done)
		end_look(last);
	return is_done ? NEXT_TASK : SAME_TASK_AGAIN;
}
