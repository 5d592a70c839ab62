/*
 * A program that says what it is doing. stateprof needs no flag to split its profile, even if it is stripped:
 *
 *	cc -O2 -Iinclude examples/annotated.c -o annotated && stateprof -- ./annotated
 */
#include <probekit/state.h>

enum phase {
	IDLE,
	PARSE,
	PLAN,
	EXECUTE
};

PROBEKIT_THREAD_STATE(phase, enum phase);
PROBEKIT_NAMES(phase, IDLE, PARSE, PLAN, EXECUTE);

static void work(long amount)
{
	for (volatile long i = 0; i < amount * 1000000; i++)
		continue;
}

int main(void)
{
	for (int query = 0; query < 200; query++) {
		PROBEKIT_SET(phase, PARSE);
		work(1);
		PROBEKIT_SET(phase, PLAN);
		work(2);
		PROBEKIT_SET(phase, EXECUTE);
		work(5);
	}
	PROBEKIT_SET(phase, IDLE);
	return 0;
}
