/*
 * Where results go, in any format. Open it, give it results, then the summary, and close it.
 * A failed write is sticky: that call and all later ones return -1 with the error set. Ignore SIGPIPE.
 */
#pragma once

#include <signal.h>

#include "output/content.h"
#include "output/layout.h"
#include "report/call_graph.h"
#include "report/intervals.h"
#include "report/listed_probe.h"
#include "report/profile.h"
#include "report/table.h"
#include "report/timeline.h"

/*
 * Formats are "text" (also NULL), "json", "folded", "flame", "html", "pprof", "perfetto" and "prometheus".
 * Fails, naming what would work, unless the format exists and can show all of `content`.
 */
int output_check(const char *name, unsigned content);
/* Whether the format draws whole stacks of a profile. The others need only the innermost frame. */
bool output_wants_stacks(const char *name);

/* Whether it has the address and the line of each frame. */
bool output_wants_places(const char *name);

/* Whether it draws the totals over time. */
bool output_wants_timeline(const char *name);

struct output_options {
	const char *format;
	const char *path; /* see output_begin(); if NULL, `fd` is written to, and left open */
	int fd;
	/* Once this is non-zero, a reader that takes nothing for a moment is given up on. May be NULL. */
	const volatile sig_atomic_t *stopping;
	const char *title;	/* of a flame graph; the `trace` label of metrics. May be NULL. */
	const char *scope;	/* "in process 12 (postgres)", for a page's title. May be NULL. */
	uint64_t start_unix_ns; /* when tracing began, for pprof and metrics; 0 if unknown */
	bool is_quiet;		/* no summary line and no warnings on standard error */
	struct layout layout;
};

struct output;

/* Fails if the path cannot be written to, but leaves it as it is. */
struct output *output_open(const struct output_options *options);
/* Creates the file if it is missing. output_close() removes it again, unless the output has begun. */
int output_create(struct output *output);
/* Creates or empties the file, as the first result or the summary also does. A failure shows in the next call. */
void output_begin(struct output *output);
/* Whether there is a file that has not been begun. */
bool output_is_untouched(const struct output *output);

/* How long the trace ran. Tell it before the final totals. */
void output_set_duration(struct output *output, uint64_t duration_ns);

/* For a format that wants one, before the final totals. It is not copied. */
void output_set_timeline(struct output *output, const struct timeline *timeline);

/* The order that --sort asks tables to be put in. */
enum figure output_order(const struct output *output);

int output_event(struct output *output, const struct event *event);
int output_call_tree(struct output *output, const struct call_tree *tree);
/* Rows come out in the table's order: call table_sort() or table_keep_top() first. Both of these flush. */
int output_table(struct output *output, const struct table *table, const struct period *period);
int output_profile(struct output *output, const struct profile *profile, const struct period *period);
int output_listed_probe(struct output *output, const struct listed_probe *probe, bool is_verbose);

/* Writes what is buffered. Call it whenever the source of events runs dry. */
int output_flush(struct output *output);
/* Whether writing failed because the reader closed its pipe, as `head` does, which deserves no message. */
bool output_reader_left(const struct output *output);

/*
 * Ends the results; call it even after a failed write. `summary->events` counts every event that was given to the
 * output, whatever the call returned: those that were dropped here are moved to `lost`. Standard error gets the text
 * format's summary line, and in every format a warning for each kind of loss.
 */
int output_summary(struct output *output, const struct summary *summary);
/* Flushes and frees. Takes NULL too. */
int output_close(struct output *output);
