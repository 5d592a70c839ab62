/*
 * Watches each probed file for writers, and keeps new probes out of one that has been opened for writing.
 * follow/overwrites.c says why, and answers the writers.
 */
#pragma once

#include "attach/uprobes.h"
#include "follow/replacements.h"
#include "sys/proc/file_watch.h"

struct guarded_file {
	const struct plan_file *file;
	struct file_watch watch;
	enum file_news state; /* it has probes only while this is FILE_IS_SAME */
	struct replacement_watch replacement;
	bool is_listed;
};

/* Set the first two, and leave the rest zero. */
struct file_guards {
	struct uprobes *uprobes;
	struct live_schema *schema;
	struct arena arena;
	struct file_watcher watcher;
	VEC(struct guarded_file *) files;
	string_list changed_paths; /* of the files that have lost their probes, for good or for a while */
};

/* From then on, `watcher.ready` is readable when a writer is waiting, or when `other_descriptor` is readable. */
int file_guards_open(struct file_guards *guards, int other_descriptor);
/* Lets all writers go on, so call it only once every link is closed. */
void file_guards_close(struct file_guards *guards);

/* Call it before the file's first probe is attached. */
void file_guards_add(struct file_guards *guards, const struct plan_file *file);
void file_guards_set_state(struct file_guards *guards, struct guarded_file *guarded, enum file_news state);
/* Lists the file as changed, and marks the rows that depend on it as partial. */
void file_guards_mark_results(struct file_guards *guards, struct guarded_file *guarded);
