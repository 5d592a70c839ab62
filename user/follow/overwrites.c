/*
 * A uprobe belongs to an inode and an offset, and keeps its own copy of the instruction there. `cp` writes a new
 * program into the same inode, and the kernel then puts the old breakpoint, and runs the old instruction, in the middle
 * of the new code. So a writer waits (see sys/proc/file_watch.c) until every link on the file is closed. If it leaves
 * the file as it was, the probes go back.
 */
#include "follow/overwrites.h"

#include "base/clock.h"
#include "base/log.h"

/* How often the files are checked when no writer has been signalled. */
#define CHECK_INTERVAL_NS (40 * NS_PER_MS)

static void take_probes_off(struct overwrites *overwrites, struct guarded_file *guarded)
{
	const char *path = guarded->file->target->elf->path;

	processes_close_file(overwrites->processes, guarded->file);
	if (file_watch_has_changed(&guarded->watch))
		file_guards_set_state(overwrites->guards, guarded, FILE_IS_CHANGED);
	file_watch_release(&guarded->watch);
	if (guarded->state == FILE_IS_CHANGED)
		log_warning(
			"%s changed before its probes could be taken off: its results stop here, and a process that "
			"loaded it in that moment may crash, and should be restarted",
			path);
	/* After the stop, the results are whole. */
	if (overwrites->is_stopped)
		return;
	file_guards_mark_results(overwrites->guards, guarded);
	if (guarded->state == FILE_IS_OPENED)
		log_warning("%s was opened for writing, so its probes were taken off before it could be changed: its "
			    "results stop here",
			    path);
	if (guarded->watch.quiet_ns)
		log_warning("an open of %s with O_NONBLOCK may have failed; it will work if it is tried again", path);
}

static void await_writer(struct overwrites *overwrites, struct guarded_file *guarded)
{
	const char *path = guarded->file->target->elf->path;

	file_guards_set_state(overwrites->guards, guarded, file_watch_resume(&guarded->watch));
	if (guarded->state == FILE_IS_CHANGED)
		log_warning("%s has changed, so its probes stay off; start a new trace for the new code", path);
	if (guarded->state != FILE_IS_SAME)
		return;
	gaps_count_if_untraced(overwrites->gaps, processes_reopen_file(overwrites->processes, guarded->file));
	log_warning("%s is as it was, so its probes are back; its hits in between are missing", path);
}

static void warn_if_replaced(const struct overwrites *overwrites, struct guarded_file *guarded)
{
	/* A trace that watches for files will find the new one. */
	if (overwrites->loader->plan->watches_for_files)
		return;
	const char *name = replacement_watch_check(&guarded->replacement);

	if (name)
		log_warning("%s was replaced by a new file, which has no probes, so the hits of processes that load it "
			    "from now on are missing; start a new trace for those",
			    name);
}

void overwrites_serve(struct overwrites *overwrites)
{
	if (!file_watcher_clear(&overwrites->guards->watcher) && overwrites->loader->control->is_live &&
	    monotonic_ns() < overwrites->next_check_ns)
		return;
	overwrites->next_check_ns = monotonic_ns() + CHECK_INTERVAL_NS;
	/* Putting probes back can find more files, which moves the list. */
	for (size_t i = 0; i < overwrites->guards->files.count; i++) {
		struct guarded_file *guarded = overwrites->guards->files.items[i];

		if (guarded->state == FILE_IS_SAME) {
			file_guards_set_state(overwrites->guards, guarded, file_watch_check(&guarded->watch));
			if (guarded->state != FILE_IS_SAME)
				take_probes_off(overwrites, guarded);
			else if (!overwrites->is_stopped)
				warn_if_replaced(overwrites, guarded);
		} else if (guarded->state == FILE_IS_OPENED && overwrites->loader->control->is_live) {
			await_writer(overwrites, guarded);
		}
	}
}

bool overwrites_await_writer(const struct overwrites *overwrites)
{
	vec_each(guarded, &overwrites->guards->files)
		if ((*guarded)->state == FILE_IS_OPENED)
			return true;
	return false;
}

void overwrites_stop(struct overwrites *overwrites)
{
	overwrites_serve(overwrites);
	overwrites->is_stopped = true;
}
