/*
 * Threads that never end before the process does. One that is already ending when SIGKILL comes keeps that signal
 * pending, and if it is then the last to let go of the links, their breakpoints stay: see attach/attach_helper.h.
 */
#pragma once

#include <pthread.h>
#include <semaphore.h>

struct thread {
	pthread_t id;
	void (*run)(void *argument);
	void *argument;
	sem_t has_returned;
};

/* Starts a thread that leaves signals to the main one, whose waits Ctrl-C must interrupt. Gives 0 or an errno. */
int thread_start(struct thread *thread, void (*run)(void *argument), void *argument);
/* Waits until `run` has returned. The thread then sleeps for good, and `thread` can be freed. */
void thread_await(struct thread *thread);
