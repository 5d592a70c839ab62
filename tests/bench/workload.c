/* workload WORK COUNT: says READY, waits for a line, does that work COUNT times, and prints the nanoseconds each took.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sdt.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define SEPARATE __attribute__((noinline))
#define STEPS_PER_PHASE 2000

static const char query[] = "UPDATE accounts SET balance = balance + 1 WHERE id = 42";
_Static_assert(sizeof(query) - 1 == 55, "docs/performance.md gives this length");

enum phase {
	PARSE,
	EXECUTE,
};

volatile enum phase phase;

/* perf takes the arguments by register, so they must stay in those of a call. */
SEPARATE void hit(long number, const char *text)
{
	STAP_PROBE2(bench, hit, number, text);
}

static void marker(long number)
{
	const char *volatile text = query;

	hit(number, text);
}

/* Three common starts of a function, none of which the kernel emulates. In assembly, as compilers differ. */
#define FUNCTION(name, code)                                                                                           \
	__asm__(".pushsection .text\n.p2align 5\n.globl " #name "\n.type " #name ", @function\n" #name ": " code       \
		"\nret\n.size " #name ", . - " #name "\n.popsection");                                                 \
	void name(long number)

FUNCTION(starts_with_endbr64, "endbr64; push %rbp; mov %rsp, %rbp; pop %rbp");
FUNCTION(starts_with_mov, "mov %rdi, %rax; push %rbx; pop %rbx");
FUNCTION(starts_with_sub, "sub $8, %rsp; call do_nothing; add $8, %rsp");
FUNCTION(do_nothing, "");

/* The cheapest close there is, so that the tracer's share is at its largest. */
static void close_nothing(long number __attribute__((unused)))
{
	syscall(SYS_close, -1);
}

SEPARATE static unsigned long scramble(unsigned long word)
{
	for (int step = 0; step < STEPS_PER_PHASE; step++)
		word = (word ^ word >> 29) * 0xbf58476d1ce4e5b9UL;
	return word;
}

static void compute(long number)
{
	static volatile unsigned long result;

	phase = PARSE;
	result = scramble(result + number);
	phase = EXECUTE;
	result = scramble(scramble(result));
}

static const struct work {
	const char *name;
	void (*run)(long number);
} works[] = {
	{ "marker", marker },	    { "endbr64", starts_with_endbr64 }, { "mov", starts_with_mov },
	{ "sub", starts_with_sub }, { "close", close_nothing },		{ "compute", compute },
};

static double now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static void pause_for_line(void)
{
	fflush(stdout);
	for (int byte = 0; byte != EOF && byte != '\n';)
		byte = getchar();
}

int main(int argc, char **argv)
{
	for (size_t i = 0; argc == 3 && i < sizeof(works) / sizeof(works[0]); i++) {
		if (strcmp(argv[1], works[i].name) != 0)
			continue;
		long count = strtol(argv[2], NULL, 10);

		puts("READY");
		pause_for_line();
		double start = now_ns();

		for (long number = 0; number < count; number++)
			works[i].run(number);
		printf("%.3f\n", (now_ns() - start) / (double)count);
		/* The tracer is stopped first, so that it sees nothing of the exit. */
		pause_for_line();
		return 0;
	}
	fputs("usage: workload marker|endbr64|mov|sub|close|compute COUNT\n", stderr);
	return 2;
}
