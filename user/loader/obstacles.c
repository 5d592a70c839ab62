/*
 * These only explain a refusal, and never forbid a trace: vendors backport BPF to kernels with old version numbers, and
 * the simplest counts need no helper that lockdown takes away.
 */
#include "loader/obstacles.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <linux/capability.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/error.h"
#include "base/text.h"
#include "loader/features.h"
#include "loader/programs.h"

#define NEEDED_PRIVILEGE "root, or CAP_BPF and CAP_PERFMON"

static bool found(struct obstacle *obstacle, const char *cause, const char *needs, const char *next_step)
{
	*obstacle = (struct obstacle){ .needs = needs, .next_step = next_step };
	snprintf(obstacle->cause, sizeof(obstacle->cause), "%s", cause);
	return true;
}

bool has_capability(int capability)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = { 0 };

	return syscall(SYS_capget, &header, sets) == 0 &&
	       (sets[CAP_TO_INDEX(capability)].effective & CAP_TO_MASK(capability));
}

/* CAP_SYS_ADMIN stands in for both. NULL if none is missing. */
static const char *missing_capabilities(void)
{
	if (has_capability(CAP_SYS_ADMIN))
		return NULL;
	if (has_capability(CAP_BPF))
		return has_capability(CAP_PERFMON) ? NULL : "CAP_PERFMON is";
	return has_capability(CAP_PERFMON) ? "CAP_BPF is" : "CAP_BPF and CAP_PERFMON are";
}

static bool obstacle_in_permissions(struct obstacle *obstacle)
{
	int cause = -feature_bpf();
	const char *missing = missing_capabilities();

	if (cause == ENOSYS)
		return found(obstacle, "this kernel has no BPF", "CONFIG_BPF_SYSCALL",
			     "use a kernel built with CONFIG_BPF_SYSCALL");
	if (cause != EPERM && cause != EACCES)
		return false;
	if (!missing)
		return found(obstacle, "not permitted to load BPF programs, even with the capabilities",
			     NEEDED_PRIVILEGE ", outside a user namespace, and no policy against bpf()",
			     "CAP_BPF and CAP_PERFMON count only outside a user namespace; else a seccomp rule or a "
			     "security module forbids bpf()");
	found(obstacle, "", NEEDED_PRIVILEGE,
	      geteuid() ? "run it with sudo, or with CAP_BPF and CAP_PERFMON"
			: "in a container, it needs CAP_BPF and CAP_PERFMON, and no seccomp rule against bpf()");
	snprintf(obstacle->cause, sizeof(obstacle->cause), "not permitted to load BPF programs%s: %s missing",
		 geteuid() ? "" : ", even as root", missing);
	return true;
}

int obstacle_check_permission(void)
{
	struct obstacle obstacle;

	return obstacle_in_permissions(&obstacle) ? fail_system_hint(obstacle.next_step, "%s", obstacle.cause) : 0;
}

static bool is_invalid(int program)
{
	if (program >= 0)
		close(program);
	return program == -EINVAL;
}

/* The newest things that the programs use are bpf_loop(), from Linux 5.17, and uprobes that may sleep, from 6.0. */
static bool kernel_is_too_old(const struct utsname *system)
{
	return strverscmp(system->release, "6.1") < 0 &&
	       (libbpf_probe_bpf_helper(BPF_PROG_TYPE_RAW_TRACEPOINT, BPF_FUNC_loop, NULL) == 0 ||
		is_invalid(program_load_empty(PROGRAM_UPROBE, 0)));
}

/*
 * At LOCKDOWN_BPF_READ_KERNEL, the verifier acts as if bpf_probe_read_kernel() did not exist. Calling it is surer than
 * reading /sys/kernel/security/lockdown, which containers do not mount, and which misses SELinux's own rule.
 */
static bool kernel_is_locked_down(void)
{
	static const struct bpf_insn code[] = {
		{ .code = BPF_ALU64 | BPF_MOV | BPF_X, .dst_reg = BPF_REG_1, .src_reg = BPF_REG_10 },
		{ .code = BPF_ALU64 | BPF_ADD, .dst_reg = BPF_REG_1, .imm = -8 },
		{ .code = BPF_ALU64 | BPF_MOV | BPF_K, .dst_reg = BPF_REG_2, .imm = 8 },
		{ .code = BPF_ALU64 | BPF_MOV | BPF_K, .dst_reg = BPF_REG_3 },
		{ .code = BPF_JMP | BPF_CALL, .imm = BPF_FUNC_probe_read_kernel },
		{ .code = BPF_ALU64 | BPF_MOV | BPF_K, .dst_reg = BPF_REG_0 },
		{ .code = BPF_JMP | BPF_EXIT },
	};

	return is_invalid(bpf_prog_load(BPF_PROG_TYPE_RAW_TRACEPOINT, "pk_try", "GPL", code, COUNT_OF(code), NULL));
}

bool obstacle_find(const char *btf_path, struct obstacle *obstacle)
{
	struct utsname system;

	if (obstacle_in_permissions(obstacle))
		return true;
	if (uname(&system) == 0 && kernel_is_too_old(&system)) {
		found(obstacle, "", "Linux 6.1 or later", "use Linux 6.1 or later");
		snprintf(obstacle->cause, sizeof(obstacle->cause), "this kernel, Linux %s, is too old", system.release);
		return true;
	}
	if (feature_bpf() == -EINVAL)
		return found(obstacle, "this kernel cannot trace with BPF", "CONFIG_BPF_EVENTS",
			     "use a kernel built with CONFIG_BPF_EVENTS");
	if (kernel_is_locked_down())
		return found(obstacle, "kernel lockdown (confidentiality) forbids BPF to read the kernel's memory",
			     "a boot with lockdown=integrity or none",
			     "see /sys/kernel/security/lockdown; it can be lowered only by a reboot, with "
			     "lockdown=integrity");
	if (!btf_path && feature_btf())
		return found(obstacle, "this kernel has no BTF", "CONFIG_DEBUG_INFO_BTF, or --btf FILE",
			     "use a kernel built with CONFIG_DEBUG_INFO_BTF, or give its BTF with --btf FILE");
	return false;
}

int obstacle_explain_refusal(const char *btf_path)
{
	struct obstacle obstacle;

	if (error_status() != STATUS_REFUSED || !obstacle_find(btf_path, &obstacle) ||
	    text_starts_with(error_text(), obstacle.cause))
		return -1;
	error_set(STATUS_REFUSED, "%s (%.*s)", obstacle.cause, first_line_length(error_text()), error_text());
	return fail_hint("%s", obstacle.next_step);
}
