/* What a profile is made of: the samples of a perf event, and the waits between two context switches. */
#pragma once

#include "probe/kind.h"

extern const struct probe_kind sample_kind;
extern const struct probe_kind off_cpu_kind;
