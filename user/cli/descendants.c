/*
 * An orphan is adopted by init, so /proc no longer tells whose descendant it is. Becoming a subreaper would show in its
 * getppid(), and cannot work for -p. BPF has marked it at its fork, though: so list the processes, and ask for the
 * mark.
 */
#include "cli/descendants.h"

#include <poll.h>
#include <unistd.h>

#include "base/log.h"
#include "base/set.h"

/* In `-p PID -- sleep 10` the command sets the length of the trace, and PID is expected to outlive it. */
static void exclude_named_processes(const struct request *request, struct arena *arena, struct set *excluded)
{
	pid_list named = { 0 };

	vec_each(pid, &request->pids) {
		vec_push(arena, &named, *pid);
		process_descendants(*pid, arena, &named);
	}
	vec_each(pid, &named)
		set_add(excluded, pid, sizeof(*pid));
}

/* A zombie is still in /proc. With no descriptor left for a pidfd, go by whether it has a live thread. */
static bool is_running(pid_t pid)
{
	struct pollfd ended = { process_open_pidfd(pid), .events = POLLIN };

	if (ended.fd < 0)
		return process_live_thread(pid) > 0;
	poll(&ended, 1, 0);
	close(ended.fd);
	return !ended.revents;
}

/*
 * A listing of /proc is not a snapshot: a process can fork and exit during it, as a daemon does twice in a row, and its
 * child be missed. So "none" is believed only after two listings in a row have shown nothing new.
 */
static void list_running(const struct descendants *descendants, struct arena *arena, pid_list *running,
			 char first_comm[COMM_SIZE])
{
	struct set seen = { 0 };

	if (descendants->request->command)
		exclude_named_processes(descendants->request, arena, &seen);
	for (int quiet_listings = 0; quiet_listings < 2 && !running->count; quiet_listings++) {
		pid_list all = { 0 };

		process_list_all(arena, &all);
		vec_each(pid, &all) {
			if (!engine_is_marked(descendants->engine, *pid) || !set_add(&seen, pid, sizeof(*pid)))
				continue;
			quiet_listings = -1;
			/* A name goes with its process, so it is read before the check that the process still runs. */
			if (!running->count)
				process_comm(*pid, first_comm);
			if (is_running(*pid))
				vec_push(arena, running, *pid);
		}
	}
	set_free(&seen);
}

/* Watching one is enough, as the trace cannot end before it does. The lowest pid is mostly the longest lived. */
bool descendants_remain(struct descendants *descendants)
{
	struct pollfd ended = { descendants->watched, .events = POLLIN };
	struct arena scratch = { 0 };
	pid_list running = { 0 };
	char comm[COMM_SIZE];

	if (ended.fd >= 0 && poll(&ended, 1, 0) <= 0)
		return true;
	descendants_close(descendants);
	list_running(descendants, &scratch, &running, comm);
	if (running.count)
		descendants->watched = process_open_pidfd(running.items[0]);
	arena_free(&scratch);
	return running.count > 0;
}

void descendants_warn_if_any_remain(const struct descendants *descendants)
{
	struct arena scratch = { 0 };
	pid_list running = { 0 };
	char comm[COMM_SIZE];

	list_running(descendants, &scratch, &running, comm);
	if (running.count == 1)
		log_warning("the target has ended, but its descendant %d (%s) still runs and is no longer traced; "
			    "--wait-children goes on until it ends",
			    running.items[0], comm);
	else if (running.count)
		log_warning("the target has ended, but %zu of its descendants, such as %d (%s), still run and are no "
			    "longer traced; --wait-children goes on until they end",
			    running.count, running.items[0], comm);
	arena_free(&scratch);
}

void descendants_close(struct descendants *descendants)
{
	if (descendants->watched >= 0)
		close(descendants->watched);
	descendants->watched = -1;
}
