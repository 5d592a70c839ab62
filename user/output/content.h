/* What a command is going to ask of a format, and what a format can show. */
#pragma once

enum output_content {
	OUTPUT_EVENTS = 1 << 0,
	OUTPUT_SPANS = 1 << 1,
	OUTPUT_CALL_TREES = 1 << 2,
	OUTPUT_TOTALS = 1 << 3,		 /* with no stack among the keys */
	OUTPUT_TOTALS_BY_STACK = 1 << 4, /* instead of OUTPUT_TOTALS */
	OUTPUT_PROFILE = 1 << 5,
	OUTPUT_INTERVALS = 1 << 6, /* besides totals or a profile */
	OUTPUT_LISTING = 1 << 7,
};
