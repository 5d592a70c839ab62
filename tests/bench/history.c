/*
 * history FILE HOURS: records that many hours of a busy PostgreSQL, through the real writer but with a made-up clock.
 * It prints the number of samples on the CPU.
 *
 * The model is of 100 connections on two CPUs, by wait and statement. It has more statements, more waits and deeper
 * stacks than `pgbench -S`, whose one statement has stacks of 17 frames on average.
 */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/error.h"
#include "report/cells.h"
#include "report/totals.h"
#include "store/recording/recorder.h"
#include "tables.h"

#define START_NS (1772334000 * NS_PER_SECOND)
#define CONNECTIONS 100
#define BUSY_CPUS 2
#define FREQUENCY 99
#define WAITS_PER_SECOND 200
#define STATEMENTS 3
#define WAITS 12
#define FUNCTIONS 4000
#define OUTER_FRAMES 8
#define PLACES_ON_CPU 10000
#define PLACES_OF_A_WAIT 8

static struct schema_probe probes[] = { { .name = "cpu-clock" }, { .name = OFF_CPU_PROBE } };
static const struct schema schema = {
	.probes = { probes, .count = COUNT_OF(probes) },
	.keys = { { .name = "wait" }, { .name = "query" }, { .name = "stack" } },
	.key_count = 3,
	.sum = { "time", PROBEKIT_NANOSECONDS },
	.profile = { "cpu-clock", true, true, true, .sample_ns = NS_PER_SECOND / FREQUENCY },
	.records = { .key_slots = { 0, 1, 2 }, .stack_slot = 2 },
};

static const char *functions[FUNCTIONS], *statements[STATEMENTS], *waits[WAITS];

static void make_names(struct arena *arena)
{
	for (int i = 0; i < FUNCTIONS; i++)
		functions[i] = arena_printf(arena, "ExecSomeFunction%d", i);
	for (int i = 0; i < STATEMENTS; i++)
		statements[i] = arena_printf(arena, "SELECT abalance FROM pgbench_accounts_%d WHERE aid = ?", i);
	for (int i = 0; i < WAITS; i++)
		waits[i] = i ? arena_printf(arena, "LWLock:Tranche%d", i) : "CPU";
}

/* From 1 to `most`, by Zipf's law: a few are hot, and new ones keep turning up. */
static unsigned pick(unsigned most)
{
	return (unsigned)pow(most + 1, pow(drand48(), 1.5));
}

/* The places are the nodes of a binary tree of calls, with two frames a level. */
static void add_sample(struct table *table, unsigned wait, unsigned place, uint64_t ns)
{
	const char *statement = statements[pick(STATEMENTS) - 1];
	struct frame frames[OUTER_FRAMES + 64];
	struct stack stack = { .frames = frames };

	for (; place; place /= 2)
		for (unsigned half = 0; half < 2; half++)
			frames[stack.count++] = (struct frame){ functions[(place * 2 + half) * 2654435761U % FUNCTIONS],
								.file = "/usr/lib/postgresql/15/bin/postgres" };
	for (unsigned i = 0; i < OUTER_FRAMES; i++)
		frames[stack.count++] = (struct frame){ functions[i], .file = frames[0].file };
	const struct cell keys[] = { { CELL_INTEGER, PROBEKIT_LABELLED, wait, .text = waits[wait] },
				     cell_from_text(statement, strlen(statement), false),
				     cell_from_stack(&stack) };

	table_add(table, &(struct row){ probes[wait > 0].name, .keys = keys, .count = 1, .sum = ns });
}

static struct table *make_second(void)
{
	struct table *table = totals_new_table(&schema);

	for (int i = 0; i < BUSY_CPUS * FREQUENCY; i++)
		add_sample(table, 0, pick(PLACES_ON_CPU), schema.profile.sample_ns);
	for (int i = 0; i < WAITS_PER_SECOND; i++) {
		unsigned wait = pick(WAITS - 1);

		add_sample(table, wait, 64 * wait + pick(PLACES_OF_A_WAIT) / 3,
			   (CONNECTIONS - BUSY_CPUS) * NS_PER_SECOND / WAITS_PER_SECOND);
	}
	return table;
}

int main(int argc, char **argv)
{
	if (argc != 3)
		return 2;
	struct recorder *recorder =
		recorder_open(&(struct recorder_options){ argv[1], .scope = "in a model" }, &schema);
	uint64_t seconds = (uint64_t)(strtod(argv[2], NULL) * 3600), samples = 0;
	struct arena arena = { 0 };
	int failed = !recorder;

	make_names(&arena);
	for (uint64_t second = 1; second <= seconds && !failed; second++) {
		struct table *change = make_second();
		struct period period = { .time_ns = START_NS + second * NS_PER_SECOND, .length_ns = NS_PER_SECOND };

		samples += totals_count_hits(change);
		failed = recorder_add(recorder, change, &period, &(struct summary){ .schema = &schema });
		table_free(change);
	}
	recorder_close(recorder);
	arena_free(&arena);
	printf("%" PRIu64 "\n", samples);
	return failed ? error_report() : 0;
}
