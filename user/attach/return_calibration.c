#include "attach/return_calibration.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/log.h"
#include "calibration.h"
#include "sys/kernel/syscalls.h"

/* It changes nothing, few programs call it often, and a system call's wrapper is never inlined. */
#define MEASURED_FUNCTION SYSCALL_WRAPPER_PREFIX "getsid"
#define MEASURED_CALLS 8
/* Registers that are farther than this from the entry's stack pointer were not saved on the same stack. */
#define MAX_DEPTH_OFFSET 4096
/* Every system call has at least the kernel's entry code and its dispatcher above it. */
#define CALLER_FRAMES 2

static int link_measured_function(int program, bool is_return)
{
	const char *symbol = MEASURED_FUNCTION;
	__u64 cookie = is_return;
	LIBBPF_OPTS(bpf_link_create_opts, options,
		    .kprobe_multi = { .flags = is_return ? BPF_F_KPROBE_MULTI_RETURN : 0,
				      .cnt = 1,
				      .syms = &symbol,
				      .cookies = &cookie });

	return bpf_link_create(program, 0, BPF_TRACE_KPROBE_MULTI, &options);
}

static bool have_same_callers(const struct pk_call_sighting *a, const struct pk_call_sighting *b)
{
	const int64_t size = CALLER_FRAMES * sizeof(*a->stack);

	return a->stack_size >= size && b->stack_size >= size &&
	       memcmp((const char *)a->stack + a->stack_size - size, (const char *)b->stack + b->stack_size - size,
		      size) == 0;
}

static int measure(struct pk_return_calibration *calibration)
{
	int64_t offset = 0;
	bool has_stacks = true;

	calibration->depth_offset = 0;
	calibration->tid = (uint32_t)gettid();
	for (int call = 0; call < MEASURED_CALLS; call++) {
		calibration->at_entry.depth = calibration->at_return.depth = 0;
		(void)getsid(0);
		int64_t seen = (int64_t)(calibration->at_entry.depth - calibration->at_return.depth);

		if (!calibration->at_entry.depth || seen < 0 || seen > MAX_DEPTH_OFFSET || (call && seen != offset))
			return EPROTO;
		offset = seen;
		has_stacks &= have_same_callers(&calibration->at_entry, &calibration->at_return);
	}
	calibration->depth_offset = (uint64_t)offset;
	calibration->has_stacks = has_stacks;
	log_verbose("kprobe_multi: a return's depth is %d bytes below its entry's, and its stack %s be unwound",
		    (int)offset, has_stacks ? "can" : "cannot");
	return 0;
}

int return_calibration_run(struct loader *loader, bool *has_stacks)
{
	struct pk_return_calibration *calibration = loader->return_calibration;
	int program = programs_get(&loader->programs, PROGRAM_CALIBRATE);

	if (program < 0)
		return ENOEXEC;
	int at_entry = link_measured_function(program, false);

	if (at_entry < 0)
		return -at_entry;
	int at_return = link_measured_function(program, true);
	int cause = at_return < 0 ? -at_return : measure(calibration);

	if (at_return >= 0)
		close(at_return);
	close(at_entry);
	*has_stacks = calibration->has_stacks;
	return cause;
}
