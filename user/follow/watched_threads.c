/*
 * A watchpoint is a perf event on each thread, at the address that the variable has there. Each pointer on the way to
 * the variable is watched too, to learn when it moves. These words are the plan's cells.
 *
 * New threads and children inherit the events, which is all that a global needs. BPF checks that at each birth. Where
 * an address is new, the tracer must open an event:
 *
 * - after an exec or a dlopen(), while the process is held at the file's initialiser;
 * - for a new thread's thread-locals, while it is held in glibc's start of a thread;
 * - after a store to a pointer. A trap cannot wait, so the thread runs on meanwhile.
 *
 * Each time that a thread was not held, stores may have been missed. That is counted, and warned of at the end.
 */
#include "follow/watched_threads.h"

#include <stdlib.h>

struct watched_thread {
	struct thread_events events;
	bool awaits_hold; /* it was counted as late at its birth, which a hold takes back */
};

struct watched_process {
	struct hashmap threads; /* by tid */
	struct arena arena;
	VEC(struct watch_event) left_by_threads;
	bool has_children;
};

static const struct loader *loader_of(const struct watched_threads *watched)
{
	return watched->watchpoints.attacher->loader;
}

static struct watched_process *find_process(const struct watched_threads *watched, uint32_t pid)
{
	return hashmap_get(&watched->processes, &pid, sizeof(pid));
}

static struct watched_thread *add_thread(struct watched_threads *watched, struct pk_sleeper ids)
{
	void **process = hashmap_slot(&watched->processes, &ids.pid, sizeof(ids.pid));

	*process = *process ?: xcalloc(1, sizeof(struct watched_process));
	void **slot = hashmap_slot(&((struct watched_process *)*process)->threads, &ids.tid, sizeof(ids.tid));
	struct watched_thread *thread = *slot ?: xcalloc(1, sizeof(*thread));

	thread->events.thread = ids;
	*slot = thread;
	return thread;
}

static void free_thread(struct watched_threads *watched, struct watched_process *process, struct watched_thread *thread)
{
	for (size_t i = 0; i < PK_MAX_CELLS; i++) {
		watch_event_close(&watched->watchpoints, &thread->events.private[i]);
		if (thread->events.inherited[i].event)
			vec_push(&process->arena, &process->left_by_threads, thread->events.inherited[i]);
	}
	free(thread);
}

static void free_process(struct watched_threads *watched, struct watched_process *process)
{
	hashmap_each(entry, &process->threads)
		free_thread(watched, process, entry->value);
	/* The copies of an event go when it is closed. */
	vec_each(event, &process->left_by_threads)
		if (process->has_children)
			vec_push(&watched->arena, &watched->left_to_children, *event);
		else
			watch_event_close(&watched->watchpoints, event);
	hashmap_free(&process->threads);
	arena_free(&process->arena);
	free(process);
}

static void remove_process(struct watched_threads *watched, uint32_t pid)
{
	struct watched_process *process = hashmap_remove(&watched->processes, &pid, sizeof(pid));

	if (process)
		free_process(watched, process);
}

static void update_thread(struct watched_threads *watched, struct watched_thread *thread, bool is_held)
{
	gaps_count_if_unwatched(watched->gaps, watchpoints_update(&watched->watchpoints, &thread->events, is_held));
}

static void update_process(struct watched_threads *watched, uint32_t pid, bool is_held)
{
	struct watched_process *process = find_process(watched, pid);

	if (process)
		hashmap_each(entry, &process->threads)
			update_thread(watched, entry->value, is_held);
}

static bool is_in_list(const pid_list *pids, uint32_t pid)
{
	vec_each(each, pids)
		if (*each == (pid_t)pid)
			return true;
	return false;
}

int watched_threads_attach(struct watched_threads *watched)
{
	struct attacher *attacher = watched->watchpoints.attacher;
	bool names_threads = attacher->plan->request->tids.count;
	sleeper_list threads = { 0 };

	if (!attacher->plan->settings.cell_count)
		return 0;
	/* With -t, the other threads of the process are watched too, or `previous` would skip their stores. */
	if (watchpoints_prepare(&watched->watchpoints) ||
	    sleepers_list(attacher->loader, &watched->targets->cgroup, names_threads ? PK_LIST_ALL : PK_LIST_SCOPE,
			  &watched->arena, &threads))
		return -1;
	vec_each(ids, &threads) {
		if (names_threads && !is_in_list(&watched->targets->processes, ids->pid))
			continue;
		struct watched_thread *thread = add_thread(watched, *ids);

		if (!attacher_goes_on(attacher, (size_t)(ids - threads.items), threads.count))
			break;
		int failed = watchpoints_update(&watched->watchpoints, &thread->events, false);

		if (failed && failed != HAS_NO_COPY)
			return -1;
		gaps_count_if_unwatched(watched->gaps, failed);
	}
	return 0;
}

static struct pk_sleeper thread_in(const struct pk_control_event *event)
{
	return (struct pk_sleeper){ .task = event->address, .pid = event->pid, .tid = event->tid };
}

static void take_birth(struct watched_threads *watched, const struct pk_control_event *event)
{
	struct watched_process *parent = find_process(watched, event->parent);

	if (event->pid == event->tid) {
		remove_process(watched, event->pid);
		if (parent && event->parent != event->pid)
			parent->has_children = true;
	}
	struct watched_thread *thread = add_thread(watched, thread_in(event));

	if (!event->unwatched)
		return;
	thread->awaits_hold = loader_of(watched)->control->is_live;
	watched->gaps->threads_watched_late += thread->awaits_hold;
	update_thread(watched, thread, true);
}

static void take_hold(struct watched_threads *watched, const struct pk_control_event *event)
{
	struct watched_process *process = find_process(watched, event->pid);
	struct watched_thread *thread =
		process ? hashmap_get(&process->threads, &event->tid, sizeof(event->tid)) : NULL;

	if (event->site != loader_of(watched)->plan->thread_start_site) {
		update_process(watched, event->pid, true);
	} else if (thread) {
		watched->gaps->threads_watched_late -= thread->awaits_hold;
		thread->awaits_hold = false;
	}
}

static void take_exit(struct watched_threads *watched, const struct pk_control_event *event)
{
	struct watched_process *process = find_process(watched, event->pid);
	struct watched_thread *thread =
		process ? hashmap_remove(&process->threads, &event->tid, sizeof(event->tid)) : NULL;

	if (thread)
		free_thread(watched, process, thread);
}

void watched_threads_take(struct watched_threads *watched, const struct pk_control_event *event)
{
	if (!loader_of(watched)->settings.cell_count)
		return;
	switch (event->kind) {
	case PK_CONTROL_WATCH_BIRTH:
		take_birth(watched, event);
		break;
	case PK_CONTROL_WATCH_EXEC:
		remove_process(watched, event->pid);
		add_thread(watched, thread_in(event));
		break;
	case PK_CONTROL_WATCH_MOVE:
		watched->gaps->watched_moves += loader_of(watched)->control->is_live;
		add_thread(watched, thread_in(event));
		update_process(watched, event->pid, false);
		break;
	case PK_CONTROL_HOLD:
		take_hold(watched, event);
		break;
	case PK_CONTROL_WATCH_EXIT:
		take_exit(watched, event);
		break;
	case PK_CONTROL_EXIT:
		remove_process(watched, event->pid);
		break;
	default:
		break;
	}
}

void watched_threads_look_again(struct watched_threads *watched, pid_t pid)
{
	watched->gaps->threads_watched_late++;
	update_process(watched, (uint32_t)pid, false);
}

/* Calls `visit` for every event that is open, and for some that never were. */
static void visit_events(struct watched_threads *watched, void (*visit)(void *context, struct watch_event *event),
			 void *context)
{
	hashmap_each(entry, &watched->processes) {
		struct watched_process *process = entry->value;

		hashmap_each(inner, &process->threads) {
			struct watched_thread *thread = inner->value;

			for (size_t i = 0; i < PK_MAX_CELLS; i++) {
				visit(context, &thread->events.inherited[i]);
				visit(context, &thread->events.private[i]);
			}
		}
		vec_each(event, &process->left_by_threads)
			visit(context, event);
	}
	vec_each(event, &watched->left_to_children)
		visit(context, event);
}

static void stop_event(void *traps, struct watch_event *event)
{
	*(uint64_t *)traps += watch_event_stop(event);
}

uint64_t watched_threads_stop(struct watched_threads *watched)
{
	uint64_t traps = watched->watchpoints.closed_traps;

	visit_events(watched, stop_event, &traps);
	return traps;
}

static void release_event(void *watchpoints, struct watch_event *event)
{
	watch_event_release(watchpoints, event);
}

void watched_threads_release(struct watched_threads *watched)
{
	visit_events(watched, release_event, &watched->watchpoints);
	hashmap_each(entry, &watched->processes)
		free_process(watched, entry->value);
	hashmap_free(&watched->processes);
	arena_free(&watched->arena);
	*watched = (struct watched_threads){ watched->watchpoints, watched->targets, .gaps = watched->gaps };
}
