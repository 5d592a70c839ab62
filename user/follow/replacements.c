#include "follow/replacements.h"

#include <sys/stat.h>

enum destination {
	NO_FILE,
	SAME_FILE,
	OTHER_FILE,
};

static enum destination destination_of(const char *path, const struct stat *probed)
{
	struct stat found;

	if (!path || stat(path, &found))
		return NO_FILE;
	return found.st_dev == probed->st_dev && found.st_ino == probed->st_ino ? SAME_FILE : OTHER_FILE;
}

struct replacement_watch replacement_watch_start(const struct target_file *file, const struct request *request,
						 struct arena *arena)
{
	struct replacement_watch watch = { .file = file };
	struct stat probed;

	if (fstat(file->elf->fd, &probed) || !probed.st_nlink)
		return watch;
	watch.own_path = arena_printf(arena, "%s%s", file->first.pid ? file->elf->root : "", file->elf->path);
	if (destination_of(watch.own_path, &probed) == SAME_FILE)
		vec_push(arena, &watch.paths, watch.own_path);
	/* A file that was found in a process goes by its real path, which has lost any link that was typed. */
	vec_each(path, &request->files)
		if (destination_of(*path, &probed) == SAME_FILE)
			vec_push(arena, &watch.paths, *path);
	vec_each(probe, &request->probes)
		if (destination_of(probe->file, &probed) == SAME_FILE)
			vec_push(arena, &watch.paths, probe->file);
	return watch;
}

static const char *replaced_path(const struct replacement_watch *watch)
{
	struct stat probed;

	if (!watch->own_path || fstat(watch->file->elf->fd, &probed))
		return NULL;
	/* A file with no name left has been replaced by whatever is at its path, even if that never led us to it. */
	if (!probed.st_nlink && destination_of(watch->own_path, &probed) != NO_FILE)
		return watch->own_path;
	vec_each(path, &watch->paths)
		if (destination_of(*path, &probed) == OTHER_FILE)
			return *path;
	return NULL;
}

const char *replacement_watch_check(struct replacement_watch *watch)
{
	const char *path = replaced_path(watch);

	if (!path)
		return NULL;
	const char *name = path == watch->own_path ? watch->file->elf->path : path;

	watch->own_path = NULL;
	return name;
}
