#include "sys/kernel/perf.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/error.h"
#include "base/match.h"
#include "base/text.h"

/* The format of the kprobe and uprobe PMUs' `config`, which is part of the kernel's ABI. */
#define PROBE_IS_RETURN 1ULL
#define PROBE_SEMAPHORE_SHIFT 32

#define PMU_TYPE(name) "/sys/bus/event_source/devices/" name "/type"

#define CLOCK(name, event)                                                                                             \
	{                                                                                                              \
		name, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##event, true, true                                            \
	}
#define SOFTWARE(name, event)                                                                                          \
	{                                                                                                              \
		name, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##event, false, true                                           \
	}
#define HARDWARE(name, event)                                                                                          \
	{                                                                                                              \
		name, PERF_TYPE_HARDWARE, PERF_COUNT_HW_##event, false, false                                          \
	}
#define CACHE_READS(name, cache, result)                                                                               \
	{                                                                                                              \
		name, PERF_TYPE_HW_CACHE, PERF_COUNT_HW_CACHE_##cache | PERF_COUNT_HW_CACHE_RESULT_##result << 16,     \
			false, false                                                                                   \
	}

static const struct perf_counter counters[] = {
	CLOCK("cpu-clock", CPU_CLOCK),
	CLOCK("task-clock", TASK_CLOCK),
	SOFTWARE("page-faults", PAGE_FAULTS),
	SOFTWARE("faults", PAGE_FAULTS),
	SOFTWARE("minor-faults", PAGE_FAULTS_MIN),
	SOFTWARE("major-faults", PAGE_FAULTS_MAJ),
	SOFTWARE("context-switches", CONTEXT_SWITCHES),
	SOFTWARE("cs", CONTEXT_SWITCHES),
	SOFTWARE("cpu-migrations", CPU_MIGRATIONS),
	SOFTWARE("migrations", CPU_MIGRATIONS),
	SOFTWARE("alignment-faults", ALIGNMENT_FAULTS),
	SOFTWARE("emulation-faults", EMULATION_FAULTS),
	HARDWARE("cycles", CPU_CYCLES),
	HARDWARE("cpu-cycles", CPU_CYCLES),
	HARDWARE("instructions", INSTRUCTIONS),
	HARDWARE("cache-references", CACHE_REFERENCES),
	HARDWARE("cache-misses", CACHE_MISSES),
	HARDWARE("branches", BRANCH_INSTRUCTIONS),
	HARDWARE("branch-instructions", BRANCH_INSTRUCTIONS),
	HARDWARE("branch-misses", BRANCH_MISSES),
	HARDWARE("bus-cycles", BUS_CYCLES),
	HARDWARE("ref-cycles", REF_CPU_CYCLES),
	HARDWARE("stalled-cycles-frontend", STALLED_CYCLES_FRONTEND),
	HARDWARE("stalled-cycles-backend", STALLED_CYCLES_BACKEND),
	CACHE_READS("L1-dcache-loads", L1D, ACCESS),
	CACHE_READS("L1-dcache-load-misses", L1D, MISS),
	CACHE_READS("L1-icache-load-misses", L1I, MISS),
	CACHE_READS("LLC-loads", LL, ACCESS),
	CACHE_READS("LLC-load-misses", LL, MISS),
	CACHE_READS("dTLB-loads", DTLB, ACCESS),
	CACHE_READS("dTLB-load-misses", DTLB, MISS),
	CACHE_READS("iTLB-load-misses", ITLB, MISS),
};

const struct perf_counter *perf_counter_named(const char *name)
{
	struct near_matches near = { .wanted = name };
	struct arena arena = { 0 };

	for (size_t i = 0; i < COUNT_OF(counters); i++) {
		if (text_equals(counters[i].name, name))
			return &counters[i];
		near_matches_offer(&near, counters[i].name);
	}
	error_set(STATUS_BAD_INPUT, "no event %s", name);
	error_hint("%sEvents include cpu-clock, page-faults, context-switches, cycles, instructions and cache-misses",
		   near_matches_question(&near, &arena));
	arena_free(&arena);
	return NULL;
}

/* The last number in a one-line file such as "250" or "0-3,8-11"; or -1. */
static long read_last_number(const char *path)
{
	FILE *file = fopen(path, "re");
	char line[1024];
	long number = -1;

	if (!file)
		return -1;
	if (fgets(line, sizeof(line), file))
		for (char *rest = line; rest;)
			number = strtol(strsep(&rest, ",-"), NULL, 10);
	fclose(file);
	return number;
}

int perf_cpu_limit(void)
{
	long last = read_last_number("/sys/devices/system/cpu/possible");

	return (int)(last < 0 ? sysconf(_SC_NPROCESSORS_CONF) : last + 1);
}

static int open_event(struct perf_event_attr *attributes, pid_t pid, int cpu)
{
	attributes->size = sizeof(*attributes);
	int fd = (int)syscall(SYS_perf_event_open, attributes, pid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
	return fd < 0 ? -errno : fd;
}

int perf_open_on_cpu(struct perf_event_attr *attributes, int cpu)
{
	return open_event(attributes, -1, cpu);
}

int perf_open_on_thread(struct perf_event_attr *attributes, pid_t tid)
{
	return open_event(attributes, tid, -1);
}

static int fail_to_sample(const struct perf_counter *counter, uint64_t frequency, int cause)
{
	long most = read_last_number("/proc/sys/kernel/perf_event_max_sample_rate");

	if (cause == EACCES || cause == EPERM)
		return fail_system_hint("run as root, or with CAP_BPF and CAP_PERFMON", "not permitted to sample %s",
					counter->name);
	if (cause == EINVAL && most > 0 && frequency > (uint64_t)most)
		return fail_system_hint("lower -F, or raise the sysctl kernel.perf_event_max_sample_rate",
					"cannot sample at %" PRIu64 " Hz: the kernel allows %ld", frequency, most);
	if (cause == ENOENT || cause == EOPNOTSUPP || cause == ENODEV || (cause == EINVAL && !counter->is_software))
		return fail_system_hint("virtual machines often have no hardware counters; cpu-clock, page-faults and "
					"context-switches need none",
					"this machine has no %s counter to sample", counter->name);
	if (cause == EMFILE)
		return fail_system_hint("raise the limit with ulimit -n",
					"too few file descriptors to sample each CPU");
	return fail_system("cannot sample %s: %s", counter->name, strerror(cause));
}

int perf_open_samplers(const struct perf_counter *counter, uint64_t frequency, uint64_t period, struct arena *arena,
		       descriptor_list *samplers)
{
	struct perf_event_attr attributes = {
		.type = counter->type,
		/* Opened for a CPU, task-clock would time the same thing as cpu-clock, less well. */
		.config = counter->is_clock ? PERF_COUNT_SW_CPU_CLOCK : counter->config,
		.sample_period = period ? period : frequency,
		.freq = !period,
		.disabled = true,
	};
	int cause = ENODEV;

	for (int cpu = 0, limit = perf_cpu_limit(); cpu < limit && cause == ENODEV; cpu++) {
		int fd = perf_open_on_cpu(&attributes, cpu);
		if (fd >= 0)
			vec_push(arena, samplers, fd);
		else
			cause = -fd;
	}
	if (cause == ENODEV && samplers->count)
		return 0;
	vec_each(fd, samplers)
		close(*fd);
	samplers->count = 0;
	return fail_to_sample(counter, period ? 0 : frequency, cause);
}

static int open_probe(const char *type_path, const char *name, uint64_t offset, uint64_t config, pid_t pid)
{
	long type = read_last_number(type_path);
	struct perf_event_attr attributes = {
		.type = (uint32_t)type,
		.config = config,
		.config1 = (uintptr_t)name,
		.config2 = offset,
	};

	if (type < 0)
		return -EOPNOTSUPP;
	/* An event needs a process or a CPU, but a BPF program on a probe runs on every CPU regardless. */
	return open_event(&attributes, pid, pid < 0 ? 0 : -1);
}

int perf_open_uprobe(const char *path, uint64_t offset, uint64_t semaphore_offset, bool is_return, pid_t pid)
{
	if (semaphore_offset > UINT32_MAX)
		return -ERANGE;
	return open_probe(PMU_TYPE("uprobe"), path, offset,
			  semaphore_offset << PROBE_SEMAPHORE_SHIFT | (is_return ? PROBE_IS_RETURN : 0), pid);
}

int perf_open_kprobe(const char *symbol, uint64_t offset, bool is_return)
{
	return open_probe(PMU_TYPE("kprobe"), symbol, offset, is_return ? PROBE_IS_RETURN : 0, -1);
}
