#include "attach/attacher.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/log.h"

void attacher_begin(struct attacher *attacher, const volatile sig_atomic_t *stopping)
{
	attacher->stopping = stopping;
	attacher->next_report_ns = monotonic_ns() + NS_PER_SECOND;
}

bool attacher_is_stopping(const struct attacher *attacher)
{
	return *attacher->stopping;
}

bool attacher_goes_on(struct attacher *attacher, size_t done, size_t count)
{
	if (!attacher->loader->control->is_live && done && monotonic_ns() >= attacher->next_report_ns) {
		log_line("Attaching: %zu of %zu (Ctrl-C stops)", done, count);
		attacher->next_report_ns = monotonic_ns() + 2 * NS_PER_SECOND;
	}
	return !attacher_is_stopping(attacher);
}

const char *attacher_describe_backends(const struct attacher *attacher, struct arena *arena)
{
	static const char *const names[] = {
		"uprobes",     "fentry",      "kprobe_multi", "kprobes", "syscall tracepoints",
		"perf events", "tracepoints", "watchpoints"
	};
	const char *text = NULL;

	for (size_t i = 0; i < COUNT_OF(names); i++)
		if (attacher->backends >> i & 1)
			text = text ? arena_printf(arena, "%s and %s", text, names[i]) : names[i];
	if (attacher->backends & USES_WATCHPOINTS)
		return arena_printf(arena, "%s, at about %.0f us a store", text,
				    (double)attacher->store_ns / 1000 + 0.5);
	return text ?: names[0];
}

int fail_to_attach(const char *what, int cause)
{
	error_set(STATUS_REFUSED, "cannot attach to %s: %s", what, strerror(cause));
	if (cause == EMFILE)
		return fail_hint("raise the limit with ulimit -n, or trace fewer probes");
	if (cause == EPERM || cause == EACCES)
		return fail_hint("run it with sudo; --check shows what this kernel and user can do");
	return fail_hint("--check shows what this kernel and user can do");
}

int attach_tracepoint(struct attacher *attacher, enum program_kind kind, const char *name)
{
	int program = programs_get(&attacher->loader->programs, kind);

	if (program < 0)
		return -1;
	int link = bpf_raw_tracepoint_open(name, program);

	if (link < 0) {
		char what[128];

		snprintf(what, sizeof(what), "the tracepoint %s", name);
		return fail_to_attach(what, -link);
	}
	link_set_add(&attacher->links, (struct link){ .descriptor = link });
	return 0;
}

int attach_to_perf_event(int program, int event, uint64_t cookie)
{
	LIBBPF_OPTS(bpf_link_create_opts, options, .perf_event.bpf_cookie = cookie);

	if (event < 0)
		return event;
	int link = bpf_link_create(program, event, BPF_PERF_EVENT, &options);

	close(event);
	return link;
}
