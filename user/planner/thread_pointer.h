/*
 * BPF finds thread-locals by the kernel's copy of the thread pointer. On arm64 a program's main thread sets the
 * register with no system call, and that copy is out of date until its next context switch, which a busy thread may not
 * have for seconds. So the program is held at its start, and follow/preempt.h makes that switch.
 */
#pragma once

#include "probe/sites.h"
#include "target/targets.h"

/* Call it when the plan has its settings. The new sites have yet to be placed. */
void hold_for_thread_pointer(struct sites *sites, const struct targets *targets);
