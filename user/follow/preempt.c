#include "follow/preempt.h"

#include <sched.h>
#include <stdbool.h>
#include <time.h>

#include "base/clock.h"
#include "base/thread.h"

#define LONGEST_WAIT_NS (NS_PER_SECOND / 20)

/* One thread makes every visit, and lasts as long as the process. */
static struct {
	struct thread thread;
	sem_t must_visit, has_visited;
	bool is_started;
} visitor;

static _Noreturn void visit(void *unused)
{
	(void)unused;
	for (;;)
		if (sem_wait(&visitor.must_visit) == 0)
			sem_post(&visitor.has_visited);
}

static bool start_visitor(void)
{
	sem_init(&visitor.must_visit, 0, 0);
	sem_init(&visitor.has_visited, 0, 0);
	return thread_start(&visitor.thread, visit, NULL) == 0;
}

void preempt_cpu(unsigned cpu)
{
	uint64_t end = monotonic_ns() + LONGEST_WAIT_NS;
	struct timespec deadline = { (time_t)(end / NS_PER_SECOND), (long)(end % NS_PER_SECOND) };
	cpu_set_t only;

	CPU_ZERO(&only);
	CPU_SET(cpu, &only);
	visitor.is_started = visitor.is_started || start_visitor();
	if (!visitor.is_started || pthread_setaffinity_np(visitor.thread.id, sizeof(only), &only))
		return;
	/* A visit that came too late for an earlier call was to another CPU. */
	while (sem_trywait(&visitor.has_visited) == 0)
		continue;
	sem_post(&visitor.must_visit);
	sem_clockwait(&visitor.has_visited, CLOCK_MONOTONIC, &deadline);
}
