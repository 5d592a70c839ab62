/* Copies a thread's registers and stack to user space, which can unwind code that has no frame pointers. */
#pragma once

#include "core/pending_returns.h"
#include "core/ring.h"
#include "core/sleeper.h"

#define MAX_STACK_SIZE (64ULL << 20)
#define RED_ZONE 128

/* The main thread's stack ends where the kernel began it; any other's ends at its thread pointer. */
static __always_inline __u64 stack_top(struct task_struct *task, __u64 sp, bool is_32_bit)
{
	__u64 main_reach = BPF_CORE_READ(task, mm, start_stack) + 2 * sizeof(__u64) - sp;
	__u64 thread_reach = thread_pointer(task, is_32_bit) - sp;

	return sp + at_most(main_reach < thread_reach ? main_reach : thread_reach, MAX_STACK_SIZE);
}

static __always_inline bool send_pages(const struct scratch *scratch, struct pk_walked_stack *stack, __u64 id,
				       __u64 address, __u64 used, const __u32 pages)
{
	const char *source = user_memory(scratch, address, at_most(used, pages) * PK_PAGE_SIZE);

	if (lacks_copy(scratch))
		return true;
	struct pk_snapshot *snapshot = bpf_ringbuf_reserve(&events, sizeof(*snapshot) + (__u64)pages * PK_PAGE_SIZE, 0);

	if (!snapshot)
		return false;
	snapshot->kind = PK_RECORD_SNAPSHOT;
	snapshot->id = id;
	snapshot->returned_from = scratch->returned_from;
	snapshot->python = stack->python;
	snapshot->address = address;
	snapshot->size = at_most(used, pages) * PK_PAGE_SIZE;
	bpf_probe_read_kernel(&snapshot->head, sizeof(stack->head), &stack->head);
	snapshot->head.time_ns = bpf_ktime_get_ns();
	snapshot->head.user_count = 0;
	/* The hit needs no walked frames now, so the list is gathered in their place. */
	_Static_assert(sizeof(struct pk_pending_returns) <= sizeof(stack->user), "no room for the pending returns");
	pk_list_pending_returns((struct pk_pending_returns *)stack->user);
	bpf_probe_read_kernel(&snapshot->pending, sizeof(snapshot->pending), stack->user);
	bpf_probe_read_kernel(snapshot->registers, sizeof(__u64[REGISTER_WORDS]), user_registers_of(scratch));
	if (scratch->shown_ip)
		snapshot->registers[REG_IP] = scratch->shown_ip;
	snapshot->is_32_bit = runs_32_bit_code(snapshot->registers);
	for (__u64 page = 0; page < pages && page < used; page++)
		bpf_probe_read_user(snapshot->data + page * PK_PAGE_SIZE, PK_PAGE_SIZE, source + page * PK_PAGE_SIZE);
	/* The reader makes the table that was missing when it sees the copy, so it is woken at once. */
	bpf_ringbuf_submit(snapshot,
			   wakeup_flag(settings.has_unwind_tables ? settings.ring_size
								  : sizeof(*snapshot) + pages * PK_PAGE_SIZE));
	return true;
}

/* Gives the snapshot's number, or 0 if it could not be sent. */
GLOBAL __u64 pk_send_snapshot(struct scratch *scratch)
{
	if (!scratch || settings.stacks != PK_STACKS_SNAPSHOT)
		return 0;
	struct pk_walked_stack *stack = element(&scratch_stacks, scratch->number);

	/* The rest of the ring is kept for the events that these snapshots belong to. */
	if (!stack || ring_backlog() > settings.ring_size / 4 * 3)
		return 0;
	const __u64 *registers = user_registers_of(scratch);
	__u64 sp = kernel_word(registers + REG_SP);
	__u64 address = (sp - RED_ZONE) & -(__u64)PK_PAGE_SIZE;
	__u64 used = (stack_top(task_of(scratch), sp, runs_32_bit_code(registers)) - address + PK_PAGE_SIZE - 1) /
		     PK_PAGE_SIZE;

	__u64 id = PK_SNAPSHOT_ID | __sync_fetch_and_add(&control.last_snapshot, 1);
	bool was_sent;

	/* The verifier wants the size of a reservation to be a constant, so there are three. */
	if (used <= 2)
		was_sent = send_pages(scratch, stack, id, address, used, 2);
	else if (used <= 6)
		was_sent = send_pages(scratch, stack, id, address, used, 6);
	else
		was_sent = send_pages(scratch, stack, id, address, used, PK_MAX_SNAPSHOT_PAGES);
	return was_sent ? id : 0;
}
