/* tracepin's command line, parsed. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/vec.h"
#include "output/layout.h"

struct tracepin_options {
	struct arena arena;
	const char *folder; /* NULL for a list of all */
	const char *format, *output_path;
	string_list files, debug_folders;
	uint64_t top, interval_ns, duration_ns;
	struct layout layout;
	bool is_for_metrics;
};
