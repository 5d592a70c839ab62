/* tracereport's command line, parsed, and the two reports that it makes. */
#pragma once

#include "output/layout.h"
#include "store/recording/source.h"

/* A recording, and the part of it to read. */
struct report_input {
	const char *path;
	struct typed_time from, to;
};

struct tracereport_options {
	struct arena arena;
	struct report_input input, other; /* the latter has no path without --diff */
	string_list by;
	const struct filter *filter;
	const char *filter_text, *format, *output_path;
	uint64_t top, interval_ns;
	struct layout layout;
};

int tracereport_show(struct tracereport_options *options);
int tracereport_diff(struct tracereport_options *options);
