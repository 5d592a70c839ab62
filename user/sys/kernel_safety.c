#include "sys/kernel_safety.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/match.h"

#define MAX_PATTERNS 20
/* The site follows a landing pad for indirect branches, and on arm64 one more instruction. */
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

const char *kernel_function_danger(const char *name)
{
	for (size_t i = 0; i < COUNT_OF(dangers); i++)
		for (size_t j = 0; j < MAX_PATTERNS && dangers[i].patterns[j]; j++)
			if (glob_matches(dangers[i].patterns[j], name))
				return dangers[i].reason;
	return NULL;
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
			*map_slot(&sites->sites, &address, sizeof(address)) = sites;
		else
			*map_slot(&sites->sites, line, strcspn(line, " \t\n")) = sites;
	}
	if (ferror(file))
		map_free(&sites->sites);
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
	if (!sites->sites.count)
		return false;
	if (!sites->is_by_address)
		return !map_get(&sites->sites, symbol, strlen(symbol));
	for (uint64_t site = address; site <= address + MAX_SITE_OFFSET; site += 4)
		if (map_get(&sites->sites, &site, sizeof(site)))
			return false;
	return true;
}

void ftrace_sites_free(struct ftrace_sites *sites)
{
	map_free(&sites->sites);
}
