#include "attach/sleepers.h"

#include <bpf/bpf.h>
#include <string.h>

#include "base/set.h"

/* Each run but the last asks for one more copy, and the map has room for this many. */
#define MAX_RUNS PK_MAX_COPIES

struct sleepers {
	struct arena arena;
	sleeper_list all;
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

	/* Touch every page of the copy, as BPF cannot fault one in. */
	explicit_bzero(copy, size);
	for (uint64_t offset = 0; offset < size; offset += PK_PAGE_SIZE)
		if (!process_read(tid, address + offset, copy + offset, PK_PAGE_SIZE) && !offset)
			return NULL;
	return copy;
}

int sleepers_run(struct loader *loader, enum program_kind kind, pid_t tid, const uint64_t *arguments,
		 size_t argument_count)
{
	uint64_t wanted[MAX_RUNS];
	struct arena copies = { 0 };
	size_t count = 0;
	int failed;

	pthread_mutex_lock(&loader->copies_lock);
	for (;;) {
		loader->control->wanted_copy = 0;
		failed = programs_run(&loader->programs, kind, arguments, argument_count);
		if (failed || !loader->control->wanted_copy || count == MAX_RUNS)
			break;
		wanted[count] = loader->control->wanted_copy;
		uint64_t copy = (uintptr_t)copy_pages(tid, wanted[count], &copies);

		bpf_map_update_elem(loader->maps.copies, &wanted[count++], &copy, BPF_ANY);
	}
	while (count)
		result_map_remove(loader->maps.copies, &wanted[--count]);
	pthread_mutex_unlock(&loader->copies_lock);
	arena_free(&copies);
	return failed;
}

int sleepers_list(struct loader *loader, const struct cgroup *cgroup, enum pk_task_list wanted, struct arena *arena,
		  sleeper_list *list)
{
	struct sleepers sleepers = { 0 };
	struct set in_cgroup = { 0 };
	pid_list members = { 0 };
	int failed = programs_run(&loader->programs, PROGRAM_FIND_SLEEPERS, &(uint64_t){ wanted }, 1) ||
		     result_map_visit(loader->maps.sleepers, note_sleeper, &sleepers);

	if (cgroup->id)
		cgroup_processes(cgroup, &sleepers.arena, &members);
	vec_each(pid, &members)
		set_add(&in_cgroup, pid, sizeof(*pid));
	vec_each(sleeper, &sleepers.all) {
		if (!cgroup->id || set_has(&in_cgroup, &sleeper->pid, sizeof(sleeper->pid)))
			vec_push(arena, list, *sleeper);
		/* Only the start of a wait looks a thread up again. */
		if (wanted != PK_LIST_SLEEPERS)
			result_map_remove(loader->maps.sleepers, &sleeper->tid);
	}
	set_free(&in_cgroup);
	arena_free(&sleepers.arena);
	return failed ? -1 : 0;
}

int sleepers_start_waits(struct loader *loader, const struct cgroup *cgroup, uint64_t since_ns)
{
	struct arena scratch = { 0 };
	sleeper_list sleepers = { 0 };
	int failed = sleepers_list(loader, cgroup, PK_LIST_SLEEPERS, &scratch, &sleepers);

	vec_each(sleeper, &sleepers) {
		const uint64_t arguments[] = { sleeper->tid, since_ns };

		if (!failed)
			failed = sleepers_run(loader, PROGRAM_START_WAIT, (pid_t)sleeper->tid, arguments,
					      COUNT_OF(arguments));
	}
	arena_free(&scratch);
	return failed;
}
