/*
 * The cache only says where to look: a marker's sites are always read from the file itself. Each update reads,
 * changes and replaces the whole cache while it holds a lock on the folder, so concurrent scans lose nothing.
 */
#include "sys/cache/marker_cache.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <linux/magic.h>
#include <nss.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/error.h"
#include "base/linkage.h"
#include "base/log.h"
#include "base/set.h"
#include "base/text.h"
#include "binary/elf/markers.h"
#include "sys/cache/marker_cache_format.h"

#define CACHE_NAME "markers"
#define DRAFT_NAME "markers.new"
#define MAX_CACHE_SIZE (256 << 20)

struct cache {
	struct arena *arena;
	const char *folder, *path;
	int folder_fd; /* -1 if there is no cache yet */
	cached_file_list files;
	bool is_damaged, has_changed;
};

static const char *cache_folder(struct arena *arena)
{
	const char *base = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");

	if (base && *base == '/')
		return arena_printf(arena, "%s/probekit", base);
	if (!home || *home != '/') {
		if (is_static_build())
			__nss_configure_lookup("passwd", "files");
		const struct passwd *user = getpwuid(geteuid());

		home = user ? user->pw_dir : "";
	}
	return arena_printf(arena, "%s/.cache/probekit", home);
}

/* Opening the folder reports whatever went wrong here. */
static void make_folders(const char *path, struct arena *arena)
{
	for (const char *end = path; *end;) {
		end = strchrnul(end + 1, '/');
		mkdir(arena_strndup(arena, path, end - path), 0700);
	}
}

/* Whoever writes the cache chooses which files root probes. */
static int check_trust(const struct stat *status, const char *path)
{
	if (geteuid() != 0 || (status->st_uid == 0 && !(status->st_mode & (S_IWGRP | S_IWOTH))))
		return 0;
	return fail_input_hint(
		"Name the file with -x, or set XDG_CACHE_HOME to a folder of root's own and --scan again.",
		"not trusting the marker cache %s: another user %s it", path, status->st_uid ? "owns" : "can write");
}

static int read_cache(struct cache *cache, int fd)
{
	struct stat status;
	unsigned long version;

	if (fstat(fd, &status) || !S_ISREG(status.st_mode))
		return fail_input_hint("Remove it, and --scan again.", "%s is not a regular file", cache->path);
	if (check_trust(&status, cache->path))
		return -1;
	size_t size = status.st_size <= MAX_CACHE_SIZE ? status.st_size : MAX_CACHE_SIZE;
	char *bytes = xcalloc(size + 1, 1);
	ssize_t got = read(fd, bytes, size);
	enum cache_condition condition =
		marker_cache_parse(bytes, got > 0 ? got : 0, cache->arena, &cache->files, &version);

	free(bytes);
	if (condition == CACHE_TOO_NEW)
		return fail_input_hint("Use a newer Probekit, or remove the file and --scan again.",
				       "the marker cache %s has format version %lu, and this Probekit reads version %d",
				       cache->path, version, MARKER_CACHE_VERSION);
	cache->has_changed = cache->is_damaged = condition == CACHE_DAMAGED;
	if (cache->is_damaged)
		log_warning("the marker cache %s is damaged, and is being rebuilt; --scan again for any marker that is "
			    "lost",
			    cache->path);
	return 0;
}

static int cache_open(struct cache *cache, bool creates)
{
	struct stat status;

	cache->folder = cache_folder(cache->arena);
	cache->path = arena_printf(cache->arena, "%s/" CACHE_NAME, cache->folder);
	if (creates)
		make_folders(cache->folder, cache->arena);
	cache->folder_fd = open(cache->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (cache->folder_fd < 0 && errno == ENOENT && !creates)
		return 0;
	if (cache->folder_fd < 0 || fstat(cache->folder_fd, &status))
		return fail_system_hint("Set XDG_CACHE_HOME to a folder that you can write.",
					"cannot open the marker cache %s: %s", cache->folder, strerror(errno));
	if (check_trust(&status, cache->folder))
		return -1;
	if (flock(cache->folder_fd, LOCK_EX))
		log_verbose("cannot lock %s: %s", cache->folder, strerror(errno));
	int fd = openat(cache->folder_fd, CACHE_NAME, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);

	if (fd < 0)
		return errno == ENOENT ? 0 : fail_system("cannot read %s: %s", cache->path, strerror(errno));
	int result = read_cache(cache, fd);

	close(fd);
	return result;
}

static void cache_close(const struct cache *cache)
{
	if (cache->folder_fd >= 0)
		close(cache->folder_fd);
}

static bool write_draft(int folder_fd, const char *text, size_t size)
{
	unlinkat(folder_fd, DRAFT_NAME, 0);
	int fd = openat(folder_fd, DRAFT_NAME, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	ssize_t written = 0;

	if (fd < 0)
		return false;
	for (; size && (written = write(fd, text, size)) > 0; size -= written)
		text += written;
	return close(fd) == 0 && !size;
}

static int cache_save(const struct cache *cache)
{
	size_t size;
	char *text = marker_cache_format(&cache->files, &size);
	int result = 0;

	if (!text || !write_draft(cache->folder_fd, text, size) ||
	    renameat(cache->folder_fd, DRAFT_NAME, cache->folder_fd, CACHE_NAME)) {
		result = fail_system("cannot write the marker cache %s: %s", cache->path, strerror(errno));
		unlinkat(cache->folder_fd, DRAFT_NAME, 0);
	}
	free(text);
	return result;
}

/* Build IDs alone would miss files that have none, and notes that were removed after linking. */
static struct cached_file identify(const struct binary *file, struct arena *arena)
{
	char build_id[2 * MAX_BUILD_ID_SIZE + 1];
	struct stat status = { 0 };

	fstat(file->fd, &status);
	build_id_to_text(file->build_id, file->build_id_size, build_id);
	return (struct cached_file){
		.path = arena_strdup(arena, file->path),
		.build_id = arena_strdup(arena, *build_id ? build_id : "-"),
		.stamp = arena_printf(arena, "%llu:%lld:%lld.%09ld", (unsigned long long)status.st_ino,
				      (long long)status.st_size, (long long)status.st_ctim.tv_sec,
				      status.st_ctim.tv_nsec),
	};
}

static struct cached_file describe(struct binary *file, struct arena *arena)
{
	struct cached_file entry = identify(file, arena);
	const struct marker_name *last = NULL;

	vec_each(site, binary_markers(file))
		if (!last || !text_equals(last->provider, site->provider) || !text_equals(last->name, site->name))
			last = vec_push(arena, &entry.markers,
					(struct marker_name){ arena_strdup(arena, site->provider),
							      arena_strdup(arena, site->name) });
	return entry;
}

/* Gives false for a file that is gone. One that is only unreadable may be halfway through a rebuild. */
static bool refresh_file(struct cache *cache, struct cached_file *entry)
{
	if (access(entry->path, F_OK) && (errno == ENOENT || errno == ENOTDIR)) {
		cache->has_changed = true;
		return false;
	}
	struct binary *file = binary_open(entry->path);
	struct cached_file now = file ? identify(file, cache->arena)
				      : (struct cached_file){ .path = entry->path, .build_id = "-", .stamp = "-" };

	if (cache->is_damaged || !text_equals(now.build_id, entry->build_id) || !text_equals(now.stamp, entry->stamp)) {
		*entry = file ? describe(file, cache->arena) : now;
		cache->has_changed = true;
	}
	binary_close(file);
	return true;
}

static int compare_paths(const void *left, const void *right)
{
	return strcmp(((const struct cached_file *)left)->path, ((const struct cached_file *)right)->path);
}

static void refresh(struct cache *cache)
{
	cached_file_list *files = &cache->files;
	size_t kept = 0;

	if (files->count)
		qsort(files->items, files->count, sizeof(*files->items), compare_paths);
	vec_each(entry, files)
		if ((!kept || compare_paths(entry, &files->items[kept - 1])) && refresh_file(cache, entry))
			files->items[kept++] = *entry;
	files->count = kept;
}

struct scan {
	struct arena *arena;
	cached_file_list files;
	struct set paths;
};

static int scan_file(struct scan *scan, const char *path)
{
	struct binary *file = binary_open(path);
	char *real_path = file && binary_markers(file)->count ? realpath(path, NULL) : NULL;
	int result = file ? 0 : -1;

	if (real_path && set_add(&scan->paths, real_path, strlen(real_path)))
		vec_push(scan->arena, &scan->files, describe(file, scan->arena))->path =
			arena_strdup(scan->arena, real_path);
	free(real_path);
	binary_close(file);
	return result;
}

/* These hold no programs, and reading one of their files can have effects. */
static bool is_in_kernel_filesystem(const char *path)
{
	struct statfs filesystem;

	return statfs(path, &filesystem) == 0 &&
	       (filesystem.f_type == PROC_SUPER_MAGIC || filesystem.f_type == SYSFS_MAGIC ||
		filesystem.f_type == DEBUGFS_MAGIC || filesystem.f_type == TRACEFS_MAGIC);
}

/* Links to files are followed, and links to folders are not. */
static int scan_folder(struct scan *scan, const char *path)
{
	char *roots[] = { arena_strdup(scan->arena, path), NULL };
	FTS *tree =
		access(path, R_OK | X_OK) ? NULL : fts_open(roots, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, NULL);

	if (!tree)
		return fail_system("cannot read %s: %s", path, strerror(errno));
	for (FTSENT *entry; (entry = fts_read(tree));) {
		if (entry->fts_info == FTS_D && is_in_kernel_filesystem(entry->fts_path))
			fts_set(tree, entry, FTS_SKIP);
		else if (entry->fts_info == FTS_DNR)
			log_warning("cannot read %s: %s", entry->fts_path, strerror(entry->fts_errno));
		else if (entry->fts_info == FTS_F ||
			 (entry->fts_info == FTS_SL && !is_in_kernel_filesystem(entry->fts_path)))
			scan_file(scan, entry->fts_path);
	}
	fts_close(tree);
	return 0;
}

static int record(struct scan *scan)
{
	struct cache cache = { .arena = scan->arena };
	int result = cache_open(&cache, true);

	if (!result) {
		vec_each(entry, &scan->files)
			vec_push(cache.arena, &cache.files, *entry);
		/* Of two entries for a path either may stay: it is checked against the file. */
		refresh(&cache);
		result = cache_save(&cache);
	}
	cache_close(&cache);
	return result;
}

int marker_cache_scan(const string_list *paths, struct scan_totals *totals)
{
	struct arena arena = { 0 };
	struct scan scan = { .arena = &arena };
	struct stat status;
	int result = 0;

	for (size_t i = 0; i < paths->count && !result; i++) {
		bool is_folder = stat(paths->items[i], &status) == 0 && S_ISDIR(status.st_mode);

		result = is_folder ? scan_folder(&scan, paths->items[i]) : scan_file(&scan, paths->items[i]);
	}
	if (!result)
		result = record(&scan);
	*totals = (struct scan_totals){ .files = scan.files.count };
	vec_each(entry, &scan.files)
		totals->markers += entry->markers.count;
	set_free(&scan.paths);
	arena_free(&arena);
	return result;
}

int marker_cache_find(const char *provider, const char *name, struct arena *arena, cached_marker_list *found)
{
	struct cache cache = { .arena = arena };

	if (cache_open(&cache, false)) {
		cache_close(&cache);
		return -1;
	}
	refresh(&cache);
	if (cache.has_changed && cache_save(&cache))
		log_verbose("%s", error_text());
	cache_close(&cache);
	vec_each(file, &cache.files)
		vec_each(marker, &file->markers)
			if (glob_matches(provider, marker->provider) && glob_matches(name, marker->name))
				vec_push(arena, found,
					 (struct cached_marker){ file->path, marker->provider, marker->name });
	return 0;
}
