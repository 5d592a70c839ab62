/* Time off the CPU is a span from the switch that takes a thread off it to the one that puts it back. */
#pragma once

#include "span.h"

/* The threads that were off the CPU when the trace began, by tid. */
HASH(sleepers, __u32, struct pk_sleeper);

static __always_inline struct pk_span_key off_cpu_key(__u32 tid)
{
	return (struct pk_span_key){ .owner = tid, .pair = PK_OFF_CPU_PAIR };
}

static __always_inline bool start_wait(struct frame *frame, __u64 since, __u64 update_flag)
{
	struct pk_span_key key = off_cpu_key(frame->tid);
	struct pk_span *span = element(&scratch_spans, frame->number);

	if (!span)
		return false;
	event_in(span)->time_ns = since;
	int error = (int)bpf_map_update_elem(&spans, &key, span, update_flag);

	if (error && error != -EEXIST)
		COUNT(untracked);
	return !error;
}

static __always_inline void drop_wait(__u32 tid)
{
	struct pk_span_key key = off_cpu_key(tid);

	bpf_map_delete_elem(&spans, &key);
}

/* Accounts for a thread's wait up to now. User space asks for that too, for the waits that are not over. */
STAGE int pk_account_wait(__u32 tid, __u64 now, __u32 goes_on)
{
	if (!settings.has_off_cpu)
		return 0;
	struct pk_span_key key = off_cpu_key(tid);
	struct pk_span *span = bpf_map_lookup_elem(&spans, &key);
	struct frame *frame = span ? claim_frame(settings.off_cpu_site, (struct ids){ 0, tid }) : NULL;

	if (frame) {
		struct pk_event *event = event_of(frame);
		/* The exchange gives each moment to one caller, should the two meet. */
		__u64 since = __sync_lock_test_and_set(&event_in(span)->time_ns, goes_on ? now : 0);

		if (since && event && restore_event(frame, span)) {
			event_in(span)->flags |= PK_EVENT_WAS_COUNTED;
			event->time_ns = since;
			event->flags |= goes_on ? PK_EVENT_GOES_ON : 0;
			pk_finish_span(frame, element(&sites, settings.off_cpu_site), now);
		}
		release_frame(frame);
	}
	if (span && !goes_on)
		bpf_map_delete_elem(&spans, &key);
	return 0;
}

static __always_inline bool is_on_cpu(struct task_struct *task)
{
	/* Without SMP, only the tracer is running. */
	return bpf_core_field_exists(task->on_cpu) && BPF_CORE_READ_BITFIELD_PROBED(task, on_cpu);
}

static __always_inline __u64 switches_of(struct task_struct *task)
{
	return BPF_CORE_READ(task, nvcsw) + BPF_CORE_READ(task, nivcsw);
}

/* A task that has gone leaves its memory to others, which are then told from it by their tid. */
static __always_inline bool is_still_off_cpu(const struct pk_sleeper *sleeper)
{
	struct task_struct *task = (struct task_struct *)sleeper->task;

	return tid_of(task) == sleeper->tid && switches_of(task) == sleeper->switches && !is_on_cpu(task);
}

enum task_cursor {
	PROCESS_LINK,
	THREAD_LINK,
};

struct task_walk {
	struct frame *frame;
};

#define TASK_AT(link, field) ((struct task_struct *)((__u64)(link)-bpf_core_field_offset(struct task_struct, field)))

static __always_inline __u64 next_link(__u64 address)
{
	struct list_head *link = (struct list_head *)address;

	return (__u64)BPF_CORE_READ(link, next);
}

static __always_inline void note_if_sleeper(struct task_struct *task)
{
	struct pk_sleeper sleeper = { (__u64)task, switches_of(task), pid_of(task), tid_of(task) };

	if (!sleeper.tid || task_has_flag(task, PF_EXITING) || is_on_cpu(task) ||
	    !has_scope_bit((struct ids){ sleeper.pid, sleeper.tid }))
		return;
	if (bpf_map_update_elem(&sleepers, &sleeper.tid, &sleeper, BPF_ANY))
		COUNT(untracked);
}

/* The processes are a ring, and each has a ring of threads. */
static long visit_next_task(__u32 step __attribute__((unused)), struct task_walk *walk)
{
	__u64 *cursor = walk->frame->cursor;
	struct task_struct *leader = TASK_AT(cursor[PROCESS_LINK], tasks), *self = current_task();
	__u64 head = (__u64)BPF_CORE_READ(leader, signal) + bpf_core_field_offset(struct signal_struct, thread_head);

	cursor[THREAD_LINK] = next_link(cursor[THREAD_LINK] ?: head);
	if (cursor[THREAD_LINK] && cursor[THREAD_LINK] != head) {
		note_if_sleeper(TASK_AT(cursor[THREAD_LINK], thread_node));
		return 0;
	}
	cursor[THREAD_LINK] = 0;
	cursor[PROCESS_LINK] = next_link(cursor[PROCESS_LINK]);
	leader = TASK_AT(cursor[PROCESS_LINK], tasks);
	return !cursor[PROCESS_LINK] || leader == BPF_CORE_READ(self, group_leader) ? 1 : 0;
}

/* Goes once round all tasks, from the tracer's own. Linux 6.1 has no way to find one by its tid. */
static __always_inline void find_sleepers(struct frame *frame)
{
	struct task_struct *self = current_task();
	struct task_walk walk = { frame };

	frame->cursor[PROCESS_LINK] =
		(__u64)BPF_CORE_READ(self, group_leader) + bpf_core_field_offset(struct task_struct, tasks);
	frame->cursor[THREAD_LINK] = 0;
	bpf_loop(2 * PK_PID_LIMIT, visit_next_task, &walk, 0);
}
