/* What a format implements. It appends to the writer's buffer, and need not care whether writing fails. */
#pragma once

#include "output/content.h"
#include "output/layout.h"
#include "output/writer.h"
#include "report/call_graph.h"
#include "report/intervals.h"
#include "report/listed_probe.h"
#include "report/profile.h"
#include "report/timeline.h"

struct output;

/* A hook may be NULL if the format has nothing to do there, or if `shows` rules it out. */
struct format {
	const char *name;
	unsigned shows; /* of enum output_content */
	size_t state_size;
	bool wants_timeline; /* in the output's `timeline`, by the time of the final totals */
	void (*begin)(struct output *output);
	void (*event)(struct output *output, const struct event *event);
	void (*call_tree)(struct output *output, const struct call_tree *tree);
	void (*table)(struct output *output, const struct table *table, const struct period *period);
	void (*profile)(struct output *output, const struct profile *profile, const struct period *period);
	/* Stands for both of those in a format that draws stacks. `profile` is NULL for plain totals. */
	void (*paths)(struct output *output, const struct table *table, const struct profile *profile);
	void (*listed_probe)(struct output *output, const struct listed_probe *probe, bool is_verbose);
	void (*summary)(struct output *output, const struct summary *summary);
	void (*end)(struct output *output);
};

struct output {
	const struct format *format;
	void *state; /* the format's own: `state_size` bytes, zeroed at first */
	char *title, *scope;
	uint64_t start_unix_ns, duration_ns;
	bool is_quiet;
	struct layout layout;
	const struct timeline *timeline; /* NULL if the source has none, as with a pin */
	uint64_t other_hits;		 /* in the other rows so far */
	struct summary counters;	 /* from output_summary() on; only its numbers stay valid */
	struct writer writer;
};

extern const struct format text_format, json_format, folded_format, flame_format, html_format, pprof_format,
	perfetto_format, prometheus_format;
