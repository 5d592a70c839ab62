/* Which code was where in which process, at any time since it was first followed. */
#pragma once

#include "report/binary.h"
#include "report/jit.h"
#include "sys/sideband.h"

enum region_kind {
	REGION_FILE,
	REGION_ANONYMOUS,
	REGION_UPROBES, /* the kernel's trampolines */
};

struct region {
	uint64_t start, end, offset;
	uint64_t from_ns, until_ns;
	struct binary *binary; /* of a REGION_FILE */
	enum region_kind kind;
};

/* A process, from its fork or exec to its next exec or its exit. */
struct address_space;

/* Set `binaries`, and leave the rest zero. */
struct address_spaces {
	struct binaries *binaries;
	struct map by_pid; /* the latest of each pid */
	uint64_t generation;
};

void address_spaces_free(struct address_spaces *spaces);
bool address_spaces_follow(const struct address_spaces *spaces, pid_t pid);
/* Reads a process from /proc, unless it is followed already. */
void address_spaces_add(struct address_spaces *spaces, pid_t pid);
void address_spaces_apply(struct address_spaces *spaces, const struct sideband_record *record);
/* Records were missed: each process that still runs is read again at its next use. */
void address_spaces_doubt(struct address_spaces *spaces);
void address_spaces_forget_before(struct address_spaces *spaces, uint64_t time_ns);

/* Adds the process if it must. NULL if nothing is known of it at that time. */
struct address_space *address_space_at(struct address_spaces *spaces, pid_t pid, uint64_t time_ns);
/* NULL where there was no code. */
const struct region *address_space_region(const struct address_space *space, uint64_t address, uint64_t time_ns);
struct jit_map *address_space_jit_map(struct address_space *space);
