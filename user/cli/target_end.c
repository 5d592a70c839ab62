#include "cli/target_end.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "base/error.h"

static int watch(struct target_end *end, pid_t pid, struct arena *arena)
{
	int process = process_open_pidfd(pid);

	if (process < 0)
		return -1;
	vec_push(arena, &end->processes, process);
	if (end->watcher < 0)
		end->watcher = epoll_create1(EPOLL_CLOEXEC);
	if (end->watcher < 0 ||
	    epoll_ctl(end->watcher, EPOLL_CTL_ADD, process, &(struct epoll_event){ .events = EPOLLIN | EPOLLONESHOT }))
		return fail_system_hint("raise the limit with ulimit -n", "cannot watch process %d: %s", pid,
					strerror(errno));
	end->running++;
	return 0;
}

int target_end_open(struct target_end *end, const struct request *request, pid_t launched, struct arena *arena)
{
	*end = (struct target_end){ request, -1, .watches_threads = !launched && request->tids.count };
	if (launched)
		return watch(end, launched, arena);
	vec_each(pid, &request->pids)
		if (watch(end, *pid, arena))
			return -1;
	/* A main thread stays as a zombie until its parent has waited for it. */
	vec_each(tid, &request->tids) {
		pid_t pid = process_of_thread(*tid);

		if (pid < 0 || watch(end, pid, arena))
			return -1;
	}
	return 0;
}

void target_end_close(struct target_end *end)
{
	vec_each(process, &end->processes)
		close(*process);
	if (end->request && end->watcher >= 0)
		close(end->watcher);
}

static bool any_thread_is_left(const struct request *request)
{
	vec_each(tid, &request->tids)
		if (kill(*tid, 0) == 0 || errno != ESRCH)
			return true;
	return false;
}

bool target_has_ended(struct target_end *end)
{
	struct epoll_event ended;

	if (end->watcher < 0)
		return false;
	while (epoll_wait(end->watcher, &ended, 1, 0) == 1)
		end->running--;
	return !end->running || (end->watches_threads && !any_thread_is_left(end->request));
}
