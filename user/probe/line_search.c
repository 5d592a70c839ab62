#include "probe/line_search.h"

#include <string.h>

#include "base/error.h"
#include "base/text.h"
#include "binary/dwarf/lines.h"
#include "probe/source_place.h"

#define MAX_LISTED_PATHS 4

struct search {
	struct finder *finder;
	const struct probe_spec *probe;
	point_list *points;
	struct line_search lines;
	bool has_dwarf;
};

static void add_line(struct search *search, struct target_file *file, const struct source_place *place,
		     const char **skipped)
{
	struct finder *finder = search->finder;
	const char *name = arena_printf(finder->arena, "%s:%u", search->probe->source, place->position.line);

	if (add_source_point(finder, &source_line_kind, name, file, place, search->points))
		*skipped = arena_printf(finder->arena, "lacks a place: %.*s", first_line_length(error_text()),
					error_text());
}

static int search_file(struct search *search, struct target_file *file)
{
	struct debug_info *info = debug_info_of(file->elf);
	size_t first_place = search->lines.places.count, first_point = search->points->count;
	const char *skipped = NULL;

	if (!info)
		return 0;
	search->has_dwarf = true;
	debug_info_find_line(info, &search->lines);
	for (size_t i = first_place; i < search->lines.places.count; i++)
		add_line(search, file, &search->lines.places.items[i], &skipped);
	if (skipped && search->points->count == first_point)
		return -1;
	for (size_t i = first_point; skipped && i < search->points->count; i++)
		search->points->items[i].missed_calls = skipped;
	number_occurrences(search->points, first_point);
	return 0;
}

static int fail_ambiguous(const struct search *search)
{
	const string_list *paths = &search->lines.paths;

	error_set(STATUS_BAD_INPUT, "%zu source files are named %s", paths->count, search->probe->source);
	for (size_t i = 0; i < paths->count && i < MAX_LISTED_PATHS; i++)
		error_hint("%s", paths->items[i]);
	return fail_hint("Give more of the path; or, for all of them, */%s", search->probe->source);
}

static int fail_no_statement(const struct search *search)
{
	const struct probe_spec *probe = search->probe;
	uint32_t before = search->lines.line_before, after = search->lines.line_after;

	if (search->lines.lacks_split_unit)
		return fail_input_hint("put its .dwo files back, or build it without -gsplit-dwarf",
				       "the functions of %s are not described", probe->source);
	if (!probe->line || (!before && !after))
		return fail_input_hint("it has only declarations, or its code was not used", "%s has no code",
				       probe->line ? probe->name : probe->source);
	error_set(STATUS_BAD_INPUT, "no statement starts at %s: the line has none, or it was optimised away",
		  probe->name);
	if (before && after)
		return fail_hint("The nearest lines with one are %u and %u", before, after);
	return fail_hint("The %s line with one is %u", before ? "last" : "first", before ?: after);
}

static int fail_no_line(struct search *search, const file_list *files, bool were_named)
{
	struct finder *finder = search->finder;
	struct near_matches near = { .wanted = path_basename(search->probe->source) };
	const char *list_option, *where = targets_describe(&finder->targets, files, &list_option), *lacking = NULL;

	if (search->lines.has_source)
		return fail_no_statement(search);
	vec_each(file, files) {
		struct debug_info *info = debug_info_of((*file)->elf);

		if (info)
			debug_info_offer_sources(info, finder->arena, &near);
		else if (!lacking && (were_named || !(*file)->is_library))
			lacking = (*file)->elf->path;
	}
	if (lacking || !search->has_dwarf)
		return fail_input_hint("install its debug symbols, name their folder with --debug-dir, set "
				       "DEBUGINFOD_URLS, or build it with -g",
				       "%s needs debug information, and %s has none that can be used",
				       search->probe->text, lacking ?: where);
	error_set(STATUS_BAD_INPUT, "no source file %s in %s", search->probe->source, where);
	return fail_hint("%sGive its name, or the end of the path that it was compiled under",
			 near_matches_question(&near, finder->arena));
}

int find_source_lines(struct finder *finder, const struct probe_spec *probe, const file_list *files, bool were_named,
		      point_list *points)
{
	struct search search = { finder, probe, points,
				 .lines = { probe->source, probe->line, .arena = finder->arena } };

	vec_each(file, files)
		if ((were_named || !(*file)->is_library) && search_file(&search, *file))
			return -1;
	if (!were_named && !search.lines.paths.count && !search.lines.line_before && !search.lines.line_after)
		vec_each(file, files)
			if ((*file)->is_library && search_file(&search, *file))
				return -1;
	if (search.lines.paths.count > 1 && !glob_has_wildcard(probe->source))
		return fail_ambiguous(&search);
	return search.lines.places.count ? 0 : fail_no_line(&search, files, were_named);
}
