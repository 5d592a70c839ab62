#include "cli/check.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/error.h"
#include "base/text.h"
#include "engine/features.h"

static int feature_syscall_tracepoints(void)
{
	return feature_tracepoint("sys_enter");
}

static int feature_scheduler_tracepoint(void)
{
	return feature_tracepoint("sched_switch");
}

static int feature_clock(void)
{
	return feature_counter("cpu-clock");
}

static int feature_cycles(void)
{
	return feature_counter("cycles");
}

static const struct feature {
	const char *name, *gives, *needs;
	int (*try)(void);
} features[] = {
	{ "BPF", "all tracing", "root, or CAP_BPF and CAP_PERFMON", feature_bpf },
	{ "BTF", "all tracing", "CONFIG_DEBUG_INFO_BTF, or --btf FILE", feature_btf },
	{ "uprobes", "markers and user functions", "CONFIG_UPROBE_EVENTS", feature_uprobes },
	{ "uprobe_multi", "many of those at once, quickly", "Linux 6.6", feature_uprobe_multi },
	{ "fentry", "kernel functions, most cheaply", "CONFIG_FUNCTION_TRACER, and no policy against it",
	  feature_fentry },
	{ "kprobes", "kernel functions", "CONFIG_KPROBE_EVENTS", feature_kprobes },
	{ "kprobe_multi", "thousands of those", "CONFIG_FPROBE", feature_kprobe_multi },
	{ "syscall tracepoints", "system calls", "CONFIG_FTRACE_SYSCALLS", feature_syscall_tracepoints },
	{ "cpu-clock", "stateprof", "CONFIG_PERF_EVENTS", feature_clock },
	{ "sched_switch", "stateprof --wall", "CONFIG_TRACEPOINTS", feature_scheduler_tracepoint },
	{ "hardware counters", "stateprof --event cycles", "a CPU or hypervisor that offers them", feature_cycles },
	{ "bpffs", "--pin", "mount -t bpf bpf /sys/fs/bpf", feature_bpffs },
};

static const char *what_would_help(const struct feature *feature, int cause)
{
	bool is_denied = cause == EPERM || cause == EACCES;

	if (is_denied && feature_bpf())
		return features[0].needs;
	return is_denied && geteuid() ? "root" : feature->needs;
}

int check_machine(const struct invocation *invocation)
{
	bool is_json = invocation->format && text_equals(invocation->format, "json");
	struct utsname system;

	if (invocation->output_path || (invocation->format && !is_json && !text_equals(invocation->format, "text")))
		return fail_input_hint("use text or json, and redirect it", "--check writes only to standard output");
	uname(&system);
	if (!is_json)
		printf("Linux %s on %s, as user %u\n", system.release, system.machine, geteuid());
	for (const struct feature *feature = features; feature < features + COUNT_OF(features); feature++) {
		int cause = -feature->try();
		const char *needs = cause ? what_would_help(feature, cause) : "";

		if (is_json)
			printf("{\"type\":\"feature\",\"name\":\"%s\",\"available\":%s,\"needs\":\"%s\"}\n",
			       feature->name, cause ? "false" : "true", needs);
		else if (cause)
			printf("%-20s no   %s (%s); needs %s\n", feature->name, feature->gives, strerror(cause), needs);
		else
			printf("%-20s yes  %s\n", feature->name, feature->gives);
	}
	if (is_json)
		puts("{\"type\":\"summary\",\"schema\":1,\"events\":0,\"lost\":0,\"unfinished\":0}");
	return fflush(stdout) && errno != EPIPE ? fail_system("cannot write the report: %s", strerror(errno)) : 0;
}
