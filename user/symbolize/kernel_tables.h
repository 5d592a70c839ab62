/*
 * Decides which files BPF gets unwind tables for, and when. A stack that meets a file with no table is copied to the
 * tracer, which is right but slow, so tables are made ahead of need wherever stacks can come fast.
 *
 * Only the main thread uses it. Each function takes NULL, for a trace that has no tables, and none can fail: a file
 * that gets no table is unwound from copies.
 */
#pragma once

#include "loader/loader.h"
#include "sys/proc/mappings.h"
#include "target/targets.h"

struct kernel_tables;

/* NULL, with an error. Makes the tables of the files that are known before the trace starts. */
struct kernel_tables *kernel_tables_new(struct loader *loader, struct targets *targets);
void kernel_tables_free(struct kernel_tables *tables);

/* A process has mapped code. `owner` is any address that stands for that file from now on. */
void kernel_tables_note_mapping(struct kernel_tables *tables, const void *owner, pid_t pid,
				const struct mapping *mapping);
/* A copy of a stack has come with a frame in that file. */
void kernel_tables_note_copy(struct kernel_tables *tables, const void *owner);
