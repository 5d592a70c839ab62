/* The kernel's part of a stack. */
#pragma once

#include "report/model.h"
#include "sys/kernel/kernel_symbols.h"

/*
 * Writes up to PROBEKIT_MAX_KERNEL_FRAMES frames, and gives the count. Those that are there only because we trace are
 * left out, except from a profile's samples: what a probe costs must not be shown as the probed function's own time.
 */
size_t kernel_stack_name(struct kernel_symbols *symbols, const struct probekit_stack_head *head, bool is_for_profile,
			 struct frame *frames);
/* Whether those frames are only the traced function, as the kernel could not unwind from there. */
bool kernel_stack_lacks_callers(const struct frame *frames, size_t count);
/* How many of the innermost frames belong to tracing. */
size_t kernel_stack_tracer_frames(const struct frame *frames, size_t count);
