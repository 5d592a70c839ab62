/*
 * A uprobe belongs to an inode and an offset, and keeps its own copy of the instruction there. `cp` writes a new
 * program into the same inode, and the kernel then puts the old breakpoint, and runs the old instruction, in the middle
 * of the new code. So a writer waits (see sys/proc/file_watch.c) until every link on the file is closed. If it leaves
 * the file as it was, the probes go back.
 */
#include "follow/overwrites.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "engine/parts.h"
#include "loader/features.h"
#include "plan/partial.h"
#include "store/pin/pin.h"
#include "sys/proc/file_watch.h"

/* Between the checks that nothing has asked for. */
#define CHECK_INTERVAL_NS (40 * NS_PER_MS)
/* Without uprobe_multi each takes up to 0.1 s to remove, and by default a lease holds a writer for 45 s. */
#define MOST_SLOW_UPROBES 450

struct guarded_file {
	const struct plan_file *file;
	struct file_watch watch;
	enum file_news state; /* it has probes only while this is FILE_IS_SAME */
	bool is_listed, has_name;
};

struct overwrites {
	struct arena arena;
	struct file_watcher watcher;
	VEC(struct guarded_file *) files;
	string_list paths;
	uint64_t next_check_ns;
};

struct overwrites *overwrites_new(int notices)
{
	struct overwrites *overwrites = xcalloc(1, sizeof(*overwrites));

	if (file_watcher_open(&overwrites->watcher) == 0 && epoll_ctl(overwrites->watcher.ready, EPOLL_CTL_ADD, notices,
								      &(struct epoll_event){ .events = EPOLLIN }) == 0)
		return overwrites;
	fail_to_attach("the target", errno);
	overwrites_free(overwrites);
	return NULL;
}

void overwrites_free(struct overwrites *overwrites)
{
	if (!overwrites)
		return;
	vec_each(guarded, &overwrites->files)
		file_watch_release(&(*guarded)->watch);
	file_watcher_close(&overwrites->watcher);
	arena_free(&overwrites->arena);
	free(overwrites);
}

int overwrites_descriptor(const struct overwrites *overwrites)
{
	return overwrites->watcher.ready;
}

/* What follows, such as symbols and debug information, never reaches a process. */
static uint64_t loaded_length(const struct binary *elf)
{
	uint64_t length = 0;

	vec_each(segment, &elf->segments)
		if (segment->p_type == PT_LOAD)
			length = MAX(length, segment->p_offset + segment->p_filesz);
	return length;
}

static const char *why_no_lease(int refusal)
{
	if (refusal == EAGAIN)
		return "it is open for writing";
	return refusal == EACCES ? "that takes its owner, or CAP_LEASE" : "its file system grants no lease";
}

static void mark_results(struct engine *engine, struct guarded_file *guarded)
{
	struct overwrites *overwrites = engine->overwrites;

	if (guarded->is_listed)
		return;
	guarded->is_listed = true;
	vec_push(&overwrites->arena, &overwrites->paths, guarded->file->target->elf->path);
	plan_mark_file_partial(engine->plan, engine_update_schema(engine), guarded->file, PROBEKIT_PARTIAL_OVERWRITTEN);
	(void)pin_describe(engine);
}

void overwrites_guard(struct engine *engine, const struct plan_file *file)
{
	struct overwrites *overwrites = engine->overwrites;

	/* No tracer will be left to guard it, which store/pin/pin.c warns of. */
	if (engine->request->detaches)
		return;
	struct guarded_file *guarded = arena_new(&overwrites->arena, struct guarded_file);

	guarded->file = file;
	vec_push(&overwrites->arena, &overwrites->files, guarded);
	file_watch_start(&overwrites->watcher, &guarded->watch, file->target->elf->fd,
			 loaded_length(file->target->elf));
	guarded->has_name = guarded->watch.status.st_nlink > 0;
	if (binary_has_changed(file->target->elf)) {
		guarded->state = FILE_IS_CHANGED;
		file_watch_release(&guarded->watch);
		mark_results(engine, guarded);
		log_warning("%s changed after it was read, so it gets no probes and its hits are missing; start a new "
			    "trace for the new code",
			    file->target->elf->path);
	} else if (!guarded->watch.has_lease) {
		log_warning("cannot guard %s against being overwritten, as %s: new code that is written into it during "
			    "the trace may crash; replace it by renaming, as install and mv do",
			    file->target->elf->path, why_no_lease(guarded->watch.refusal));
	} else if (file->uprobes.count > MOST_SLOW_UPROBES && feature_uprobe_multi()) {
		log_warning(
			"do not overwrite %s during the trace: this kernel may need longer to remove its %zu probes "
			"than it lets a writer wait",
			file->target->elf->path, file->uprobes.count);
	}
}

bool overwrites_forbid(const struct overwrites *overwrites, const struct target_file *file)
{
	vec_each(guarded, &overwrites->files)
		if ((*guarded)->file->target == file)
			return (*guarded)->state != FILE_IS_SAME;
	return false;
}

static void take_probes_off(struct engine *engine, struct guarded_file *guarded)
{
	const char *path = guarded->file->target->elf->path;

	processes_close_file(engine, guarded->file);
	if (file_watch_has_changed(&guarded->watch))
		guarded->state = FILE_IS_CHANGED;
	file_watch_release(&guarded->watch);
	if (guarded->state == FILE_IS_CHANGED)
		log_warning(
			"%s changed before its probes could be taken off: its results stop here, and a process that "
			"loaded it in that moment may crash, and should be restarted",
			path);
	/* After the stop, the results are whole. */
	if (engine->is_stopped)
		return;
	mark_results(engine, guarded);
	if (guarded->state == FILE_IS_OPENED)
		log_warning("%s was opened for writing, so its probes were taken off before it could be changed: its "
			    "results stop here",
			    path);
	if (guarded->watch.quiet_ns)
		log_warning("an open of %s with O_NONBLOCK may have failed; it will work if it is tried again", path);
}

static void await_writer(struct engine *engine, struct guarded_file *guarded)
{
	const char *path = guarded->file->target->elf->path;

	guarded->state = file_watch_resume(&guarded->watch);
	if (guarded->state == FILE_IS_CHANGED)
		log_warning("%s has changed, so its probes stay off; start a new trace for the new code", path);
	if (guarded->state != FILE_IS_SAME)
		return;
	engine_count_if_untraced(engine, processes_reopen_file(engine, guarded->file));
	log_warning("%s is as it was, so its probes are back; its hits in between are missing", path);
}

/* This harms nothing, and the processes that have the old file are still counted. */
static void warn_if_replaced(const struct engine *engine, struct guarded_file *guarded)
{
	const struct binary *elf = guarded->file->target->elf;
	char path[PATH_MAX];

	/* A trace that watches for files will find the new one. */
	if (!guarded->has_name || guarded->watch.status.st_nlink || engine->plan->watches_for_files)
		return;
	snprintf(path, sizeof(path), "%s%s", guarded->file->target->first.pid ? elf->root : "", elf->path);
	if (access(path, F_OK))
		return;
	guarded->has_name = false;
	log_warning(
		"%s was replaced by a new file, which has no probes, so the hits of processes that load it from now "
		"on are missing; start a new trace for those",
		elf->path);
}

void overwrites_serve(struct engine *engine)
{
	struct overwrites *overwrites = engine->overwrites;

	if (!file_watcher_clear(&overwrites->watcher) && engine->control->is_live &&
	    monotonic_ns() < overwrites->next_check_ns)
		return;
	overwrites->next_check_ns = monotonic_ns() + CHECK_INTERVAL_NS;
	/* Putting probes back can find more files, which moves the list. */
	for (size_t i = 0; i < overwrites->files.count; i++) {
		struct guarded_file *guarded = overwrites->files.items[i];

		if (guarded->state == FILE_IS_SAME) {
			guarded->state = file_watch_check(&guarded->watch);
			if (guarded->state != FILE_IS_SAME)
				take_probes_off(engine, guarded);
			else if (!engine->is_stopped)
				warn_if_replaced(engine, guarded);
		} else if (guarded->state == FILE_IS_OPENED && engine->control->is_live) {
			await_writer(engine, guarded);
		}
	}
}

bool overwrites_await_writer(const struct overwrites *overwrites)
{
	vec_each(guarded, &overwrites->files)
		if ((*guarded)->state == FILE_IS_OPENED)
			return true;
	return false;
}

const string_list *overwrites_paths(const struct overwrites *overwrites)
{
	return &overwrites->paths;
}
