/* Samples on the CPU, and time off it. */
#include <bpf/bpf.h>
#include <errno.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/error.h"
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

void engine_flush_waits(struct engine *engine)
{
	struct waiters waiters = { 0 };

	if (!engine->request->wall)
		return;
	(void)result_map_visit(engine->maps.spans, note_waiter, &waiters);
	vec_each(tid, &waiters.tids)
		if (programs_run(&engine->programs, PROGRAM_FLUSH_WAIT, tid, 1))
			log_warning("%s; the time of unfinished waits is missing", error_text());
	arena_free(&waiters.arena);
}
