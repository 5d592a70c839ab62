#include "follow/file_guards.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/param.h>

#include "base/log.h"
#include "loader/features.h"

/* Without uprobe_multi each takes up to 0.1 s to remove, and by default a lease holds a writer for 45 s. */
#define MOST_SLOW_UPROBES 450

int file_guards_open(struct file_guards *guards, int other_descriptor)
{
	struct epoll_event readable = { .events = EPOLLIN };

	if (file_watcher_open(&guards->watcher) ||
	    epoll_ctl(guards->watcher.ready, EPOLL_CTL_ADD, other_descriptor, &readable))
		return fail_to_attach("the target", errno);
	return 0;
}

void file_guards_close(struct file_guards *guards)
{
	vec_each(guarded, &guards->files)
		file_watch_release(&(*guarded)->watch);
	file_watcher_close(&guards->watcher);
	arena_free(&guards->arena);
}

void file_guards_set_state(struct file_guards *guards, struct guarded_file *guarded, enum file_news state)
{
	guarded->state = state;
	uprobes_set_forbidden(guards->uprobes, guarded->file->target, state != FILE_IS_SAME);
}

static const char *why_no_lease(int refusal)
{
	if (refusal == EAGAIN)
		return "it is open for writing";
	return refusal == EACCES ? "that takes its owner, or CAP_LEASE" : "its file system grants no lease";
}

void file_guards_mark_results(struct file_guards *guards, struct guarded_file *guarded)
{
	if (guarded->is_listed)
		return;
	guarded->is_listed = true;
	vec_push(&guards->arena, &guards->changed_paths, guarded->file->target->elf->path);
	live_schema_mark_overwritten_file(guards->schema, guarded->file);
	(void)live_schema_publish(guards->schema);
}

void file_guards_add(struct file_guards *guards, const struct plan_file *file)
{
	/* No tracer will be left to guard it, which store/pin/pin.c warns of. */
	if (guards->schema->plan->request->detaches)
		return;
	struct guarded_file *guarded = arena_new(&guards->arena, struct guarded_file);

	guarded->file = file;
	vec_push(&guards->arena, &guards->files, guarded);
	file_watch_start(&guards->watcher, &guarded->watch, file->target->elf->fd,
			 binary_loaded_size(file->target->elf));
	guarded->replacement = replacement_watch_start(file->target, guards->schema->plan->request, &guards->arena);
	if (binary_has_changed(file->target->elf)) {
		file_guards_set_state(guards, guarded, FILE_IS_CHANGED);
		file_watch_release(&guarded->watch);
		file_guards_mark_results(guards, guarded);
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
