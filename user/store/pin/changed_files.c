#include "store/pin/changed_files.h"

#include "base/log.h"

static void warn_of_change(const char *folder, const char *path, enum file_change change)
{
	switch (change) {
	case FILE_OVERWRITTEN:
		log_warning("%s was overwritten in place, and the old probes can crash whatever runs it now: "
			    "run tracepin remove %s at once, restart what has loaded the file since, and pin the trace "
			    "again",
			    path, folder);
		break;
	case FILE_REPLACED:
	case FILE_DELETED:
		log_warning("%s was %s, so only processes that still run the old file are counted: "
			    "run tracepin remove %s, and pin the trace again",
			    path, file_change_name(change), folder);
		break;
	case FILE_UNKNOWN:
		log_warning(
			"cannot tell whether %s, which %s probes, has changed: it is out of this user's or this mount "
			"namespace's reach",
			path, folder);
		break;
	case FILE_UNCHANGED:
		break;
	}
}

static void mark_rows(struct pin_description *description, uint32_t file, enum file_change change)
{
	enum probekit_partial reason =
		change == FILE_OVERWRITTEN ? PROBEKIT_PARTIAL_OVERWRITTEN : PROBEKIT_PARTIAL_REPLACED;

	vec_each(use, &description->file_uses)
		if (use->file == file)
			schema_mark_partial(&description->schema, use->probe, reason);
}

enum file_change check_probed_files(struct pinned *pinned, struct arena *arena, struct summary *summary)
{
	const probed_file_list *files = &pinned->description.probed_files;
	enum file_change worst = FILE_UNCHANGED, change = FILE_UNCHANGED;

	summary->changed_files.count = summary->file_changes.count = summary->unchecked_files = 0;
	for (uint32_t i = 0; pinned->state == PINNED_DETACHED && i < files->count; i++) {
		/* What was just said of the file need not be said again under its other name. */
		if (files->items[i].stamp.is_alias && change != FILE_UNCHANGED)
			continue;
		change = probed_file_check(&files->items[i]);
		warn_of_change(pinned->folder.path, files->items[i].path, change);
		summary->unchecked_files += change == FILE_UNKNOWN;
		if (change == FILE_UNCHANGED || change == FILE_UNKNOWN)
			continue;
		vec_push(arena, &summary->changed_files, arena_strdup(arena, files->items[i].path));
		vec_push(arena, &summary->file_changes, file_change_name(change));
		mark_rows(&pinned->description, i, change);
		worst = change > worst ? change : worst;
	}
	return worst;
}
