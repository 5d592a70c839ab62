/* Measures what this kernel gives a kprobe_multi probe at a function's return. bpf/kernel_depth.h says why. */
#pragma once

#include "loader/loader.h"

/*
 * Tells BPF how to pair such a return with its entry, and sets whether the kernel can unwind its stack from one.
 * Gives 0 or an errno, which is EPROTO if the two cannot be paired.
 */
int return_calibration_run(struct loader *loader, bool *has_stacks);
