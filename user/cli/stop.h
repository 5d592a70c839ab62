/* Ctrl-C, SIGTERM and SIGHUP end a command in good order. */
#pragma once

#include <poll.h>
#include <signal.h>
#include <stdint.h>

/* How many of them have come. */
extern volatile sig_atomic_t stop_requests;

void stop_on_signals(void);
/* The same for one more. */
void stop_on_signal(int number);
/* Like poll(), but returns at once if more than `seen` stops have been requested, however close to the call. */
void poll_until_stop(struct pollfd *descriptors, size_t count, uint64_t timeout_ns, int seen);
