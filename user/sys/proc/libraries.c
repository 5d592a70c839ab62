#include "sys/proc/libraries.h"

#include <ctype.h>
#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "base/log.h"
#include "base/set.h"
#include "base/text.h"
#include "binary/elf/dynamic.h"
#include "sys/proc/loader_cache.h"

#define DEFAULT_PATH "/bin:/usr/bin"
/* The kernel's own limits for "#!". */
#define MAX_SCRIPT_DEPTH 5
#define MAX_SCRIPT_LINE 256
#define MAX_PRELOAD_FILE_SIZE 4096

struct loaded_object {
	const struct loaded_object *needed_by;
	const char *path;
	string_list needed, rpath, runpath;
	bool skips_defaults;
};

struct loader {
	const struct arch *arch;
	struct arena *arena;
	cached_library_list cache;
	string_list library_path, defaults;
	VEC(struct loaded_object *) objects;
	struct set names, files; /* of the objects: their sonames, and their devices and inodes */
};

/* An empty item becomes `if_empty`, or is left out for NULL. */
static string_list split(const char *text, const char *separators, const char *if_empty, struct arena *arena)
{
	string_list items = { 0 };

	for (char *rest = text && *text ? arena_strdup(arena, text) : NULL; rest;) {
		const char *item = strsep(&rest, separators);

		if (*item || if_empty)
			vec_push(arena, &items, *item ? item : if_empty);
	}
	return items;
}

static const char *search_path(const char *command, struct arena *arena)
{
	const char *variable = getenv("PATH");
	string_list folders = split(variable ? variable : DEFAULT_PATH, ":", ".", arena);
	struct stat status;

	if (strchr(command, '/'))
		return command;
	vec_each(folder, &folders) {
		const char *path = arena_printf(arena, "%s/%s", *folder, command);

		if (stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0)
			return path;
	}
	error_set(STATUS_BAD_INPUT, "no command %s in PATH", command);
	error_hint("For a file in this folder, write ./%s", command);
	return NULL;
}

/* `line` follows the "#!". */
static const char *script_interpreter(const char *line, struct arena *arena)
{
	string_list words = split(arena_strndup(arena, line, strcspn(line, "\n")), " \t", NULL, arena);

	if (!words.count)
		return "/bin/sh";
	if (text_equals(path_basename(words.items[0]), "env"))
		for (size_t i = 1; i < words.count; i++)
			if (words.items[i][0] != '-' && !strchr(words.items[i], '='))
				return search_path(words.items[i], arena);
	return words.items[0];
}

const char *find_command(const char *command, struct arena *arena)
{
	const char *path = search_path(command, arena);

	for (int depth = 0; path && depth <= MAX_SCRIPT_DEPTH; depth++) {
		char line[MAX_SCRIPT_LINE] = "";
		int fd = open_regular_file(path);

		if (fd < 0)
			return NULL;
		bool is_script = read(fd, line, sizeof(line) - 1) > 0 && text_starts_with(line, "#!");

		close(fd);
		if (!is_script)
			return path;
		path = script_interpreter(line + strlen("#!"), arena);
	}
	if (path)
		error_set(STATUS_BAD_INPUT, "%s leads through too many \"#!\" lines", command);
	return NULL;
}

static bool is_spelled(const char *name, const char *file_name)
{
	if (!text_starts_with(file_name, name))
		return false;
	const char *rest = file_name + strlen(name);

	if (strstr(name, ".so"))
		return !*rest || *rest == '.';
	/* The old style: libc-2.31.so. */
	if (rest[0] == '-' && isdigit((unsigned char)rest[1]))
		rest += strspn(rest + 1, "0123456789.");
	return text_equals(rest, ".so") || text_starts_with(rest, ".so.");
}

bool library_name_matches(const char *name, const char *file_name)
{
	return is_spelled(name, file_name) ||
	       (text_starts_with(file_name, "lib") && is_spelled(name, file_name + strlen("lib")));
}

/* The loader passes over a file for another machine, and libc.so is a linker script. */
static bool is_loadable(const char *path, const struct arch *arch)
{
	struct binary *file = access(path, R_OK) ? NULL : binary_open(path);
	bool fits = file && file->arch == arch;

	binary_close(file);
	return fits;
}

static const char *find_spelling_in(const string_list *folders, const char *name, const struct arch *arch,
				    struct arena *arena)
{
	const char *best = NULL;

	for (size_t i = 0; i < folders->count && !best; i++) {
		DIR *folder = opendir(folders->items[i]);

		for (struct dirent *entry; folder && (entry = readdir(folder));) {
			if (!library_name_matches(name, entry->d_name))
				continue;
			const char *path = arena_printf(arena, "%s/%s", folders->items[i], entry->d_name);

			if ((!best || strverscmp(path, best) > 0) && is_loadable(path, arch))
				best = path;
		}
		if (folder)
			closedir(folder);
	}
	return best;
}

static struct loader loader_start(const struct arch *arch, struct arena *arena)
{
	struct loader loader = { .arch = arch,
				 .arena = arena,
				 .library_path = split(getenv("LD_LIBRARY_PATH"), ":;", ".", arena),
				 .defaults = split(arch->loader.folders, ":", NULL, arena) };

	loader_cache_read(arch, arena, &loader.cache);
	return loader;
}

const char *find_library(const char *name, const struct arch *arch, struct arena *arena)
{
	struct loader loader = loader_start(arch, arena);
	const char *path = find_spelling_in(&loader.library_path, name, arch, arena);

	vec_each(library, &loader.cache)
		if (!path && library_name_matches(name, library->name) && is_loadable(library->path, arch))
			path = library->path;
	return path ? path : find_spelling_in(&loader.defaults, name, arch, arena);
}

static const char *find_in_folder(const struct loader *loader, const char *folder, const char *name)
{
	const char *const *hwcaps = loader->arch->loader.hwcaps_folders ? loader->arch->loader.hwcaps_folders() : NULL;
	const char *path;

	for (; hwcaps && *hwcaps; hwcaps++) {
		path = arena_printf(loader->arena, "%s/%s/%s", folder, *hwcaps, name);
		if (is_loadable(path, loader->arch))
			return path;
	}
	path = arena_printf(loader->arena, "%s/%s", folder, name);
	return is_loadable(path, loader->arch) ? path : NULL;
}

static const char *find_in(const struct loader *loader, const string_list *folders, const char *name)
{
	const char *path = NULL;

	for (size_t i = 0; i < folders->count && !path; i++)
		path = find_in_folder(loader, folders->items[i], name);
	return path;
}

static const char *folder_of(const char *path, struct arena *arena)
{
	const char *slash = strrchr(path, '/');

	return slash ? arena_strndup(arena, path, slash - path) : ".";
}

static const char *expand_origin(const char *text, const char *path, struct arena *arena)
{
	static const char *const spellings[] = { "$ORIGIN", "${ORIGIN}" };

	for (size_t i = 0; i < COUNT_OF(spellings); i++) {
		const char *found = strstr(text, spellings[i]);

		if (found)
			return arena_printf(arena, "%.*s%s%s", (int)(found - text), text, folder_of(path, arena),
					    found + strlen(spellings[i]));
	}
	return text;
}

static string_list expand_folders(string_list folders, const char *path, struct arena *arena)
{
	vec_each(folder, &folders)
		*folder = expand_origin(*folder, path, arena);
	return folders;
}

static const char *find_by_rpath(const struct loader *loader, const struct loaded_object *object, const char *name)
{
	const char *path = NULL;

	for (; object && !path; object = object->needed_by)
		path = find_in(loader, &object->rpath, name);
	return path;
}

static const char *locate(const struct loader *loader, const struct loaded_object *needed_by, const char *name)
{
	const char *path = NULL;

	if (strchr(name, '/')) {
		path = expand_origin(name, needed_by->path, loader->arena);
		return is_loadable(path, loader->arch) ? path : NULL;
	}
	/* RPATH is inherited and comes before the environment; RUNPATH replaces it, and is neither. */
	if (!needed_by->runpath.count)
		path = find_by_rpath(loader, needed_by, name);
	if (!path)
		path = find_in(loader, &loader->library_path, name);
	if (!path)
		path = find_in(loader, &needed_by->runpath, name);
	if (path || needed_by->skips_defaults)
		return path;
	vec_each(library, &loader->cache)
		if (!path && text_equals(library->name, name))
			path = find_in_folder(loader, folder_of(library->path, loader->arena),
					      path_basename(library->path));
	return path ? path : find_in(loader, &loader->defaults, name);
}

/* Gives false if the file is loaded already, under any name. */
static bool mark_loaded(struct loader *loader, struct binary *file)
{
	const char *soname = binary_dynamic_string(file, DT_SONAME);
	struct stat status;

	if (soname)
		set_add(&loader->names, soname, strlen(soname));
	if (fstat(file->fd, &status))
		return false;
	uint64_t identity[] = { status.st_dev, status.st_ino };

	return set_add(&loader->files, identity, sizeof(identity));
}

static void add_object(struct loader *loader, struct binary *file, const char *path,
		       const struct loaded_object *needed_by)
{
	struct arena *arena = loader->arena;
	struct loaded_object *object = arena_new(arena, struct loaded_object);

	object->path = path;
	object->needed_by = needed_by;
	object->skips_defaults = binary_dynamic_value(file, DT_FLAGS_1) & DF_1_NODEFLIB;
	object->runpath = expand_folders(split(binary_dynamic_string(file, DT_RUNPATH), ":", ".", arena), path, arena);
	if (!object->runpath.count)
		object->rpath =
			expand_folders(split(binary_dynamic_string(file, DT_RPATH), ":", ".", arena), path, arena);
	vec_each(name, binary_needed(file))
		vec_push(arena, &object->needed, arena_strdup(arena, *name));
	vec_push(arena, &loader->objects, object);
}

static void load_each(struct loader *loader, const struct loaded_object *needed_by, string_list names)
{
	vec_each(name, &names) {
		if (!set_add(&loader->names, *name, strlen(*name)))
			continue;
		const char *path = locate(loader, needed_by, *name);
		struct binary *file = path ? binary_open(path) : NULL;

		if (!file)
			log_verbose("cannot find %s, which %s needs", *name, needed_by->path);
		else if (mark_loaded(loader, file))
			add_object(loader, file, path, needed_by);
		binary_close(file);
	}
}

static string_list system_preloads(struct arena *arena)
{
	char text[MAX_PRELOAD_FILE_SIZE] = "";
	int fd = open("/etc/ld.so.preload", O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return (string_list){ 0 };
	ssize_t size = read(fd, text, sizeof(text) - 1);

	close(fd);
	return split(size > 0 ? text : NULL, ": \t\n", NULL, arena);
}

void list_libraries(struct binary *program, struct arena *arena, string_list *paths)
{
	const char *interpreter = binary_interpreter(program);

	if (!interpreter && !binary_needed(program)->count)
		return;
	struct arena scratch = { 0 };
	struct loader loader = loader_start(program->arch, &scratch);
	struct binary *interpreter_file = interpreter ? binary_open(interpreter) : NULL;
	char *real_path = realpath(program->path, NULL);

	if (interpreter_file)
		mark_loaded(&loader, interpreter_file);
	mark_loaded(&loader, program);
	add_object(&loader, program, real_path ? real_path : program->path, NULL);
	const struct loaded_object *first = loader.objects.items[0];

	loader.library_path = expand_folders(loader.library_path, first->path, &scratch);
	load_each(&loader, first, split(getenv("LD_PRELOAD"), ": ", NULL, &scratch));
	load_each(&loader, first, system_preloads(&scratch));
	for (size_t i = 0; i < loader.objects.count; i++)
		load_each(&loader, loader.objects.items[i], loader.objects.items[i]->needed);
	for (size_t i = 1; i < loader.objects.count; i++)
		vec_push(arena, paths, arena_strdup(arena, loader.objects.items[i]->path));
	if (interpreter_file)
		vec_push(arena, paths, arena_strdup(arena, interpreter));
	binary_close(interpreter_file);
	free(real_path);
	set_free(&loader.names);
	set_free(&loader.files);
	arena_free(&scratch);
}
