/*
 * workload WORK COUNT: says READY. For each empty line of input, it does that work COUNT times, and prints the
 * nanoseconds that each took, and how many times longer that is than without interruptions (only for `compute`).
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
#define BLOCK 100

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

/* A marker as libbpf's usdt.h writes it. */
static void wide(long number __attribute__((unused)))
{
	STAP_PROBE(bench, wide);
	__asm__ volatile(".byte 0x66, 0x2e, 0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0");
}

/* A key at the end of three pointers, as the command of a Redis client is. */
struct object {
	long type;
	const char *text;
};

struct client {
	long id;
	struct object **argv;
};

static void chain(long number)
{
	static struct object verbs[] = { { 0, "GET" }, { 0, "SET" } }, *words[] = { &verbs[0], &verbs[1] };
	static struct client clients[] = { { 0, &words[0] }, { 1, &words[1] } };

	hit(number, (const char *)&clients[number % 2]);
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

/* Stand-ins for malloc() and free(), so that nothing is probed in the machine's libc. */
SEPARATE void *allocate(size_t size)
{
	void *volatile block = malloc(size);

	return block;
}

SEPARATE void release(void *block)
{
	free(block);
	__asm__ volatile("");
}

/* One block in a hundred leaks. */
static void churn(long number)
{
	volatile size_t size = 100;
	void *block = allocate(size);

	if (number % 100)
		release(block);
} /* NOLINT(clang-analyzer-unix.Malloc) */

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

/* 32 frames with no frame pointers, through the C library. */
#define FRAMELESS __attribute__((noipa, optimize("omit-frame-pointer")))
#define NESTED_CALLS 22

FRAMELESS static void descend(int depth, long count)
{
	volatile char locals[600];

	locals[0] = 0;
	if (depth > 1)
		descend(depth - 1, count);
	for (long number = 0; depth == 1 && number < count; number++)
		hit(number, query);
	locals[0]++;
}

FRAMELESS static int compare_deeply(const void *count, const void *same)
{
	descend(NESTED_CALLS, *(const long *)count);
	return count == same;
}

static void deep(long count)
{
	long counts[] = { count, count };

	qsort(counts, 2, sizeof(*counts), compare_deeply);
}

/* The other process is born at the first call, and ends when its pipe is closed. */
static void pass_byte(long number __attribute__((unused)))
{
	static int there[2], back[2];
	char byte = 0;

	if (!there[1] && !pipe(there) && !pipe(back) && fork() == 0) {
		close(there[1]);
		while (read(there[0], &byte, 1) == 1 && write(back[1], &byte, 1) == 1)
			;
		_exit(0);
	}
	if (write(there[1], &byte, 1) != 1 || read(back[0], &byte, 1) != 1)
		exit(1);
}

static const struct work {
	const char *name;
	void (*run)(long number);
} works[] = {
	{ "marker", marker },	    { "endbr64", starts_with_endbr64 },
	{ "mov", starts_with_mov }, { "sub", starts_with_sub },
	{ "close", close_nothing }, { "compute", compute },
	{ "churn", churn },	    { "chain", chain },
	{ "deep", deep },	    { "pass", pass_byte },
	{ "wide", wide },
};

static double now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static int compare_times(const void *left, const void *right)
{
	return (*(const double *)left > *(const double *)right) - (*(const double *)left < *(const double *)right);
}

/*
 * A processor's speed drifts by more than a sampler costs. But few computations are interrupted, so the median of
 * their times says how long a block of them would have taken at that moment's speed. Gives the sum of that.
 */
static double compute_in_blocks(long count)
{
	double undisturbed = 0, times[BLOCK];

	for (long block = 0; block < count / BLOCK; block++) {
		double start = now_ns();

		for (int i = 0; i < BLOCK; i++) {
			compute(i);
			times[i] = now_ns() - start;
			start += times[i];
		}
		qsort(times, BLOCK, sizeof(*times), compare_times);
		undisturbed += times[BLOCK / 2] * BLOCK;
	}
	return undisturbed;
}

static void run_timed(const struct work *work, long count)
{
	double start = now_ns(), undisturbed = 0;

	if (work->run == compute)
		undisturbed = compute_in_blocks(count);
	else if (work->run == deep)
		deep(count);
	else
		for (long number = 0; number < count; number++)
			work->run(number);
	double elapsed = now_ns() - start;

	printf("%.3f %.6f\n", elapsed / (double)count, undisturbed > 0 ? elapsed / undisturbed : 0);
}

int main(int argc, char **argv)
{
	setlinebuf(stdout);
	for (size_t i = 0; argc == 3 && i < sizeof(works) / sizeof(works[0]); i++) {
		if (strcmp(argv[1], works[i].name) != 0)
			continue;
		puts("READY");
		while (getchar() == '\n')
			run_timed(&works[i], strtol(argv[2], NULL, 10));
		return 0;
	}
	fputs("usage: workload WORK COUNT\n", stderr);
	return 2;
}
