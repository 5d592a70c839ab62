#include "cli/check.h"

#include <errno.h>
#include <linux/capability.h>
#include <stdio.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "attach/attacher.h"
#include "base/error.h"
#include "base/text.h"
#include "engine/trial.h"
#include "loader/features.h"
#include "loader/obstacles.h"
#include "output/json_values.h"
#include "sys/kernel/tracefs.h"

static int feature_syscall_tracepoints(void)
{
	return feature_tracepoint("sys_enter");
}

static int feature_scheduler_tracepoint(void)
{
	return feature_tracepoint("sched_switch");
}

static int feature_trace_events(void)
{
	int events = tracefs_open_events();

	return events < 0 ? -errno : close(events);
}

static int feature_clock(void)
{
	return feature_counter("cpu-clock");
}

static int feature_cycles(void)
{
	return feature_counter("cycles");
}

#define LOADS(kind) (1U << PROGRAM_##kind)

/* Every feature that loads a program also needs the first one in this list. */
static const struct feature {
	const char *name, *gives, *needs;
	int (*try)(void);
	unsigned programs;
} features[] = {
	{ "BPF", "all tracing", "root, or CAP_BPF and CAP_PERFMON", feature_bpf,
	  LOADS(FORK) | LOADS(EXEC) | LOADS(EXIT) },
	{ "BTF", "all tracing", "CONFIG_DEBUG_INFO_BTF, or --btf FILE", feature_btf, 0 },
	{ "uprobes", "markers and user functions", "CONFIG_UPROBE_EVENTS", feature_uprobes, LOADS(UPROBE) },
	{ "uprobe_multi", "many of those at once, quickly", "Linux 6.6", feature_uprobe_multi, LOADS(UPROBE_MULTI) },
	{ "fentry", "kernel functions, most cheaply", "CONFIG_FUNCTION_TRACER, and no policy against it",
	  feature_fentry, LOADS(FENTRY) },
	{ "kprobes", "kernel functions", "CONFIG_KPROBE_EVENTS", feature_kprobes, LOADS(KPROBE) },
	{ "kprobe_multi", "thousands of those", "CONFIG_FPROBE", feature_kprobe_multi, LOADS(KPROBE_MULTI) },
	{ "syscall tracepoints", "system calls", "CONFIG_FTRACE_SYSCALLS", feature_syscall_tracepoints,
	  LOADS(SYS_ENTER) | LOADS(SYS_EXIT) },
	{ "tracefs", "tracepoints, with their fields",
	  "CONFIG_EVENT_TRACING, and root unless it is mounted for this user", feature_trace_events, 0 },
	{ "cpu-clock", "stateprof", "CONFIG_PERF_EVENTS", feature_clock, LOADS(SAMPLE) },
	{ "sched_switch", "stateprof --wall", "CONFIG_TRACEPOINTS", feature_scheduler_tracepoint, LOADS(SWITCH) },
	{ "hardware counters", "stateprof --event cycles", "a CPU or hypervisor that offers them", feature_cycles,
	  LOADS(SAMPLE) },
	{ "bpffs", "--pin", "mount -t bpf bpf /sys/fs/bpf", feature_bpffs, 0 },
};

struct verdict {
	const char *cause, *needs; /* NULL if the feature is there */
};

struct checker {
	struct arena arena;
	const char *btf_path;
	struct trials *trials;
	struct verdict on_bpf;
};

static struct verdict explain(struct checker *checker, struct verdict otherwise)
{
	struct obstacle obstacle;

	if (!obstacle_find(checker->btf_path, &obstacle))
		return otherwise;
	return (struct verdict){ arena_strdup(&checker->arena, obstacle.cause), obstacle.needs };
}

static struct verdict load_programs(struct checker *checker, const struct feature *feature)
{
	for (int kind = 0; kind < PROGRAM_KINDS; kind++) {
		if (!(feature->programs >> kind & 1) || trials_load(checker->trials, kind) == 0)
			continue;
		const char *cause =
			arena_strndup(&checker->arena, error_text(), (size_t)first_line_length(error_text()));

		return explain(checker,
			       (struct verdict){ cause, "a kernel that takes it; -v shows why this one does not" });
	}
	return (struct verdict){ 0 };
}

static struct verdict judge(struct checker *checker, const struct feature *feature)
{
	if (feature->programs && checker->on_bpf.cause)
		return (struct verdict){ "no BPF", checker->on_bpf.needs };
	int cause = -feature->try();

	if (feature->try == feature_btf && checker->btf_path)
		cause = access(checker->btf_path, R_OK) ? errno : 0;
	if (!cause)
		return load_programs(checker, feature);
	struct verdict verdict = { strerror(cause == KERNEL_ENOTSUPP ? EOPNOTSUPP : cause), feature->needs };

	if (feature == features)
		return explain(checker, verdict);
	if ((cause == EPERM || cause == EACCES) && !has_capability(CAP_SYS_ADMIN))
		verdict.needs = "root, or CAP_SYS_ADMIN";
	return verdict;
}

static void show_as_json(const struct feature *feature, struct verdict verdict)
{
	struct buffer cause = { 0 };

	json_put_string(&cause, verdict.cause ?: "");
	printf("{\"type\":\"feature\",\"name\":\"%s\",\"available\":%s,\"needs\":\"%s\",\"cause\":%.*s}\n",
	       feature->name, verdict.cause ? "false" : "true", verdict.needs ?: "", (int)cause.used, cause.data);
	buffer_free(&cause);
}

static void show_features(const char *btf_path, bool is_json)
{
	struct checker checker = { .btf_path = btf_path, .trials = trials_new(btf_path) };

	for (const struct feature *feature = features; feature < features + COUNT_OF(features); feature++) {
		struct verdict verdict = judge(&checker, feature);

		if (feature == features)
			checker.on_bpf = verdict;
		if (is_json)
			show_as_json(feature, verdict);
		else if (verdict.cause)
			printf("%-20s no   %s (%s); needs %s\n", feature->name, feature->gives, verdict.cause,
			       verdict.needs);
		else
			printf("%-20s yes  %s\n", feature->name, feature->gives);
	}
	trials_free(checker.trials);
	arena_free(&checker.arena);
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
	show_features(invocation->request.btf_path, is_json);
	if (is_json)
		puts("{\"type\":\"summary\",\"schema\":1,\"events\":0,\"lost\":0,\"unfinished\":0}");
	return fflush(stdout) && errno != EPIPE ? fail_system("cannot write the report: %s", strerror(errno)) : 0;
}
