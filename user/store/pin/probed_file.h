/*
 * The files that a detached trace has its uprobes in, and what has become of them.
 *
 * The kernel keeps a uprobe by inode and offset, with a copy of the instruction that was there. If the file is
 * overwritten in place, as cp does, the next process to map it gets a breakpoint in the middle of the new code, and
 * then runs the old instruction. If the path is given to another file, as by rename(), the probes stay with the old
 * inode, and new processes are not counted. With no tracer left, only a reader can notice either.
 */
#pragma once

#include "base/vec.h"
#include "binary/elf/binary.h"
#include "probekit/pinned.h"

struct probed_file {
	struct probekit_file_stamp stamp;
	const char *path;
};

typedef VEC(struct probed_file) probed_file_list;

/* From the harmless to the dangerous. */
enum file_change {
	FILE_UNCHANGED,
	FILE_UNKNOWN, /* this process cannot reach it, or cannot read it */
	FILE_DELETED,
	FILE_REPLACED,
	FILE_OVERWRITTEN,
};

struct probed_file probed_file_describe(const struct binary *elf, struct arena *arena);
/* False if the file has no second name. If it has, a deployment may point a symbolic link on the way at a new file. */
bool probed_file_find_alias(const struct binary *elf, const struct probed_file *file, struct arena *arena,
			    struct probed_file *alias);
/* An alias is only ever unchanged or replaced. */
enum file_change probed_file_check(const struct probed_file *file);
/* "overwritten" */
const char *file_change_name(enum file_change change);
