#include "engine/time_limit.h"

#include <sys/time.h>

#include "base/clock.h"

static struct engine *volatile stopped_by_alarm;

static void stop_counting(int number __attribute__((unused)))
{
	if (stopped_by_alarm)
		engine_stop_counting(stopped_by_alarm);
}

void stop_counting_after(struct engine *engine, uint64_t delay_ns)
{
	struct timeval delay = { (time_t)(delay_ns / NS_PER_SECOND), (suseconds_t)(delay_ns % NS_PER_SECOND / 1000) };

	stopped_by_alarm = engine;
	if (delay_ns)
		sigaction(SIGALRM, &(struct sigaction){ .sa_handler = stop_counting, .sa_flags = SA_RESTART }, NULL);
	setitimer(ITIMER_REAL, &(struct itimerval){ .it_value = delay }, NULL);
}
