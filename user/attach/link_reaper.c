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

struct link_reaper {
	pthread_mutex_t lock;
	pthread_cond_t changed, emptied;
	struct arena arena;
	VEC(int) waiting;
	pthread_t workers[MAX_WORKERS];
	size_t worker_count, idle_count, backlog;
	bool is_finishing;
};

struct link_reaper *link_reaper_new(void)
{
	struct link_reaper *reaper = xcalloc(1, sizeof(*reaper));

	pthread_mutex_init(&reaper->lock, NULL);
	pthread_cond_init(&reaper->changed, NULL);
	pthread_cond_init(&reaper->emptied, NULL);
	return reaper;
}

static void *work(void *argument)
{
	struct link_reaper *reaper = argument;

	pthread_mutex_lock(&reaper->lock);
	while (reaper->waiting.count || !reaper->is_finishing) {
		if (!reaper->waiting.count) {
			reaper->idle_count++;
			pthread_cond_wait(&reaper->changed, &reaper->lock);
			reaper->idle_count--;
			continue;
		}
		int descriptor = reaper->waiting.items[--reaper->waiting.count];

		pthread_mutex_unlock(&reaper->lock);
		attach_helper_close(descriptor);
		pthread_mutex_lock(&reaper->lock);
		if (!--reaper->backlog)
			pthread_cond_broadcast(&reaper->emptied);
	}
	pthread_mutex_unlock(&reaper->lock);
	return NULL;
}

/* Signals must interrupt the main thread's waits, so a worker takes none. */
static void start_worker(struct link_reaper *reaper)
{
	pthread_attr_t attributes;
	sigset_t all, before;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, WORKER_STACK_SIZE);
	if (pthread_create(&reaper->workers[reaper->worker_count], &attributes, work, reaper) == 0)
		reaper->worker_count++;
	pthread_attr_destroy(&attributes);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void link_reaper_add(struct link_reaper *reaper, int descriptor)
{
	pthread_mutex_lock(&reaper->lock);
	if (reaper->idle_count <= reaper->waiting.count && reaper->worker_count < MAX_WORKERS)
		start_worker(reaper);
	reaper->backlog += reaper->worker_count > 0;
	if (reaper->worker_count)
		vec_push(&reaper->arena, &reaper->waiting, descriptor);
	else
		attach_helper_close(descriptor);
	pthread_cond_signal(&reaper->changed);
	pthread_mutex_unlock(&reaper->lock);
}

size_t link_reaper_backlog(struct link_reaper *reaper)
{
	pthread_mutex_lock(&reaper->lock);
	size_t backlog = reaper->backlog;

	pthread_mutex_unlock(&reaper->lock);
	return backlog;
}

bool link_reaper_wait_until(struct link_reaper *reaper, uint64_t deadline_ns)
{
	struct timespec deadline = { (time_t)(deadline_ns / NS_PER_SECOND), (long)(deadline_ns % NS_PER_SECOND) };

	pthread_mutex_lock(&reaper->lock);
	while (reaper->backlog && !pthread_cond_clockwait(&reaper->emptied, &reaper->lock, CLOCK_MONOTONIC, &deadline))
		continue;
	bool is_done = !reaper->backlog;

	pthread_mutex_unlock(&reaper->lock);
	return is_done;
}

void link_reaper_wait(struct link_reaper *reaper)
{
	link_reaper_wait_until(reaper, INT64_MAX);
}

void link_reaper_finish(struct link_reaper *reaper)
{
	/* No worker may end while a link is open, for the reason in base/thread.h. */
	link_reaper_wait(reaper);
	pthread_mutex_lock(&reaper->lock);
	reaper->is_finishing = true;
	pthread_cond_broadcast(&reaper->changed);
	pthread_mutex_unlock(&reaper->lock);
	for (size_t i = 0; i < reaper->worker_count; i++)
		pthread_join(reaper->workers[i], NULL);
	arena_free(&reaper->arena);
	free(reaper);
}
