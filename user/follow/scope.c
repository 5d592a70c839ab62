#include "follow/scope.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/error.h"

/* A fork storm keeps showing new children, but by then BPF has added them before we look. */
#define MAX_RESCANS 8

static bool uses_bitmap(const struct plan *plan)
{
	return plan->settings.scope != PK_SCOPE_ALL || plan->request->has_timing_command;
}

static int attach_lifecycle(struct scope *scope, bool wants_events)
{
	struct attacher *attacher = scope->attacher;
	const struct plan *plan = attacher->plan;
	const struct pk_settings *settings = &plan->settings;
	bool keeps_task_state = wants_events || settings->has_spans || settings->has_images || settings->has_switch ||
				settings->has_within || settings->has_marks || settings->has_phases;

	if ((keeps_task_state || uses_bitmap(plan)) && attach_tracepoint(attacher, PROGRAM_FORK, "sched_process_fork"))
		return -1;
	if ((keeps_task_state || scope->launched) && attach_tracepoint(attacher, PROGRAM_EXEC, "sched_process_exec"))
		return -1;
	return keeps_task_state || plan->request->detaches
		       ? attach_tracepoint(attacher, PROGRAM_EXIT, "sched_process_exit")
		       : 0;
}

/* False if it was there already, or cannot be added. */
static bool add_to_scope(struct scope *scope, pid_t id)
{
	uint64_t bit = 1ULL << id % 64;

	return id < PK_PID_LIMIT && id != getpid() &&
	       !(__atomic_fetch_or(&scope->bits->words[id / 64], bit, __ATOMIC_SEQ_CST) & bit);
}

/* Finds the children that were born after the plan was made, and before their parents were in scope. */
static bool add_new_descendants(struct scope *scope)
{
	pid_list *members = &scope->members;
	size_t count_before = members->count;
	struct arena scratch = { 0 };
	pid_list found = { 0 };

	vec_each(pid, &scope->attacher->plan->request->pids)
		process_descendants(*pid, &scratch, &found);
	vec_each(pid, &found)
		if (add_to_scope(scope, *pid))
			vec_push(&scope->arena, members, *pid);
	arena_free(&scratch);
	return members->count > count_before;
}

int scope_attach(struct scope *scope, const pid_list *first, bool wants_events)
{
	const struct loader *loader = scope->attacher->loader;
	const struct plan *plan = loader->plan;
	const struct pk_settings *settings = &plan->settings;
	pid_list *members = &scope->members;

	loader->control->tracer_pid = (uint32_t)getpid();
	loader->control->launched_pid = (uint32_t)scope->launched;
	loader->control->wants_process_events = wants_events;
	if (attach_lifecycle(scope, wants_events))
		return -1;
	vec_each(pid, first)
		vec_push(&scope->arena, members, *pid);
	if (!uses_bitmap(plan))
		return 0;
	void *bits = mmap(NULL, sizeof(*scope->bits), PROT_READ | PROT_WRITE, MAP_SHARED, loader->maps.scope, 0);

	if (bits == MAP_FAILED)
		return fail_system("cannot set the scope: %s", strerror(errno));
	scope->bits = bits;
	if (settings->scope == PK_SCOPE_ALL)
		return 0;
	vec_each(id, settings->scope == PK_SCOPE_THREADS ? &plan->request->tids : members)
		add_to_scope(scope, *id);
	for (int scan = 0; scan < MAX_RESCANS && settings->follows_children; scan++)
		if (!add_new_descendants(scope))
			break;
	return 0;
}

void scope_mark_process(struct scope *scope, pid_t pid)
{
	if (scope->bits && scope->attacher->plan->settings.scope == PK_SCOPE_ALL)
		add_to_scope(scope, pid);
}

bool scope_is_marked(const struct scope *scope, pid_t pid)
{
	return scope->bits && pid < PK_PID_LIMIT &&
	       __atomic_load_n(&scope->bits->words[pid / 64], __ATOMIC_RELAXED) >> pid % 64 & 1;
}

void scope_close(struct scope *scope)
{
	if (scope->bits)
		munmap(scope->bits, sizeof(*scope->bits));
	arena_free(&scope->arena);
}
