/* With --wall=sample, a thread that has BPF look at the threads that are off the CPU. See bpf/looks.h. */
#pragma once

#include <semaphore.h>

#include "attach/attacher.h"
#include "base/thread.h"

/* Set the first, and leave the rest zero. Every function does nothing in another kind of trace. */
struct looks {
	struct attacher *attacher;

	int link;
	void *buffer;
	struct thread thread;
	bool has_thread;
	sem_t must_end;

	_Atomic uint64_t unseen_ns; /* that no look stands for */

	/* The thread's own, until it has ended. */
	uint64_t periods, rounds, late_rounds;
	bool has_priority;
	int cause; /* of a failure, which ended it */
};

int looks_attach(struct looks *looks);
int looks_start(struct looks *looks);
void looks_stop(struct looks *looks);
/* The rounds that were left out, as the thread could not run. */
uint64_t looks_missed(const struct looks *looks);
/* After looks_stop(): says what makes the result less exact than was asked for. */
void looks_warn(const struct looks *looks);
void looks_close(struct looks *looks);
