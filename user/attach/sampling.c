/* Samples on the CPU, and time off it. */
#include <bpf/bpf.h>
#include <errno.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/log.h"
#include "engine/parts.h"

int sampling_attach(struct engine *engine)
{
	const struct request *request = engine->request;
	int program = programs_get(&engine->programs, PROGRAM_SAMPLE), cause = 0;
	descriptor_list samplers = { 0 };

	if (program < 0 ||
	    perf_open_samplers(request->sampled, request->frequency, request->period, &engine->arena, &samplers))
		return -1;
	vec_each(sampler, &samplers) {
		int link = bpf_link_create(program, *sampler, BPF_PERF_EVENT, NULL);

		if (link >= 0)
			vec_push(&engine->arena, &engine->links, link);
		if (link < 0 || ioctl(*sampler, PERF_EVENT_IOC_ENABLE, 0))
			cause = errno;
		close(*sampler);
	}
	if (cause)
		return fail_to_attach(request->sampled->name, cause);
	engine->backends |= USES_PERF_EVENTS;
	if (!request->wall)
		return 0;
	if (programs_get(&engine->programs, PROGRAM_FLUSH_WAIT) < 0 ||
	    programs_get(&engine->programs, PROGRAM_FIND_SLEEPERS) < 0 ||
	    programs_get(&engine->programs, PROGRAM_START_WAIT) < 0)
		return -1;
	return attach_tracepoint(engine, PROGRAM_SWITCH, "sched_switch");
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

void sampling_flush_waits(int spans, int flush_program)
{
	struct waiters waiters = { 0 };

	(void)result_map_visit(spans, note_waiter, &waiters);
	vec_each(tid, &waiters.tids) {
		LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = tid, .ctx_size_in = sizeof(*tid));

		if (bpf_prog_test_run_opts(flush_program, &run))
			log_warning("the time of unfinished waits is missing: %s", strerror(errno));
	}
	arena_free(&waiters.arena);
}

void engine_flush_waits(struct engine *engine)
{
	if (engine->request->wall)
		sampling_flush_waits(engine->maps.spans, engine->programs.shared[PROGRAM_FLUSH_WAIT]);
}
