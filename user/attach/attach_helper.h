/*
 * The kernel cannot write to another process's memory for a thread that has SIGKILL pending. If that arrives while a
 * uprobe is being attached or detached, its breakpoints and its semaphore stay in the target for good. So those two
 * steps run in a short-lived process of their own, which a signal for the tracer does not reach.
 */
#pragma once

/* Runs the function with our memory and descriptors, and gives its result. */
int attach_helper_call(int (*function)(void *), void *argument);
/* Closes a link, and returns once the kernel has removed its probes. */
void attach_helper_close(int descriptor);
