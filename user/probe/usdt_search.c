#include "probe/usdt_search.h"

#include <string.h>

#include "base/error.h"
#include "base/log.h"
#include "base/match.h"
#include "base/text.h"
#include "binary/elf/functions.h"
#include "lang/provider_advice.h"
#include "sys/cache/marker_cache.h"

bool marker_may_come_later(const struct request *request, const struct probe_spec *probe)
{
	return !probe->file && !request->files.count && !request->detaches && (request->command || request->waits);
}

void find_markers_in(struct finder *finder, const struct probe_kind *kind, const struct probe_spec *probe,
		     struct target_file *file, point_list *points)
{
	vec_each(marker, binary_markers(file->elf)) {
		if (!probe_matches_provider(probe, marker->provider) || !marker_name_matches(probe->name, marker->name))
			continue;
		vec_push(finder->arena, points,
			 (struct point){ .kind = kind,
					 .name = arena_printf(finder->arena, "%s:%s", marker->provider, marker->name),
					 .file = file,
					 .marker = marker,
					 .address = marker->address });
	}
}

static bool has_provider(const struct probe_spec *probe, const file_list *files)
{
	if (!probe->provider || glob_has_wildcard(probe->provider))
		return false;
	vec_each(file, files)
		vec_each(marker, binary_markers((*file)->elf))
			if (probe_matches_provider(probe, marker->provider))
				return true;
	return false;
}

/* Appends the cached files that have the marker, and offers the names of the others. */
static int add_cached_files(struct finder *finder, const struct probe_spec *probe, file_list *files,
			    struct near_matches *near)
{
	cached_marker_list cached = { 0 };
	const char *last_path = "";

	if (marker_cache_find("*", "*", finder->arena, &cached))
		return -1;
	vec_each(marker, &cached) {
		if (!probe_matches_provider(probe, marker->provider) ||
		    !marker_name_matches(probe->name, marker->name)) {
			near_matches_offer(near, arena_printf(finder->arena, "%s:%s", marker->provider, marker->name));
		} else if (!text_equals(marker->path, last_path)) {
			last_path = marker->path;
			if (targets_named(&finder->targets, marker->path, files))
				return -1;
		}
	}
	return 0;
}

static bool is_bare_word(const struct probe_spec *probe)
{
	return probe->provider_may_have_prefix && text_equals(probe->text, probe->name) &&
	       !glob_has_wildcard(probe->name);
}

/* A word with no prefix is taken for a marker, but people often mean a function by it. */
static bool names_function(struct finder *finder, const struct probe_spec *probe, const file_list *files)
{
	function_match_list matches = { 0 };

	vec_each(file, files) {
		if (matches.count || !is_bare_word(probe))
			break;
		binary_find_functions((*file)->elf, probe->name, finder->arena, &matches);
		if (!matches.count && !(*file)->is_library)
			binary_find_functions((*file)->elf, arena_printf(finder->arena, "*::%s", probe->name),
					      finder->arena, &matches);
	}
	return matches.count > 0;
}

static int fail_no_marker(struct finder *finder, const struct probe_spec *probe, const file_list *files,
			  struct near_matches *near)
{
	const char *list_option;
	bool is_function = names_function(finder, probe, files);

	vec_each(file, files)
		binary_offer_markers((*file)->elf, finder->arena, near);
	const char *question = near_matches_question(near, finder->arena);

	if (!files->count) {
		error_set(STATUS_BAD_INPUT, "no marker %s in the marker cache", near->wanted);
		if (is_bare_word(probe))
			error_hint("If it is a function, write uprobe:%s", probe->name);
		return fail_hint("%sSay where it is with -p PID, -x FILE or -- COMMAND, or run: sdttrace --scan PATH",
				 question);
	}
	error_set(STATUS_BAD_INPUT, "no marker %s in %s", near->wanted,
		  targets_describe(&finder->targets, files, &list_option));
	if (is_function)
		return fail_hint("There is a function of that name: write uprobe:%s", probe->name);
	hint_at_absent_marker(probe);
	error_hint("%sList them with: sdttrace -l %s", question, list_option);
	if (finder->request->pids.count && !finder->request->waits && !probe->file && !has_provider(probe, files))
		error_hint("If it is in a library that is not loaded yet, add --wait");
	return -1;
}

static const char *shown_name(struct arena *arena, const struct probe_spec *probe)
{
	const char *provider = probe->provider ? probe->provider : "*";

	if (probe->provider_may_have_prefix && text_starts_with(provider, "sdt_"))
		provider += strlen("sdt_");
	return arena_printf(arena, "%s:%s", provider, probe->name);
}

int find_markers(struct finder *finder, const struct probe_kind *kind, const struct probe_spec *probe,
		 point_list *points)
{
	struct near_matches near = { .wanted = shown_name(finder->arena, probe) };
	size_t count_before = points->count;
	file_list files = { 0 }, cached = { 0 };

	if (probe->file ? targets_named(&finder->targets, probe->file, &files)
			: targets_searched(&finder->targets, &files))
		return -1;
	vec_each(file, &files)
		find_markers_in(finder, kind, probe, *file, points);
	if (points->count > count_before)
		return 0;
	if (probe->file || finder->request->files.count || has_provider(probe, &files))
		return fail_no_marker(finder, probe, &files, &near);
	/* Wait for the file to be loaded instead: the cache may know only another copy of it. */
	if (marker_may_come_later(finder->request, probe)) {
		if (names_function(finder, probe, &files))
			log_warning("there is no marker %s yet; for the function of that name, write uprobe:%s",
				    probe->name, probe->name);
		return 0;
	}
	if (add_cached_files(finder, probe, &cached, &near))
		return -1;
	vec_each(file, &cached)
		find_markers_in(finder, kind, probe, *file, points);
	return points->count > count_before ? 0 : fail_no_marker(finder, probe, &files, &near);
}
