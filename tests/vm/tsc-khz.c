/* Prints the frequency of this machine's time stamp counter, which QEMU passes on to an emulated guest. */
#include <stdint.h>
#include <stdio.h>
#include <time.h>

#define TRIES 100

struct reading {
	double ms;
	uint64_t ticks;
};

/* The try that took the fewest ticks was not interrupted. */
static struct reading read_both_clocks(void)
{
	struct reading best = { 0 };
	uint64_t shortest = UINT64_MAX;

	for (int i = 0; i < TRIES; i++) {
		struct timespec now;
		uint64_t before = __builtin_ia32_rdtsc();

		clock_gettime(CLOCK_MONOTONIC, &now);
		uint64_t length = __builtin_ia32_rdtsc() - before;

		if (length < shortest) {
			shortest = length;
			best = (struct reading){ (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6, before };
		}
	}
	return best;
}

int main(void)
{
	struct reading start = read_both_clocks();

	nanosleep(&(struct timespec){ .tv_nsec = 20000000 }, NULL);
	struct reading end = read_both_clocks();

	printf("%.0f\n", (double)(end.ticks - start.ticks) / (end.ms - start.ms));
	return 0;
}
