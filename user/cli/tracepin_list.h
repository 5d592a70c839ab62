/* tracepin list: finds the traces under a folder, or on every BPF file system. */
#pragma once

#include "cli/tracepin_options.h"

int tracepin_list(struct tracepin_options *options);
