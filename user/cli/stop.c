#include "cli/stop.h"

#include "base/clock.h"
#include "base/memory.h"

static const int stop_signals[] = { SIGINT, SIGTERM, SIGHUP };

volatile sig_atomic_t stop_requests;

static void request_stop(int number __attribute__((unused)))
{
	stop_requests++;
}

static sigset_t stop_set(void)
{
	sigset_t set;

	sigemptyset(&set);
	for (size_t i = 0; i < COUNT_OF(stop_signals); i++)
		sigaddset(&set, stop_signals[i]);
	return set;
}

void stop_on_signal(int number)
{
	sigaction(number, &(struct sigaction){ .sa_handler = request_stop, .sa_mask = stop_set() }, NULL);
}

void stop_on_signals(void)
{
	sigset_t stops = stop_set();
	struct sigaction before;

	for (size_t i = 0; i < COUNT_OF(stop_signals); i++) {
		sigaction(stop_signals[i], NULL, &before);
		/*
		 * Under nohup, SIGHUP stays ignored. SIGINT is caught even if it was ignored: a shell does that to each
		 * background job, only to keep Ctrl-C from it, and `kill -INT` must still work.
		 */
		if (stop_signals[i] != SIGHUP || before.sa_handler != SIG_IGN)
			stop_on_signal(stop_signals[i]);
	}
	sigprocmask(SIG_UNBLOCK, &stops, NULL);
}

void poll_until_stop(struct pollfd *descriptors, size_t count, uint64_t timeout_ns, int seen)
{
	struct timespec timeout = { (time_t)(timeout_ns / NS_PER_SECOND), (long)(timeout_ns % NS_PER_SECOND) };
	sigset_t stops = stop_set(), before;

	for (size_t i = 0; i < count; i++)
		descriptors[i].revents = 0;
	sigprocmask(SIG_BLOCK, &stops, &before);
	if (stop_requests <= seen)
		ppoll(descriptors, count, &timeout, &before);
	sigprocmask(SIG_SETMASK, &before, NULL);
}
