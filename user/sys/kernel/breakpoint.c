#include "sys/kernel/breakpoint.h"

#include <errno.h>
#include <linux/hw_breakpoint.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "sys/kernel/perf.h"

#define TIMED_STORES 32

int breakpoint_open(const struct breakpoint *breakpoint, pid_t tid)
{
	/* The kernel's own stores are not excluded: a read() into the variable changes it too. */
	struct perf_event_attr attributes = {
		.type = PERF_TYPE_BREAKPOINT,
		.bp_type = HW_BREAKPOINT_W,
		.bp_addr = breakpoint->address,
		.bp_len = breakpoint->size,
		.sample_period = 1,
		.disabled = true,
		.inherit = breakpoint->inheritance != INHERIT_NEVER,
		.inherit_thread = breakpoint->inheritance == INHERIT_THREADS,
		.remove_on_exec = true,
		.sig_data = breakpoint->sig_data,
		.config = breakpoint->config,
	};

	return perf_open_on_thread(&attributes, tid);
}

uint64_t breakpoint_count(int event)
{
	uint64_t count;

	return read(event, &count, sizeof(count)) == sizeof(count) ? count : 0;
}

int breakpoint_measure(uint64_t *store_ns)
{
	static volatile uint32_t word;
	int event = breakpoint_open(&(struct breakpoint){ .address = (uintptr_t)&word, .size = sizeof(word) }, 0);

	if (event == -EACCES || event == -EPERM)
		return fail_system_hint("run as root, or with CAP_BPF and CAP_PERFMON",
					"not permitted to set a watchpoint");
	if (event < 0)
		return fail_system_hint("sample the variable instead, with stateprof --watch",
					"this machine has no debug register to watch with: %s", strerror(-event));
	ioctl(event, PERF_EVENT_IOC_ENABLE, 0);
	*store_ns = UINT64_MAX;
	for (uint32_t i = 0; i < TIMED_STORES; i++) {
		uint64_t start = monotonic_ns();

		word = i;
		uint64_t taken = monotonic_ns() - start;

		*store_ns = MIN(*store_ns, taken);
	}
	uint64_t trapped = breakpoint_count(event);

	close(event);
	if (trapped == TIMED_STORES)
		return 0;
	return fail_system_hint("sample the variable instead, with stateprof --watch",
				"this machine's debug registers do not trap, as under some hypervisors");
}
