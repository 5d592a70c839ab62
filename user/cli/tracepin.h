/* tracepin's command line, and what its subcommands share. */
#pragma once

#include "report/model.h"
#include "store/pin/reader.h"

struct tracepin_options {
	struct arena arena;
	const char *folder; /* NULL for a list of all */
	const char *format, *output_path;
	string_list files;
	uint64_t top, interval_ns, duration_ns;
	bool is_for_metrics;
};

int tracepin_list(struct tracepin_options *options);
int tracepin_show(struct tracepin_options *options);

/*
 * For a detached trace: warns of each probed file that has changed, marks its rows until the next pinned_update(), and
 * lists it in `summary`, whose other fields are left alone. Gives the worst change.
 */
enum file_change check_probed_files(struct pinned *pinned, struct arena *arena, struct summary *summary);

/* "2026-03-01 14:05:09", in local time. */
const char *describe_start(const struct pinned *pinned, struct arena *arena);
