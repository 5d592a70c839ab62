#pragma once

#include <pthread.h>

/* Starts a thread that leaves signals to the main one, whose waits Ctrl-C must interrupt. Gives 0 or an errno. */
int thread_start(pthread_t *thread, void *(*run)(void *argument), void *argument);
