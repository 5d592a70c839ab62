#include "engine/follower.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/error.h"
#include "base/log.h"
#include "base/thread.h"

/* No event says that a waiting child can now be probed, or that a pin is due to be refreshed, so poll for those. */
#define WAITING_CHILD_DELAY_MS 50
#define IDLE_DELAY_MS 500

struct follower {
	struct engine *engine;
	const volatile sig_atomic_t *stopping;
	struct thread thread;
	bool has_thread;
	pthread_mutex_t lock, next_in_line;
	int has_news, must_end; /* eventfds, to the main thread and from it */

	atomic_bool has_failed; /* once set, the two below do not change */
	enum exit_status status;
	char *error;
};

struct follower *follower_new(struct engine *engine, const volatile sig_atomic_t *stopping)
{
	struct follower *follower = xcalloc(1, sizeof(*follower));

	follower->engine = engine;
	follower->stopping = stopping;
	pthread_mutex_init(&follower->lock, NULL);
	pthread_mutex_init(&follower->next_in_line, NULL);
	follower->has_news = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	follower->must_end = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (follower->has_news >= 0 && follower->must_end >= 0)
		return follower;
	error_set(STATUS_REFUSED, "cannot follow the target: %s", strerror(errno));
	error_hint("raise the limit with ulimit -n");
	follower_free(follower);
	return NULL;
}

/*
 * A mutex is not fair: in a storm of forks, the thread would take it again before the main thread woke, and Ctrl-C
 * would go unheard. Whoever waits holds a second mutex, which keeps the other from jumping the queue.
 */
static void take_lock(struct follower *follower)
{
	pthread_mutex_lock(&follower->next_in_line);
	pthread_mutex_lock(&follower->lock);
	pthread_mutex_unlock(&follower->next_in_line);
}

void follower_lock(struct follower *follower)
{
	take_lock(follower);
	log_set_deferred(true);
}

void follower_unlock(struct follower *follower)
{
	pthread_mutex_unlock(&follower->lock);
	log_set_deferred(false);
	log_print_deferred();
}

/* Gives how long the next round can wait. */
static int follow_once(struct follower *follower)
{
	struct engine *engine = follower->engine;

	take_lock(follower);
	bool is_first_failure = engine_follow(engine) && !follower->has_failed;
	int delay_ms = engine_has_waiting_children(engine) ? WAITING_CHILD_DELAY_MS : IDLE_DELAY_MS;

	if (engine_is_behind(engine))
		delay_ms = 0;
	if (is_first_failure) {
		follower->status = error_status();
		follower->error = xstrdup(error_text());
		follower->has_failed = true;
		/* The main thread may not hear of it for a long while, and no thread must be held meanwhile. */
		engine_stop(engine);
	}
	pthread_mutex_unlock(&follower->lock);
	if (is_first_failure || log_has_deferred())
		eventfd_write(follower->has_news, 1);
	return delay_ms;
}

static void follow(void *argument)
{
	struct follower *follower = argument;
	struct pollfd sources[] = { { follower->must_end, .events = POLLIN },
				    { engine_follow_descriptor(follower->engine), .events = POLLIN } };

	log_set_deferred(true);
	while (!sources[0].revents)
		poll(sources, COUNT_OF(sources), follow_once(follower));
}

void follower_start(struct follower *follower)
{
	int cause = thread_start(&follower->thread, follow, follower);

	follower->has_thread = !cause;
	if (cause)
		log_warning("cannot start a thread (%s), so slow output can delay a process that loads a library; "
			    "raise the limit with ulimit -u",
			    strerror(cause));
}

void follower_free(struct follower *follower)
{
	if (!follower)
		return;
	if (follower->has_thread) {
		eventfd_write(follower->must_end, 1);
		thread_await(&follower->thread);
	}
	log_print_deferred();
	if (follower->has_news >= 0)
		close(follower->has_news);
	if (follower->must_end >= 0)
		close(follower->must_end);
	free(follower->error);
	free(follower);
}

int follower_descriptor(const struct follower *follower)
{
	return follower->has_thread ? follower->has_news : engine_follow_descriptor(follower->engine);
}

int follower_check(struct follower *follower)
{
	eventfd_read(follower->has_news, &(eventfd_t){ 0 });
	while (!follower->has_thread && !follow_once(follower) && !*follower->stopping)
		continue;
	log_print_deferred();
	if (!follower->has_failed)
		return 0;
	error_restore(follower->status, follower->error);
	return -1;
}
