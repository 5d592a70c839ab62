#include "sys/kernel/kernel_safety.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/match.h"

#define MAX_PATTERNS 20
/* ftrace's call site can follow an endbr64 or bti instruction, and on arm64 one more. */
#define MAX_SITE_OFFSET 8

static const struct {
	const char *reason;
	const char *patterns[MAX_PATTERNS];
} dangers[] = {
	{ "unsafe: BPF programs run through it",
	  { "__bpf_prog_enter*", "__bpf_prog_exit*", "__bpf_tramp_*", "bpf_trace_run*", "trace_call_bpf",
	    "bpf_prog_inc_misses_counter", "bpf_get_*", "bpf_probe_read*", "bpf_ktime_get*", "bpf_ringbuf_*",
	    "__bpf_ringbuf_*", "bpf_spin_*", "__bpf_spin_*", "*htab_map_lookup_elem", "lookup_nulls_elem_raw",
	    "copy_from_kernel_nofault*", "copy_from_user_nofault", "bpf_dispatcher_*" } },
	{ "unsafe: every probe calls it on its way in or out",
	  { "migrate_disable", "migrate_enable", "preempt_count_add", "preempt_count_sub", "preempt_schedule*notrace*",
	    "debug_smp_processor_id", "__this_cpu_preempt_check", "check_preemption_disabled", "trace_hardirqs_*",
	    "trace_preempt_*" } },
	{ "unsafe: probes depend on RCU",
	  { "__rcu_read_lock", "__rcu_read_unlock", "rcu_read_lock*", "rcu_read_unlock*", "rcu_is_watching",
	    "rcu_irq_*", "rcu_nmi_*", "rcu_eqs_*", "rcu_dynticks_*", "ct_irq_*", "ct_nmi_*", "ct_kernel_*", "ct_idle_*",
	    "ct_user_*" } },
	{ "unsafe: a probe that takes a lock here can deadlock",
	  { "*queued_spin_lock_slowpath", "*queued_spin_unlock*", "queued_read_lock_slowpath",
	    "queued_write_lock_slowpath", "pv_wait_*", "kvm_wait", "lock_acquire", "lock_release", "lockdep_*",
	    "*_raw_res_spin_*" } },
	{ "unsafe: it runs in a non-maskable interrupt, or on a broken stack",
	  { "exc_nmi", "default_do_nmi", "nmi_handle", "*_nmi_handler", "exc_double_fault", "exc_machine_check",
	    "do_machine_check", "exc_int3", "do_int3", "*_int3_handler", "exc_debug" } },
	{ "unsafe: it runs on an idle CPU, which RCU does not watch",
	  { "default_idle", "default_idle_call", "arch_cpu_idle", "cpu_idle_poll", "mwait_idle", "intel_idle",
	    "intel_idle_irq", "acpi_idle_do_entry", "*_safe_halt", "poll_idle", "cpuidle_enter_state", "rcu_idle_*" } },
	{ "unsafe: it is part of ftrace, kprobes or their return hooks",
	  { "ftrace_*", "__ftrace_*", "arch_ftrace_*", "*kprobe*", "*kretprobe*", "*rethook*", "fprobe_*", "__fprobe_*",
	    "function_graph_*", "fgraph_*", "prepare_ftrace_return", "return_to_handler", "*text_poke*" } },
	{ "unsafe: it returns on another task's stack",
	  { "__switch_to", "__switch_to_asm", "cpu_switch_to", "ret_from_fork*" } },
};

static bool matches_any(const char *const *patterns, size_t count, const char *name)
{
	for (size_t i = 0; i < count && patterns[i]; i++)
		if (glob_matches(patterns[i], name))
			return true;
	return false;
}

const char *kernel_function_danger(const char *name)
{
	for (size_t i = 0; i < COUNT_OF(dangers); i++)
		if (matches_any(dangers[i].patterns, MAX_PATTERNS, name))
			return dangers[i].reason;
	return NULL;
}

bool kernel_function_serves_bpf(const char *name)
{
	static const char *const patterns[] = {
		/* The locks of maps and rings */
		"_raw_spin_lock",
		"_raw_spin_unlock",
		"_raw_spin_trylock",
		"_raw_spin_lock_irqsave",
		"_raw_spin_unlock_irqrestore",
		/* Maps and rings */
		"*htab_*",
		"*bpf_lru_*",
		"prealloc_lru_pop",
		"*pcpu_freelist_*",
		"*array_map_*",
		"lookup_elem_raw",
		"bpf_map_*_elem",
		"bpf_obj_free_fields",
		"check_and_free_fields",
		"bpf_loop",
		"arch_irq_work_raise",
		/* Reading memory, which may fail */
		"strncpy_from_*_nofault",
		"nmi_uaccess_okay",
		"fixup_exception",
		"search_exception_tables",
		"kernelmode_fixup_or_oops",
		"ex_handler_uaccess",
		"pt_regs_offset",
		/* Walking the stack */
		"__bpf_get_stack",
		"*callchain*",
		"__unwind_start",
		"unwind_next_frame",
		"unwind_get_return_address",
		"*orc_find",
		"get_stack_info",
		"stack_access_ok",
		"*_text_address",
		"__module_address",
		"mod_find",
		"__is_insn_slot_addr",
		"bpf_ksym_find",
	};

	return matches_any(patterns, COUNT_OF(patterns), name);
}

bool kernel_function_never_returns(const char *name)
{
	static const char *const patterns[] = {
		"__*_sys_exit",
		"__*_sys_exit_group",
		"do_exit",
		"do_group_exit",
		"do_task_dead",
		"make_task_dead",
		"kthread_exit",
		"kthread_complete_and_exit",
		"__module_put_and_kthread_exit",
		"panic",
	};

	return matches_any(patterns, COUNT_OF(patterns), name);
}

static bool load_sites(struct ftrace_sites *sites, const char *folder, bool by_address)
{
	char line[PATH_MAX];

	snprintf(line, sizeof(line), "%s/available_filter_functions%s", folder, by_address ? "_addrs" : "");
	FILE *file = fopen(line, "re");

	if (!file)
		return false;
	sites->is_by_address = by_address;
	while (fgets(line, sizeof(line), file)) {
		uint64_t address = strtoull(line, NULL, 16);

		if (by_address)
			set_add(&sites->sites, &address, sizeof(address));
		else
			set_add(&sites->sites, line, strcspn(line, " \t\n"));
	}
	if (ferror(file))
		set_free(&sites->sites);
	fclose(file);
	return true;
}

bool ftrace_sites_lack(struct ftrace_sites *sites, const char *symbol, uint64_t address)
{
	/* Not debugfs's old path: looking there would mount tracefs, and leave it mounted. */
	static const char folder[] = "/sys/kernel/tracing";

	if (!sites->is_loaded && !(address && load_sites(sites, folder, true)))
		load_sites(sites, folder, false);
	sites->is_loaded = true;
	if (!set_count(&sites->sites))
		return false;
	if (!sites->is_by_address)
		return !set_has(&sites->sites, symbol, strlen(symbol));
	for (uint64_t site = address; site <= address + MAX_SITE_OFFSET; site += 4)
		if (set_has(&sites->sites, &site, sizeof(site)))
			return false;
	return true;
}

void ftrace_sites_free(struct ftrace_sites *sites)
{
	set_free(&sites->sites);
}
