#include "follow/preempt.h"

#include <pthread.h>
#include <sched.h>
#include <time.h>

#include "base/clock.h"

#define LONGEST_WAIT_NS (NS_PER_SECOND / 20)

static void *do_nothing(void *argument)
{
	return argument;
}

void preempt_cpu(unsigned cpu)
{
	uint64_t end = monotonic_ns() + LONGEST_WAIT_NS;
	struct timespec deadline = { (time_t)(end / NS_PER_SECOND), (long)(end % NS_PER_SECOND) };
	pthread_attr_t attributes;
	cpu_set_t only;
	pthread_t visitor;

	CPU_ZERO(&only);
	CPU_SET(cpu, &only);
	pthread_attr_init(&attributes);
	pthread_attr_setaffinity_np(&attributes, sizeof(only), &only);
	if (pthread_create(&visitor, &attributes, do_nothing, NULL) == 0 &&
	    pthread_clockjoin_np(visitor, NULL, CLOCK_MONOTONIC, &deadline))
		pthread_detach(visitor);
	pthread_attr_destroy(&attributes);
}
