#include "loader/features.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <linux/magic.h>
#include <sched.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "arch/native.h"
#include "loader/programs.h"
#include "loader/uprobe_multi.h"
#include "sys/kernel/perf.h"

/* Only BPF's own tests call it, so a probe there costs nothing. */
#define IDLE_FUNCTION "bpf_fentry_test1"

static int close_if_open(int descriptor)
{
	if (descriptor < 0)
		return descriptor;
	close(descriptor);
	return 0;
}

int feature_bpf(void)
{
	return close_if_open(program_load_empty(PROGRAM_FORK, 0));
}

int feature_btf(void)
{
	return access("/sys/kernel/btf/vmlinux", R_OK) ? -errno : 0;
}

/* We ask for a uprobe on "/". The kernel objects to that path only if it has uprobes, and lets us use them. */
int feature_uprobes(void)
{
	int result = close_if_open(perf_open_uprobe("/", 0, 0, false, getpid()));

	return result == -EINVAL ? 0 : result;
}

static int link_to_folder(pid_t pid)
{
	const uint64_t offset = 0;
	int program = program_load_empty(PROGRAM_UPROBE_MULTI, 0);

	if (program < 0)
		return program;
	int result = close_if_open(uprobe_multi_link(
		program, &(struct uprobe_batch){ .path = "/", .offsets = &offset, .count = 1, .pid = pid }));

	close(program);
	return result;
}

int feature_uprobe_multi(void)
{
	static int known = 1;

	if (known > 0) {
		int result = link_to_folder(0);

		known = result == -EBADF ? 0 : result == -EINVAL ? -EOPNOTSUPP : result;
	}
	return known;
}

/* The fix to the pid filter of uprobe_multi also began to refuse a negative pid, which is what we can test. */
bool feature_uprobe_multi_covers_threads(void)
{
	static int known = -1;

	if (known < 0)
		known = feature_uprobe_multi() == 0 && link_to_folder(-1) == -EINVAL;
	return known;
}

int feature_idle_function(void)
{
	return feature_btf() ?: libbpf_find_vmlinux_btf_id(IDLE_FUNCTION, BPF_TRACE_FENTRY);
}

int feature_fentry(void)
{
	int function = feature_idle_function();
	int program = function < 0 ? function : program_load_empty(PROGRAM_FENTRY, (uint32_t)function);

	if (program < 0)
		return program;
	int result = close_if_open(bpf_link_create(program, 0, BPF_TRACE_FENTRY, NULL));

	close(program);
	return result;
}

int feature_kprobes(void)
{
	return close_if_open(perf_open_kprobe(IDLE_FUNCTION, 0, false));
}

int feature_kprobe_multi(void)
{
	const char *absent = "no such function";
	LIBBPF_OPTS(bpf_link_create_opts, options, .kprobe_multi = { .cnt = 1, .syms = &absent });
	int program = program_load_empty(PROGRAM_KPROBE_MULTI, 0);

	if (program < 0)
		return program;
	int result = close_if_open(bpf_link_create(program, 0, BPF_TRACE_KPROBE_MULTI, &options));

	close(program);
	return result == -ESRCH ? 0 : result;
}

int feature_tracepoint(const char *name)
{
	int program = program_load_empty(PROGRAM_SYS_ENTER, 0);

	if (program < 0)
		return program;
	int result = close_if_open(bpf_raw_tracepoint_open(name, program));

	close(program);
	return result;
}

int feature_counter(const char *name)
{
	const struct perf_counter *counter = perf_counter_named(name);
	struct perf_event_attr attributes = {
		.type = counter->type, .config = counter->config, .sample_freq = 1, .freq = true, .disabled = true
	};

	return close_if_open(perf_open_on_cpu(&attributes, sched_getcpu()));
}

int feature_bpffs(void)
{
	struct statfs mounted;

	return statfs("/sys/fs/bpf", &mounted) == 0 && mounted.f_type == BPF_FS_MAGIC ? 0 : -ENODEV;
}

/* Outside the kernel's own trampoline, its system call fails with ENXIO. The fix changed that, so that tools can tell.
 */
bool feature_uprobes_call_from_nop5(void)
{
	return UPROBE_SYSCALL && syscall(UPROBE_SYSCALL) < 0 && errno == ENXIO;
}
