/*
 * Runs engine_follow() on a thread of its own.
 *
 * A traced thread that has loaded a library waits in BPF until we have probed it (bpf/hold.h). The main thread cannot
 * promise to be prompt: a write blocks for as long as its reader pauses, and naming stacks can take seconds. So this
 * thread answers the kernel's control events, and does no output at all. Its messages wait for the main thread.
 *
 * It changes the engine and the plan. While it runs, the main thread needs the lock for any part of them that can
 * change, and must do nothing under the lock that can block.
 */
#pragma once

#include "engine/engine.h"

struct follower;

/*
 * NULL, with an error. The thread is not started yet, but the lock works. If no thread can be had, follower_check()
 * does the following, and returns early once `stopping` is set.
 */
struct follower *follower_new(struct engine *engine, const volatile sig_atomic_t *stopping);
void follower_start(struct follower *follower);
/* Ends the thread, and prints what it had yet to say. Takes NULL too. */
void follower_free(struct follower *follower);

/* Messages that are logged under the lock are printed by follower_unlock(). */
void follower_lock(struct follower *follower);
void follower_unlock(struct follower *follower);

/* When this is readable, call follower_check(). */
int follower_descriptor(const struct follower *follower);
/* Prints the thread's messages. Fails, with its error, once engine_follow() has failed. */
int follower_check(struct follower *follower);
