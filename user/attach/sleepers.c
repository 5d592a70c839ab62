/*
 * With --wall, the threads that are off the CPU already when the trace begins. No switch will start their waits, and
 * they may never run, so we run the pipeline for each of them, and copy for it the memory that it asks for.
 */
#include <bpf/bpf.h>
#include <string.h>

#include "engine/parts.h"

/* Each run but the last asks for one more copy, and the map has room for this many. */
#define MAX_RUNS PK_MAX_COPIES

struct sleepers {
	struct arena arena;
	VEC(struct pk_sleeper) all;
};

static void note_sleeper(void *context, const void *tid __attribute__((unused)), const void *sleeper)
{
	struct sleepers *sleepers = context;

	vec_push(&sleepers->arena, &sleepers->all, *(const struct pk_sleeper *)sleeper);
}

/* NULL if the first page cannot be read. Later ones that cannot are zeros. */
static void *copy_pages(pid_t tid, uint64_t wanted, struct arena *arena)
{
	uint64_t size = wanted % PK_PAGE_SIZE * PK_PAGE_SIZE, address = wanted - wanted % PK_PAGE_SIZE;
	char *copy = arena_array(arena, size, 1);

	/* BPF cannot bring in a page of ours either. */
	explicit_bzero(copy, size);
	for (uint64_t offset = 0; offset < size; offset += PK_PAGE_SIZE)
		if (!process_read(tid, address + offset, copy + offset, PK_PAGE_SIZE) && !offset)
			return NULL;
	return copy;
}

static int start_wait(struct engine *engine, const struct pk_sleeper *sleeper, uint64_t since_ns)
{
	const uint64_t arguments[] = { (uint64_t)sleeper->tid, since_ns };
	uint64_t wanted[MAX_RUNS];
	struct arena copies = { 0 };
	size_t count = 0;
	int failed;

	for (;;) {
		engine->control->wanted_copy = 0;
		failed = programs_run(&engine->programs, PROGRAM_START_WAIT, arguments, COUNT_OF(arguments));
		if (failed || !engine->control->wanted_copy || count == MAX_RUNS)
			break;
		wanted[count] = engine->control->wanted_copy;
		uint64_t copy = (uintptr_t)copy_pages((pid_t)sleeper->tid, wanted[count], &copies);

		bpf_map_update_elem(engine->maps.copies, &wanted[count++], &copy, BPF_ANY);
	}
	while (count)
		result_map_remove(engine->maps.copies, &wanted[--count]);
	arena_free(&copies);
	return failed;
}

int sleepers_start_waits(struct engine *engine, uint64_t since_ns)
{
	const struct cgroup *cgroup = &engine->targets->cgroup;
	struct sleepers sleepers = { 0 };
	struct hashmap in_cgroup = { 0 };
	pid_list members = { 0 };
	int failed = programs_run(&engine->programs, PROGRAM_FIND_SLEEPERS, NULL, 0) ||
		     result_map_visit(engine->maps.sleepers, note_sleeper, &sleepers);

	if (cgroup->id)
		cgroup_processes(cgroup, &sleepers.arena, &members);
	vec_each(pid, &members)
		*hashmap_slot(&in_cgroup, pid, sizeof(*pid)) = pid;
	vec_each(sleeper, &sleepers.all)
		if (!failed && (!cgroup->id || hashmap_get(&in_cgroup, &sleeper->pid, sizeof(sleeper->pid))))
			failed = start_wait(engine, sleeper, since_ns);
	hashmap_free(&in_cgroup);
	arena_free(&sleepers.arena);
	return failed ? -1 : 0;
}
