/* Which code was where in which process, at any time since it was first followed. */
#pragma once

#include "symbolize/jit.h"
#include "symbolize/kernel_tables.h"
#include "symbolize/regions.h"
#include "sys/kernel/sideband.h"

/* A process, from its fork or exec to its next exec or its exit. */
struct address_space;

/* Set `modules`, and leave the rest zero. */
struct address_spaces {
	struct modules *modules;
	struct kernel_tables *tables; /* or NULL */
	struct hashmap by_pid;	      /* the latest of each pid */
	struct hashmap unreadable;    /* modules that stand for files since rewritten, by path */
	uint64_t read_ns;	      /* when /proc was last read for any of them */
};

void address_spaces_free(struct address_spaces *spaces);
bool address_spaces_follow(const struct address_spaces *spaces, pid_t pid);
/* Reads a process from /proc, unless it is followed already. */
void address_spaces_add(struct address_spaces *spaces, pid_t pid);
void address_spaces_apply(struct address_spaces *spaces, const struct sideband_record *record);
/* Records were missed from that time on: each process that still runs is read again at its next use. */
void address_spaces_note_lost_records(struct address_spaces *spaces, uint64_t since_ns);
void address_spaces_forget_before(struct address_spaces *spaces, uint64_t time_ns);

/*
 * Adds the process if it must. NULL if nothing is known of it at that time. If this moves `read_ns`, apply the records
 * up to then and call it again: /proc tells of now, and only they can tell what was different before.
 */
struct address_space *address_space_at(struct address_spaces *spaces, pid_t pid, uint64_t time_ns);
/* NULL where there was no code, or it is not known which. */
const struct region *address_space_region(const struct address_space *space, uint64_t address, uint64_t time_ns);
struct jit_map *address_space_jit_map(struct address_space *space);
