/*
 * A hit of a kernel tracepoint. It may come in an interrupt, amid another of our hits: it then claims a spare scratch.
 * Its thread, and so its scope and its state, is whichever one was running, as it is for perf.
 */
#pragma once

#include "blank.h"
#include "driver.h"

/* Tracepoints do not nest in themselves, and say nothing of the stack. */
#define TRACEPOINT_DEPTH 1

/* The loader replaces the constant, and the verifier then removes the branches that it rules out. */
static __always_inline __u64 filled_blank(void)
{
	__u64 value;

	asm volatile("%0 = %1 ll" : "=r"(value) : "i"(PK_BLANK));
	return value;
}

static __always_inline bool is_claimed_by(__u32 number, __u32 tid)
{
	const struct scratch *scratch = element(&scratches, number);

	/* The end of a wait is accounted for under the waiter's tid, in whatever thread it is running. */
	return scratch && scratch->is_claimed &&
	       (scratch->tid == tid || (settings.has_off_cpu && scratch->site == settings.off_cpu_site));
}

/*
 * The ring buffer and the maps have spinlocks. lock:contention_end fires with the lock held, and an NMI can come at any
 * time, so such a hit would wait for ever for a lock that its own thread's earlier hit holds.
 */
GLOBAL int pk_is_amid_own_hit(__u32 tid)
{
	if (settings.only_counts)
		return false;
	for (__u32 try = 0; try < SPARE_TRIES; try++)
		if (is_claimed_by(spare_number(tid, try), tid))
			return true;
	return is_claimed_by(bpf_get_smp_processor_id(), tid);
}

/*
 * A dead thread still signals its parent, and is switched out once more. perf does not count those hits for it, and
 * they would race with the end of the trace. So they are out of its scope, though they can still end another's span.
 */
static __always_inline bool begin_running_tasks_hit(struct hit *hit, __u32 site)
{
	if (!control.is_live)
		return false;
	hit->ids = current_ids();
	hit->is_in_scope =
		in_scope(hit->ids) && (settings.scope == PK_SCOPE_ALL || !bpf_get_current_task_btf()->exit_state);
	return (hit->is_in_scope || ends_anywhere(site)) && claim_hit(hit, site);
}

static __always_inline void run_tracepoint(__u64 *context, const enum pk_variant variant)
{
	__u64 blank = filled_blank();
	struct hit hit;

	if ((blank & PK_TRACEPOINT_UNDER_LOCK) && control.is_live && pk_is_amid_own_hit(current_ids().tid)) {
		COUNT(missed);
		return;
	}
	if (uses(variant, PK_FEATURE_SPANS) && (blank & PK_TRACEPOINT_FOR_WOKEN_TASK)
		    ? !begin_hit_for(&hit, (__u32)blank, (struct task_struct *)kernel_word(context))
		    : !begin_running_tasks_hit(&hit, (__u32)blank))
		return;
#pragma unroll
	for (int i = 0; i < PK_KERNEL_ARGUMENTS; i++)
		if (blank >> PK_TRACEPOINT_WORDS_SHIFT >> i & 1)
			hit.scratch->registers[i] = ((const volatile __u64 *)context)[i];
	if (blank & PK_TRACEPOINT_HAS_RECORD)
		hit.scratch->registers[0] = (__u64)context;
	hit.scratch->registers[TRACED_FUNCTION] = 0;
	hit.scratch->depth = TRACEPOINT_DEPTH;
	run_stages(&hit, variant, context, true);
}

/*
 * The kernel runs no program on a trace event while the CPU's bpf_prog_active is raised: see trace_call_bpf(). Before
 * Linux 6.7 it does not count those hits. The raw tracepoint fires all the same, so this counts them from there. Its
 * blank is the address of that variable.
 */
static __always_inline void count_skipped_hit(void)
{
	const int *active = bpf_this_cpu_ptr((void *)filled_blank());

	if (*active && control.is_live)
		COUNT(missed);
}
