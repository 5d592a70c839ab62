/* Names for values that are addresses in the kernel's code, as a timer's callback is. */
#pragma once

#include <stdint.h>

/* "hrtimer_wakeup", or "alloc_pipe_info+0x63"; NULL if it has none. The text lasts as long as the process. */
const char *kernel_code_name(uint64_t address);
