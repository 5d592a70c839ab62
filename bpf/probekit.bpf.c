// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * The entry points. Each only puts its arguments in a frame and runs the pipeline.
 * They are templates: user/loader/programs.c gives each its type when it is first needed.
 */
#include "hold.h"
#include "kernel_depth.h"
#include "kprobe_misses.h"
#include "lifecycle.h"
#include "plain.h"

#define ENTRY SEC("template")
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

char LICENSE[] SEC("license") = "Dual BSD/GPL";

static __always_inline void take_user_registers(struct hit *hit, const __u64 *registers)
{
#pragma unroll
	for (int i = 0; i < REGISTER_WORDS; i++)
		hit->frame->registers[i] = ((const volatile __u64 *)registers)[i];
	hit->frame->depth = hit->frame->registers[REG_SP] += hit->site->sp_shift;
}

static __always_inline int run_plain_uprobe(__u64 *registers, const bool is_span)
{
	struct hit hit;

	if (!begin_hit(&hit, bpf_get_attach_cookie(registers)))
		return 0;
	take_user_registers(&hit, registers);
	if (is_span)
		finish_plain_span(hit.frame, hit.site);
	else
		finish_plain_event(hit.frame, hit.site);
	release_frame(hit.frame);
	return 0;
}

ENTRY int pk_uprobe_event(__u64 *registers)
{
	return run_plain_uprobe(registers, false);
}

ENTRY int pk_uprobe_span(__u64 *registers)
{
	return run_plain_uprobe(registers, true);
}

ENTRY int pk_uprobe(__u64 *registers)
{
	struct hit hit;

	if (!begin_hit(&hit, bpf_get_attach_cookie(registers)))
		return 0;
	take_user_registers(&hit, registers);
	if (settings.stacks != PK_STACKS_NONE && is_return_probe(hit.site))
		hit.frame->returned_from = function_that_returned(registers);
	finish_hit(&hit, registers, false);
	if (settings.has_holds && (hit.site->roles & PK_ROLE_HOLD))
		hold_thread(hit.ids, bpf_get_attach_cookie(registers), registers[REG_SP]);
	return 0;
}

static __always_inline void take_syscall_arguments(struct frame *frame, const __u64 *caller_registers)
{
	const int words[] = { SYSCALL_ARGUMENT_REGISTERS };

#pragma unroll
	for (__u32 i = 0; i < COUNT_OF(words); i++)
		if (i < settings.kernel_arguments)
			frame->registers[i] = kernel_word(caller_registers + words[i]);
}

static __always_inline void finish_kernel_function(struct hit *hit, void *context, bool can_unwind)
{
	if ((hit->site->flags & (PK_SITE_SYSCALL_WRAPPER | PK_SITE_RETURN)) == PK_SITE_SYSCALL_WRAPPER)
		take_syscall_arguments(hit->frame, (const __u64 *)hit->frame->registers[0]);
	if (settings.stacks != PK_STACKS_NONE)
		hit->frame->registers[TRACED_FUNCTION] = bpf_get_func_ip(context);
	finish_hit(hit, context, can_unwind);
}

/* At entry and return. */
static __always_inline int run_kprobe(__u64 *registers, const bool is_multi)
{
	const int words[] = { KERNEL_ARGUMENT_REGISTERS };
	struct hit hit;

	if (!begin_hit(&hit, bpf_get_attach_cookie(registers)))
		return 0;
	const __u64 *on_stack = (const __u64 *)(registers[REG_SP] + RETURN_ADDRESS_SIZE);
	bool is_return = hit.site->flags & PK_SITE_RETURN;

#pragma unroll
	for (__u32 i = 0; i < COUNT_OF(words); i++)
		hit.frame->registers[i] = ((volatile __u64 *)registers)[words[i]];
#pragma unroll
	for (__u32 i = COUNT_OF(words); i < PK_KERNEL_ARGUMENTS; i++)
		if (i < settings.kernel_arguments)
			hit.frame->registers[i] = kernel_word(on_stack + i - COUNT_OF(words));
	hit.frame->registers[PK_KERNEL_RESULT] = registers[REG_RESULT];
	if (is_multi)
		store_kprobe_multi_depth(&hit.frame->depth, registers, is_return);
	else
		hit.frame->depth = kprobe_depth(registers, is_return);
	finish_kernel_function(&hit, registers, !is_multi || !is_return || return_calibration.has_stacks);
	return 0;
}

ENTRY int pk_kprobe(__u64 *registers)
{
	return run_kprobe(registers, false);
}

ENTRY int pk_kprobe_multi(__u64 *registers)
{
	return run_kprobe(registers, true);
}

/* The cookie says whether this is the return. */
ENTRY int pk_calibrate(__u64 *registers)
{
	sight_calibration_call(registers, bpf_get_attach_cookie(registers));
	return 0;
}

/* These two are run by user space, with the descriptor of a link. */
ENTRY int pk_misses(const __u64 *arguments)
{
	return (int)kprobe_misses(object_behind(arguments[0]));
}

ENTRY int pk_multi_misses(const __u64 *arguments)
{
	return (int)kprobe_multi_misses(object_behind(arguments[0]));
}

/* A function's entry and return share one trampoline frame, whose address so serves as their depth. */
ENTRY int pk_fentry(void *context)
{
	struct hit hit;

	if (!begin_hit(&hit, bpf_get_attach_cookie(context)))
		return 0;
#pragma unroll
	for (__u32 i = 0; i < PK_KERNEL_ARGUMENTS; i++)
		if (i < settings.kernel_arguments)
			bpf_get_func_arg(context, i, &hit.frame->registers[i]);
	hit.frame->depth = (__u64)context;
	finish_kernel_function(&hit, context, true);
	return 0;
}

ENTRY int pk_fexit(void *context)
{
	struct hit hit;

	if (!begin_hit(&hit, bpf_get_attach_cookie(context)))
		return 0;
	bpf_get_func_ret(context, &hit.frame->registers[PK_KERNEL_RESULT]);
	hit.frame->depth = (__u64)context;
	finish_kernel_function(&hit, context, true);
	return 0;
}

/* System calls do not nest. */
#define SYSCALL_DEPTH 1

static __always_inline void run_syscall_sites(__u64 *arguments, __u64 number, const bool is_exit)
{
	const struct pk_syscall *syscall = number < PK_MAX_SYSCALLS ? element(&syscalls, number) : NULL;
	__u64 caller_registers = arguments[0], result = arguments[1];
	struct hit hit;

	for (__u32 i = 0; syscall && i < settings.sites_per_syscall; i++) {
		__u32 site = (is_exit ? syscall->exits : syscall->entries)[i % PK_MAX_SITES_PER_SYSCALL];

		/* A 32-bit call has another numbering, and does not pass through the functions that were named. */
		if (!site || in_32_bit_syscall())
			return;
		const struct pk_site *facts = is_exit && !result ? element(&sites, site - 1) : NULL;

		if ((facts && (facts->flags & PK_SITE_FORKS)) || !begin_hit(&hit, site - 1))
			continue;
		if (is_exit)
			hit.frame->registers[PK_KERNEL_RESULT] = result;
		else
			take_syscall_arguments(hit.frame, (const __u64 *)caller_registers);
		hit.frame->registers[TRACED_FUNCTION] = 0;
		hit.frame->depth = SYSCALL_DEPTH;
		finish_hit(&hit, arguments, true);
	}
}

ENTRY int pk_sys_enter(__u64 *arguments)
{
	run_syscall_sites(arguments, arguments[1], false);
	return 0;
}

ENTRY int pk_sys_exit(__u64 *arguments)
{
	__u32 number = kernel_word((const __u64 *)arguments[0] + REG_SYSCALL_NUMBER);

	/* The return from a signal handler wipes its own number, so that it is never restarted. */
	if (number == (__u32)-1 && (long)arguments[1] != -ENOSYS)
		number = SYSCALL_RT_SIGRETURN;
	run_syscall_sites(arguments, number, true);
	return 0;
}

static __always_inline bool is_idle(void)
{
	return (__u32)bpf_get_current_pid_tgid() == 0;
}

/* The context is the kernel's struct bpf_perf_event_data: the registers, then the period. */
ENTRY int pk_sample(__u64 *context)
{
	struct hit hit;

	if (is_idle() || !begin_hit(&hit, settings.sample_site))
		return 0;
	hit.frame->weight = context[REGISTER_WORDS];
	finish_hit(&hit, context, true);
	return 0;
}

/*
 * Interrupts are off, so a sample that falls due in here goes to the next thread. One time, taken first, ends that
 * thread's wait and begins this one's: with a later one, our own work would be missing from this thread's time.
 */
ENTRY int pk_switch(__u64 *arguments)
{
	__u64 now = bpf_ktime_get_ns();
	__u32 next = tid_of((struct task_struct *)arguments[2]);
	struct hit hit;

	if (next && control.is_live)
		pk_account_wait(next, now, false);
	if (is_idle() || task_has_flag(current_task(), PF_EXITING) || !begin_hit(&hit, settings.off_cpu_site))
		return 0;
	hit.frame->switch_ns = now;
	/* The innermost kernel frame of every wait is the scheduler's, which tells nothing. */
	finish_hit(&hit, arguments, settings.stacks != PK_STACKS_LEAF);
	return 0;
}

/* Run by user space, with a tid. */
ENTRY int pk_flush_wait(const __u64 *arguments)
{
	pk_account_wait(arguments[0], bpf_ktime_get_ns(), true);
	return 0;
}

/* Run by user space. */
ENTRY int pk_find_sleepers(const void *arguments __attribute__((unused)))
{
	struct frame *frame = claim_frame(settings.off_cpu_site, current_ids());

	if (frame) {
		find_sleepers(frame);
		release_frame(frame);
	}
	return 0;
}

/* Run by user space, with the tid of one of those and the time at which the trace began. */
ENTRY int pk_start_wait(const __u64 *arguments)
{
	__u32 tid = arguments[0];
	const struct pk_sleeper *sleeper = bpf_map_lookup_elem(&sleepers, &tid);
	struct frame *frame = sleeper ? claim_frame(settings.off_cpu_site, (struct ids){ sleeper->pid, tid }) : NULL;

	if (!frame)
		return 0;
	stand_in_for(frame, (struct task_struct *)sleeper->task);
	start_sleepers_wait(frame, sleeper, arguments[1]);
	frame->sleeper = 0;
	release_frame(frame);
	return 0;
}

ENTRY int pk_fork(const __u64 *arguments)
{
	follow_fork((struct task_struct *)arguments[1]);
	return 0;
}

ENTRY int pk_exec(const void *arguments __attribute__((unused)))
{
	follow_exec();
	return 0;
}

ENTRY int pk_exit(const void *arguments __attribute__((unused)))
{
	follow_exit();
	return 0;
}
