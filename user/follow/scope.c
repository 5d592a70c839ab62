/* Puts the first processes in scope. From then on, BPF follows their forks, execs and exits by itself. */

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/error.h"
#include "engine/parts.h"

/* A fork storm keeps showing new children, but by then BPF has added them before we look. */
#define MAX_RESCANS 8

static bool uses_bitmap(const struct engine *engine)
{
	return engine->plan->settings.scope != PK_SCOPE_ALL || engine->request->has_timing_command;
}

static int attach_lifecycle(struct engine *engine)
{
	const struct pk_settings *settings = &engine->plan->settings;
	bool remembers = engine->control->wants_process_events || settings->has_spans || settings->has_images ||
			 settings->has_switch || settings->has_within || settings->has_marks || settings->has_phases;

	if ((remembers || uses_bitmap(engine)) && attach_tracepoint(engine, PROGRAM_FORK, "sched_process_fork"))
		return -1;
	if ((remembers || engine->launched) && attach_tracepoint(engine, PROGRAM_EXEC, "sched_process_exec"))
		return -1;
	return remembers || engine->request->detaches ? attach_tracepoint(engine, PROGRAM_EXIT, "sched_process_exit")
						      : 0;
}

/* Says whether it is new. */
static bool add_to_scope(struct engine *engine, pid_t id)
{
	uint64_t bit = 1ULL << id % 64;

	return id < PK_PID_LIMIT && id != getpid() &&
	       !(__atomic_fetch_or(&engine->scope->words[id / 64], bit, __ATOMIC_SEQ_CST) & bit);
}

/* Finds the children that were born after the plan was made, and before their parents were in scope. */
static bool add_new_descendants(struct engine *engine, pid_list *members)
{
	size_t count_before = members->count;
	struct arena scratch = { 0 };
	pid_list found = { 0 };

	vec_each(pid, &engine->request->pids)
		process_descendants(*pid, &scratch, &found);
	vec_each(pid, &found)
		if (add_to_scope(engine, *pid))
			vec_push(&engine->arena, members, *pid);
	arena_free(&scratch);
	return members->count > count_before;
}

int scope_attach(struct engine *engine, pid_list *members)
{
	const struct pk_settings *settings = &engine->plan->settings;

	engine->control->tracer_pid = (uint32_t)getpid();
	engine->control->launched_pid = (uint32_t)engine->launched;
	engine->control->wants_process_events = processes_need_notices(engine);
	if (attach_lifecycle(engine))
		return -1;
	vec_each(pid, &engine->targets->processes)
		vec_push(&engine->arena, members, *pid);
	if (!uses_bitmap(engine))
		return 0;
	void *bits = mmap(NULL, sizeof(*engine->scope), PROT_READ | PROT_WRITE, MAP_SHARED, engine->maps.scope, 0);

	if (bits == MAP_FAILED)
		return fail_system("cannot set the scope: %s", strerror(errno));
	engine->scope = bits;
	if (settings->scope == PK_SCOPE_ALL)
		return 0;
	vec_each(id, settings->scope == PK_SCOPE_THREADS ? &engine->request->tids : members)
		add_to_scope(engine, *id);
	for (int scan = 0; scan < MAX_RESCANS && settings->follows_children; scan++)
		if (!add_new_descendants(engine, members))
			break;
	return 0;
}

void engine_mark_process(struct engine *engine, pid_t pid)
{
	if (engine->scope && engine->plan->settings.scope == PK_SCOPE_ALL)
		add_to_scope(engine, pid);
}

bool engine_is_marked(const struct engine *engine, pid_t pid)
{
	return engine->scope && pid < PK_PID_LIMIT &&
	       __atomic_load_n(&engine->scope->words[pid / 64], __ATOMIC_RELAXED) >> pid % 64 & 1;
}

void scope_close(struct engine *engine)
{
	if (engine->scope)
		munmap(engine->scope, sizeof(*engine->scope));
}
