/*
 * Turns stacks from the kernel into named frames. It follows the address spaces of the processes that it is given, and
 * of their descendants, so that an address is named by what was mapped there at the time, even after the process exits.
 */
#pragma once

#include <sys/types.h>

#include "loader/result_maps.h"
#include "report/table.h"
#include "snapshot.h"

struct kernel_tables;
struct symbolizer;

enum symbolizer_scope {
	SYMBOLIZE_PINNED, /* follows nothing, and needs no privilege */
	SYMBOLIZE_ADDED,  /* the processes that are added or turn up in a stack, and their later descendants */
	SYMBOLIZE_ALL,	  /* also every process that execs or maps code from now on: for -a and --cgroup */
};

/* Cannot fail: where the kernel will not report mappings, it warns and makes do with /proc. */
struct symbolizer *symbolizer_new(enum symbolizer_scope scope);
/* Keeps the frames of probes' own work in the samples that interrupted it. */
void symbolizer_serve_profile(struct symbolizer *symbolizer);
/* Gives frames their `place`. Call it before any stack is named. */
void symbolizer_keep_places(struct symbolizer *symbolizer);
/* From now on, tells them of the files that turn up. They may be NULL. */
void symbolizer_keep_tables(struct symbolizer *symbolizer, struct kernel_tables *tables);
/* Call it before any process is added. Python frames that BPF does not take are warned of, unless `declined`. */
void symbolizer_follow_python(struct symbolizer *symbolizer, const struct python_maps *maps, bool declined);
/* For a profile's final table, which it replaces: see late_names.h. */
struct table *symbolizer_name_late(struct symbolizer *symbolizer, struct table *table);
void symbolizer_free(struct symbolizer *symbolizer);

/* A running process, or a launched child before its release. One that has gone is ignored. */
void symbolizer_add_process(struct symbolizer *symbolizer, pid_t pid);
/* Call symbolizer_poll() when this is readable, so that files are opened while they are there. It may be -1. */
int symbolizer_descriptor(const struct symbolizer *symbolizer);
void symbolizer_poll(struct symbolizer *symbolizer);
/*
 * A promise that no stack from before `time_ns` is still to come: frees what only those would need.
 * Call it about once a second.
 */
void symbolizer_forget_before(struct symbolizer *symbolizer, uint64_t time_ns);

/*
 * Each of the four below polls first if it must. Its result lasts until the next of them is called; the strings in the
 * frames last as long as the symbolizer.
 */

/* `user` has head->user_count addresses, innermost first. */
const struct stack *symbolizer_name(struct symbolizer *symbolizer, const struct probekit_stack_head *head,
				    const __u64 *user);
/* The same for frames that were unwound by tables, and so have the flags of unwind_tables.h. */
const struct stack *symbolizer_name_unwound(struct symbolizer *symbolizer, const struct probekit_stack_head *head,
					    const __u64 *frames, size_t count);
/* The caller has checked that snapshot->size bytes of data follow it. */
const struct stack *symbolizer_unwind(struct symbolizer *symbolizer, const struct pk_snapshot *snapshot);
const struct stack *symbolizer_name_pinned(struct symbolizer *symbolizer, const struct probekit_stack *stack);

/* Gives the stack that was last named, with the Python frames that BPF took along with it. `id` may be 0. */
const struct stack *symbolizer_add_python(struct symbolizer *symbolizer, uint64_t id);
/* The same for a pin, by the number of the stack itself. */
const struct stack *symbolizer_add_pinned_python(struct symbolizer *symbolizer, uint64_t stack_id);

/* Where symbolizer_name_pinned() may find the file with a build ID, which is padded with zeros. */
void symbolizer_add_hint(struct symbolizer *symbolizer, const __u8 build_id[PROBEKIT_BUILD_ID_SIZE], const char *path);
