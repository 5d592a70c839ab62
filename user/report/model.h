/* Results as the output formats get them: decoded, named, and free of anything BPF. All text in them is untrusted. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/vec.h"
#include "probekit/pinned.h"

/* Holds every signed and every unsigned 64-bit value, and their sums. */
typedef __int128 wide_int;

/* A part of a file that holds code. Addresses are link-time ones. */
struct code_segment {
	const char *path, *build_id; /* in hex; "" if there is none */
	uint64_t start, end, offset;
	bool is_program; /* and not a library */
};

/* All that is known of where a frame is, for a format from which it can be named again elsewhere. */
struct code_place {
	const char *function, *source;	    /* each is NULL if unknown */
	uint32_t line;			    /* 0 if unknown */
	const struct code_segment *segment; /* NULL for a Python frame */
	uint64_t address;		    /* in a caller, of the call's last byte */
};

enum frame_kind {
	FRAME_NATIVE,
	FRAME_INTERPRETER, /* native code in the file that holds Python */
	FRAME_EVALUATOR,   /* the function there that runs Python code */
	FRAME_PYTHON,	   /* `function` is "name (file:line)" */
};

struct frame {
	const char *function; /* demangled; "file+0xSTART" if only its bounds are known; else NULL */
	const char *file;     /* a path, "[kernel]", "[vdso]", a build ID in hex; NULL if unknown */
	uint64_t offset;      /* into the function if that is known, else into the file, else the address */
	bool is_kernel;
	bool is_inlined; /* in the next frame, whose `offset` it has */
	enum frame_kind kind;
	/* NULL unless the format wants it. It is the symbolizer's, and is never copied. Rows differ by it. */
	const struct code_place *place;
};

/* Innermost frame first, so kernel frames come before user frames. */
struct stack {
	const struct frame *frames;
	size_t count;
	bool is_cut; /* outer frames are missing */
};

enum cell_kind {
	CELL_UNREADABLE,
	CELL_INTEGER,
	CELL_REAL,
	CELL_TEXT,
	CELL_STACK,
	CELL_NULL, /* a string whose pointer is NULL */
};

struct cell {
	enum cell_kind kind;
	enum probekit_style style; /* how text output shows an integer or a real; JSON has plain numbers */
	wide_int integer;
	double real;
	const char *text; /* of CELL_TEXT; or an integer's enumerator, which every format shows in its place */
	size_t length;
	bool is_cut;
	const struct stack *stack;
};

enum call_role {
	CALL_PLAIN,	    /* not part of a call graph */
	CALL_INNER,	    /* a call under a root that has not returned yet */
	CALL_ROOT,	    /* ends its thread's graph, which is kept */
	CALL_REJECTED_ROOT, /* ends its thread's graph, which is dropped */
};

/* A hit or a finished span. What it points to lasts only for the call that it is passed to. */
struct event {
	uint64_t time_ns; /* of the hit, or of the span's start */
	uint64_t duration_ns;
	bool is_span, is_unfinished;
	bool may_overlap; /* a span that need not nest with the others of its thread */
	enum call_role call_role;
	const char *probe;
	uint32_t pid, tid, cpu;
	const char *comm;
	size_t value_count;
	const char *const *names; /* each value as it was typed */
	const struct cell *values;
};

struct schema;

/* What the closing summary says. */
struct summary {
	uint64_t events; /* printed or totalled */
	uint64_t lost;
	uint64_t unfinished;
	bool reports_unfinished; /* --unfinished */
	uint64_t unreported;	 /* those of `unfinished` that it could not report, as they were no longer stored */
	uint64_t endless;	 /* those of `unfinished` that were calls of a function that never returns */
	uint64_t missed; /* hits that never reached the filter: skipped by the kernel, or without working space */
	uint64_t undecided, untracked, stacks_lost, stacks_degraded, unbucketed; /* as in struct probekit_counters */
	uint64_t unprepared;							 /* likewise */
	uint64_t calls_dropped;	   /* left out of call trees for want of room; also counted in `lost` */
	uint64_t unmatched;	   /* ends that found no open span */
	bool is_old_pin;	   /* pinned by a release that counted neither `unmatched` nor `unheld` */
	uint64_t unheld;	   /* times that a process went on before its new code was probed */
	string_list changed_files; /* the paths of probed files that changed during the trace */
	string_list file_changes;  /* how each did: see summary_file_change() */
	size_t unchecked_files;	   /* probed files that tracepin cannot reach, and so may have changed */
	string_list options_seen;  /* the `needed_option` of each probe that has had an event */
	uint64_t elapsed_ns;
	const struct schema *schema; /* tells which probes are partial; may be NULL */
	bool is_pinned, has_stopped; /* for tracepin */
};

/* A running tracer sees only files that are overwritten, and leaves `file_changes` empty. */
static inline const char *summary_file_change(const struct summary *summary, size_t index)
{
	return index < summary->file_changes.count ? summary->file_changes.items[index] : "overwritten";
}

/* The length of `text`, where an enumerator may leave `length` at 0. */
size_t cell_text_length(const struct cell *cell);
/* An order of cells for sorting rows. Stacks go by the names of their frames. */
int cell_compare(const struct cell *left, const struct cell *right);

/* A deep copy in one block of event_clone_size() bytes, for free(). */
struct event *event_clone(const struct event *event);
size_t event_clone_size(const struct event *event);
