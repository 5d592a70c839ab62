#include "attach/sampling.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "attach/sleepers.h"
#include "base/clock.h"
#include "base/log.h"

static int attach_samplers(struct attacher *attacher)
{
	const struct request *request = attacher->plan->request;
	int program = programs_get(&attacher->loader->programs, PROGRAM_SAMPLE), cause = 0;
	struct arena scratch = { 0 };
	descriptor_list samplers = { 0 };

	if (program < 0 ||
	    perf_open_samplers(request->sampled, request->frequency, request->period, &scratch, &samplers)) {
		arena_free(&scratch);
		return -1;
	}
	vec_each(sampler, &samplers) {
		int link = bpf_link_create(program, *sampler, BPF_PERF_EVENT, NULL);

		if (link >= 0)
			link_set_add(&attacher->links, (struct link){ .descriptor = link });
		if (link < 0 || ioctl(*sampler, PERF_EVENT_IOC_ENABLE, 0))
			cause = errno;
		close(*sampler);
	}
	arena_free(&scratch);
	if (cause)
		return fail_to_attach(request->sampled->name, cause);
	attacher->backends |= USES_PERF_EVENTS;
	return 0;
}

int sampling_attach(struct attacher *attacher)
{
	if (!attacher->plan->request->sampled)
		return 0;
	if (attach_samplers(attacher))
		return -1;
	if (!plan_times_waits(attacher->plan))
		return 0;
	if (programs_get(&attacher->loader->programs, PROGRAM_FLUSH_WAIT) < 0 ||
	    programs_get(&attacher->loader->programs, PROGRAM_FIND_SLEEPERS) < 0 ||
	    programs_get(&attacher->loader->programs, PROGRAM_START_WAIT) < 0)
		return -1;
	if (attacher->plan->settings.sched_slot != PK_NO_SLOT &&
	    attach_tracepoint(attacher, PROGRAM_WAKEUP, "sched_wakeup"))
		return -1;
	return attach_tracepoint(attacher, PROGRAM_SWITCH, "sched_switch");
}

int sampling_start(struct attacher *attacher, const struct cgroup *cgroup)
{
	return plan_times_waits(attacher->plan) ? sleepers_start_waits(attacher->loader, cgroup, monotonic_ns()) : 0;
}

struct waiters {
	struct arena arena;
	VEC(uint64_t) tids;
};

static void note_waiter(void *context, const void *key, const void *span __attribute__((unused)))
{
	struct waiters *waiters = context;
	const struct pk_span_key *wait = key;

	if (wait->pair == PK_OFF_CPU_PAIR)
		vec_push(&waiters->arena, &waiters->tids, wait->owner);
}

static void note_repeating_waiter(void *context, const void *tid, const void *memos __attribute__((unused)))
{
	struct waiters *waiters = context;

	vec_push(&waiters->arena, &waiters->tids, *(const uint32_t *)tid);
}

static void flush_threads_in(int map, void (*note)(void *, const void *, const void *), int flush_program)
{
	struct waiters waiters = { 0 };

	(void)result_map_visit(map, note, &waiters);
	vec_each(tid, &waiters.tids) {
		LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = tid, .ctx_size_in = sizeof(*tid));

		if (bpf_prog_test_run_opts(flush_program, &run))
			log_warning("the time of unfinished waits is missing: %s", strerror(errno));
	}
	arena_free(&waiters.arena);
}

void sampling_flush_waits(int spans, int flush_program)
{
	flush_threads_in(spans, note_waiter, flush_program);
}

void sampling_flush(const struct attacher *attacher)
{
	const struct loader *loader = attacher->loader;

	if (plan_times_waits(attacher->plan))
		sampling_flush_waits(loader->maps.spans, loader->programs.shared[PROGRAM_FLUSH_WAIT]);
	if (loader->settings.repeats_waits)
		flush_threads_in(loader->maps.wait_memos, note_repeating_waiter,
				 loader->programs.shared[PROGRAM_FLUSH_WAIT]);
}
