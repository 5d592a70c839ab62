// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * The entry points. Each puts its arguments in scratch space, and runs the driver.
 * They are templates: user/loader/programs.c gives each its type when it is first needed.
 */
#include "driver.h"
#include "hold.h"
#include "kernel_depth.h"
#include "kprobe_misses.h"
#include "lifecycle.h"
#include "looks.h"
#include "timed_waits.h"
#include "tracepoint.h"
#include "watchpoints/trap.h"

#define ENTRY SEC("template")
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

char LICENSE[] SEC("license") = "Dual BSD/GPL";

static __always_inline void take_user_registers(struct hit *hit, const __u64 *registers)
{
#pragma unroll
	for (int i = 0; i < REGISTER_WORDS; i++)
		hit->scratch->registers[i] = ((const volatile __u64 *)registers)[i];
	hit->scratch->registers[REG_SP] += hit->site->sp_shift;
	hit->scratch->depth = hit->scratch->registers[REG_SP];
}

static __always_inline int run_uprobe(__u64 *registers, const enum pk_variant variant)
{
	struct hit hit;

	if (!begin_hit(&hit, bpf_get_attach_cookie(registers)))
		return 0;
	take_user_registers(&hit, registers);
	if (uses(variant, PK_FEATURE_STACKS) && is_return_probe(hit.site))
		hit.scratch->returned_from = function_that_returned(registers);
	if (uses(variant, PK_FEATURE_STATE) && settings.state.needs_otel_keys && pk_awaits_otel_keys(hit.scratch))
		hold_thread(hit.ids, bpf_get_attach_cookie(registers), registers[REG_SP]);
	run_stages(&hit, variant, registers, false);
	if (uses(variant, PK_FEATURE_HOLDS) && (hit.site->roles & PK_ROLE_HOLD))
		hold_thread(hit.ids, bpf_get_attach_cookie(registers), registers[REG_SP]);
	return 0;
}

ENTRY int pk_uprobe(__u64 *registers)
{
	return run_uprobe(registers, PK_VARIANT_FULL);
}

ENTRY int pk_uprobe_event(__u64 *registers)
{
	return run_uprobe(registers, PK_VARIANT_EVENTS);
}

ENTRY int pk_uprobe_span(__u64 *registers)
{
	return run_uprobe(registers, PK_VARIANT_SPANS);
}

static __always_inline void take_syscall_arguments(struct scratch *scratch, const __u64 *caller_registers)
{
	const int words[] = { SYSCALL_ARGUMENT_REGISTERS };

#pragma unroll
	for (__u32 i = 0; i < COUNT_OF(words); i++)
		if (i < settings.kernel_arguments)
			scratch->registers[i] = kernel_word(caller_registers + words[i]);
}

static __always_inline void finish_kernel_function(struct hit *hit, void *context, bool can_unwind)
{
	if ((hit->site->flags & (PK_SITE_SYSCALL_WRAPPER | PK_SITE_RETURN)) == PK_SITE_SYSCALL_WRAPPER)
		take_syscall_arguments(hit->scratch, (const __u64 *)hit->scratch->registers[0]);
	if (settings.stacks != PK_STACKS_NONE)
		hit->scratch->registers[TRACED_FUNCTION] = bpf_get_func_ip(context);
	run_stages(hit, PK_VARIANT_FULL, context, can_unwind);
}

/* For both kprobes and kretprobes. */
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
		hit.scratch->registers[i] = ((volatile __u64 *)registers)[words[i]];
#pragma unroll
	for (__u32 i = COUNT_OF(words); i < PK_KERNEL_ARGUMENTS; i++)
		if (i < settings.kernel_arguments)
			hit.scratch->registers[i] = kernel_word(on_stack + i - COUNT_OF(words));
	hit.scratch->registers[PK_KERNEL_RESULT] = registers[REG_RESULT];
	if (is_multi)
		store_kprobe_multi_depth(&hit.scratch->depth, registers, is_return);
	else
		hit.scratch->depth = kprobe_depth(registers, is_return);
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

/* User space runs these two, with the descriptor of a link. */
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
			bpf_get_func_arg(context, i, &hit.scratch->registers[i]);
	hit.scratch->depth = (__u64)context;
	finish_kernel_function(&hit, context, true);
	return 0;
}

ENTRY int pk_fexit(void *context)
{
	struct hit hit;

	if (!begin_hit(&hit, bpf_get_attach_cookie(context)))
		return 0;
	bpf_get_func_ret(context, &hit.scratch->registers[PK_KERNEL_RESULT]);
	hit.scratch->depth = (__u64)context;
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
		__u32 entry = (is_exit ? syscall->exits : syscall->entries)[i % PK_MAX_SITES_PER_SYSCALL];
		__u32 site = PK_SYSCALL_SITE(entry);

		/* A 32-bit call has another numbering, and does not pass through the functions that were named. */
		if (entry == PK_SYSCALL_LIST_END || in_32_bit_syscall())
			return;
		/* A fork also returns 0 in the child, which never made the call. */
		const struct pk_site *facts = is_exit && !result ? element(&sites, site) : NULL;

		if ((facts && (facts->flags & PK_SITE_FORKS)) || !begin_hit(&hit, site))
			continue;
		if (is_exit)
			hit.scratch->registers[PK_KERNEL_RESULT] = result;
		else
			take_syscall_arguments(hit.scratch, (const __u64 *)caller_registers);
		hit.scratch->registers[TRACED_FUNCTION] = 0;
		hit.scratch->depth = SYSCALL_DEPTH;
		run_stages(&hit, PK_VARIANT_FULL, arguments, true);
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

	/* rt_sigreturn sets its saved system call number to -1, so that it is never restarted. */
	if (number == (__u32)-1 && (long)arguments[1] != -ENOSYS)
		number = SYSCALL_RT_SIGRETURN;
	run_syscall_sites(arguments, number, true);
	return 0;
}

/* For raw tracepoints and trace events. With 0, the kernel would drop the hit for every perf user of the event. */
ENTRY int pk_tracepoint(__u64 *context)
{
	run_tracepoint(context, PK_VARIANT_FULL);
	return 1;
}

ENTRY int pk_tracepoint_event(__u64 *context)
{
	run_tracepoint(context, PK_VARIANT_EVENTS);
	return 1;
}

ENTRY int pk_count_skip(const void *arguments __attribute__((unused)))
{
	count_skipped_hit();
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
	hit.scratch->weight = context[REGISTER_WORDS];
	note_sched(hit.scratch, PK_RUNNING);
	run_stages(&hit, PK_VARIANT_FULL, context, true);
	return 0;
}

ENTRY int pk_switch(__u64 *arguments)
{
	switch_threads(arguments);
	return 0;
}

/* At sched_wakeup, if the trace uses `sched`. */
ENTRY int pk_wakeup(__u64 *arguments)
{
	if (control.is_live)
		split_wait(tid_of((struct task_struct *)arguments[0]));
	return 0;
}

/* The context is the kernel's struct bpf_iter__task, whose task is NULL after the last. */
ENTRY int pk_look(struct task_struct **context)
{
	struct task_struct *task = context[1];

	return task ? look_at(task) : NEXT_TASK;
}

/* Run by user space, with a tid. */
ENTRY int pk_flush_wait(const __u64 *arguments)
{
	flush_wait(arguments[0], control.stopped_ns ?: bpf_ktime_get_ns());
	return 0;
}

/* Run by user space, with an enum pk_task_list. */
ENTRY int pk_find_sleepers(const __u64 *arguments)
{
	struct scratch *scratch = claim_scratch(settings.off_cpu_site, current_ids());

	if (scratch) {
		find_sleepers(scratch, arguments[0]);
		release_scratch(scratch);
	}
	return 0;
}

/* Run by user space, with the tid of a sleeper and the time at which the trace began. */
ENTRY int pk_start_wait(const __u64 *arguments)
{
	__u32 tid = arguments[0];
	const struct pk_sleeper *sleeper = bpf_map_lookup_elem(&sleepers, &tid);
	struct scratch *scratch =
		sleeper ? claim_scratch(settings.off_cpu_site, (struct ids){ sleeper->pid, tid }) : NULL;

	if (!scratch)
		return 0;
	act_for_sleeper(scratch, (struct task_struct *)sleeper->task);
	start_sleepers_wait(scratch, sleeper, arguments[1]);
	scratch->sleeper = 0;
	release_scratch(scratch);
	return 0;
}

ENTRY int pk_watchpoint(void *context)
{
	struct store store = { 0 };
	const volatile struct pk_cell *cell = take_trap(context, &store);
	struct hit hit;

	for (__u32 i = 0; cell && i < settings.sites_per_cell && i < cell->site_count; i++) {
		if (!begin_hit(&hit, cell->sites[i % PK_MAX_SITES_PER_CELL]))
			continue;
		take_store(hit.scratch, &store);
		run_stages(&hit, PK_VARIANT_FULL, context, true);
	}
	return 0;
}

/* Run by user space, with a thread's pid, tid and task. */
ENTRY int pk_check_cells(const __u64 *arguments)
{
	check_cells((struct ids){ arguments[0], arguments[1] }, (struct task_struct *)arguments[2]);
	return 0;
}

/* Run by user space. A key must be on the stack, so this copies its context. */
ENTRY int pk_sweep_span(const struct pk_sweep *context)
{
	struct pk_sweep sweep = *context;

	return sweep_span(&sweep);
}

/* Run by user space, with an address of its own. */
ENTRY int pk_identify_file(const __u64 *arguments)
{
	identify_own_mapping(arguments[0]);
	return 0;
}

ENTRY int pk_fork(const __u64 *arguments)
{
	follow_fork((struct task_struct *)arguments[1]);
	if (settings.cell_count)
		watch_birth((struct task_struct *)arguments[1]);
	return 0;
}

ENTRY int pk_exec(const void *arguments __attribute__((unused)))
{
	if (settings.cell_count)
		watch_ending(PK_CONTROL_WATCH_EXEC);
	follow_exec();
	return 0;
}

ENTRY int pk_exit(const void *arguments __attribute__((unused)))
{
	if (settings.cell_count)
		watch_ending(PK_CONTROL_WATCH_EXIT);
	follow_exit();
	return 0;
}
