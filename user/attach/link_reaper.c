#include "attach/link_reaper.h"

#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>

#include "attach/attach_helper.h"
#include "base/clock.h"
#include "base/vec.h"

#define MAX_WORKERS 16
#define WORKER_STACK_SIZE (256U << 10)

struct closer {
	pthread_mutex_t lock;
	pthread_cond_t changed, emptied;
	struct arena arena;
	descriptor_list waiting;
	pthread_t workers[MAX_WORKERS];
	size_t worker_count, idle_count, backlog;
	bool is_finishing;
};

void descriptors_move(descriptor_list *from, struct arena *arena, descriptor_list *to)
{
	vec_each(descriptor, from)
		vec_push(arena, to, *descriptor);
	from->count = 0;
}

struct closer *closer_new(void)
{
	struct closer *closer = xcalloc(1, sizeof(*closer));

	pthread_mutex_init(&closer->lock, NULL);
	pthread_cond_init(&closer->changed, NULL);
	pthread_cond_init(&closer->emptied, NULL);
	return closer;
}

static void *work(void *argument)
{
	struct closer *closer = argument;

	pthread_mutex_lock(&closer->lock);
	while (closer->waiting.count || !closer->is_finishing) {
		if (!closer->waiting.count) {
			closer->idle_count++;
			pthread_cond_wait(&closer->changed, &closer->lock);
			closer->idle_count--;
			continue;
		}
		int descriptor = closer->waiting.items[--closer->waiting.count];

		pthread_mutex_unlock(&closer->lock);
		shelter_close(descriptor);
		pthread_mutex_lock(&closer->lock);
		if (!--closer->backlog)
			pthread_cond_broadcast(&closer->emptied);
	}
	pthread_mutex_unlock(&closer->lock);
	return NULL;
}

/* Signals must interrupt the main thread's waits, so a worker takes none. */
static void start_worker(struct closer *closer)
{
	pthread_attr_t attributes;
	sigset_t all, before;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, WORKER_STACK_SIZE);
	if (pthread_create(&closer->workers[closer->worker_count], &attributes, work, closer) == 0)
		closer->worker_count++;
	pthread_attr_destroy(&attributes);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void closer_add(struct closer *closer, int descriptor)
{
	pthread_mutex_lock(&closer->lock);
	if (closer->idle_count <= closer->waiting.count && closer->worker_count < MAX_WORKERS)
		start_worker(closer);
	closer->backlog += closer->worker_count > 0;
	if (closer->worker_count)
		vec_push(&closer->arena, &closer->waiting, descriptor);
	else
		shelter_close(descriptor);
	pthread_cond_signal(&closer->changed);
	pthread_mutex_unlock(&closer->lock);
}

void closer_add_all(struct closer *closer, descriptor_list *descriptors)
{
	vec_each(descriptor, descriptors)
		closer_add(closer, *descriptor);
	descriptors->count = 0;
}

size_t closer_backlog(struct closer *closer)
{
	pthread_mutex_lock(&closer->lock);
	size_t backlog = closer->backlog;

	pthread_mutex_unlock(&closer->lock);
	return backlog;
}

bool closer_wait_until(struct closer *closer, uint64_t deadline_ns)
{
	struct timespec deadline = { (time_t)(deadline_ns / NS_PER_SECOND), (long)(deadline_ns % NS_PER_SECOND) };

	pthread_mutex_lock(&closer->lock);
	while (closer->backlog && !pthread_cond_clockwait(&closer->emptied, &closer->lock, CLOCK_MONOTONIC, &deadline))
		continue;
	bool is_done = !closer->backlog;

	pthread_mutex_unlock(&closer->lock);
	return is_done;
}

void closer_wait(struct closer *closer)
{
	closer_wait_until(closer, INT64_MAX);
}

void closer_finish(struct closer *closer)
{
	pthread_mutex_lock(&closer->lock);
	closer->is_finishing = true;
	pthread_cond_broadcast(&closer->changed);
	pthread_mutex_unlock(&closer->lock);
	for (size_t i = 0; i < closer->worker_count; i++)
		pthread_join(closer->workers[i], NULL);
	arena_free(&closer->arena);
	free(closer);
}
