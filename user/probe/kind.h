/*
 * A kind of probe. Each is a file that fills in one of these, and probe/kinds.c says which spelling leads to which.
 * An operation may be NULL where its comment says what that means.
 *
 * Attaching is not here, as the plan is plain data: `place` adds to the list of a mechanism, such as a file's uprobes,
 * and user/attach has a file for each of those.
 */
#pragma once

#include "base/match.h"
#include "probe/point.h"

struct placement;

/* Where a point is, for telling it from others. Points at one place share their sites. */
struct place {
	const void *file;
	uint64_t address;
	uint64_t variant; /* tells apart what shares an address, as an entry and its return do */
};

/* What a listing shows of a point, and sorts it by. */
struct point_details {
	uint64_t address, semaphore_address;
	const char *module;   /* of the kernel; else NULL */
	const char *operands; /* of a marker; else NULL */
};

struct probe_kind {
	bool is_function;     /* it has an entry and a return */
	bool is_in_kernel;    /* its types are the kernel's; and a glob may match thousands that cannot be traced */
	bool needs_each_name; /* a point that cannot be traced is an error, unless a glob found it */

	/* Resolve. Appends the points, or fails with near matches. What may be loaded later gives none. */
	int (*find)(struct finder *finder, const struct probe_spec *probe, point_list *points);
	/* Whether it is also sought in the files that are loaded while the trace runs. NULL: never. */
	bool (*may_come_later)(const struct request *request, const struct probe_spec *probe);
	void (*find_in_file)(struct finder *finder, const struct probe_spec *probe, struct target_file *file,
			     point_list *points);
	bool (*is_excluded_by)(const struct point *point, const struct probe_spec *excluded);
	/* As a user would type it. */
	const char *(*spelling)(const struct point *point, struct arena *arena);
	/* Why it cannot be traced, or NULL. NULL: it always can. */
	const char *(*obstacle)(const struct point *point);

	/* Listing. NULL: it has only point->address. */
	struct point_details (*details)(const struct point *point);
	/* Its declaration in C. NULL: it has none. */
	const char *(*prototype)(struct finder *finder, const struct point *point, struct arena *arena);

	/* Arguments. Fills in point->arguments, and gives whether those are all that it has. NULL: it has none. */
	bool (*declare_arguments)(struct finder *finder, struct point *point);
	/* Appends the local variables that are in scope there, each name once. NULL: it has none. */
	void (*declare_locals)(struct finder *finder, const struct point *point, argument_list *locals);
	/* Argument N by the calling convention. NULL: there is none beyond those that are declared. */
	int (*undeclared_argument)(struct point *point, unsigned index, struct argument *argument);
	struct argument (*result)(struct finder *finder, const struct point *point);
	/* Whether its pointers may lead into the kernel. NULL: they may not. */
	bool (*may_read_kernel)(const struct point *point);
	/* The value `ip`: the address at link time, under the name of the code there. NULL: it has no fixed one. */
	struct label (*code_label)(const struct point *point, struct arena *arena);
	/* What to do about a value's name that it lacks, where its arguments have no names. */
	const char *naming_hint;

	/* Spans. Appends the points that close `start`, and gives any name that they share. NULL: it has none. */
	const char *(*find_ends)(struct finder *finder, const struct point *start, bool may_add_files,
				 point_list *ends);
	/* Fails if the return cannot be seen. `steers` for a gate, a mark or a phase. NULL: it always can. */
	int (*check_return)(struct placement *placement, const struct point *point, bool steers);

	/* Place. */
	struct place (*place_of)(const struct point *point);
	/* Fills in what a new site has from its point alone. NULL: nothing. */
	void (*describe_site)(const struct point *point, struct pk_site *site);
	/* Adds the sites that one needs beside it, before any is placed. NULL: none. */
	int (*prepare)(struct placement *placement, uint32_t site);
	/* Adds the site to what the plan attaches. NULL: the settings name it. */
	int (*place)(struct placement *placement, uint32_t site);
};

static inline struct place place_in_file(const struct point *point)
{
	return (struct place){ point->file, point->address, point->is_return };
}

/* Any kind of --exclude names a function by its name alone. */
static inline bool function_is_excluded_by(const struct point *point, const struct probe_spec *excluded)
{
	return excluded->name && glob_matches(excluded->name, point->name);
}
