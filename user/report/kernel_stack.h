/* The kernel's part of a stack. */
#pragma once

#include "report/model.h"
#include "sys/kernel_symbols.h"

/* Writes up to PROBEKIT_MAX_KERNEL_FRAMES frames, without the tracer's own, and gives the count. */
size_t kernel_stack_name(struct kernel_symbols *symbols, const struct probekit_stack_head *head, struct frame *frames);
/* How many of the innermost frames belong to tracing. */
size_t kernel_stack_tracer_frames(const struct frame *frames, size_t count);
