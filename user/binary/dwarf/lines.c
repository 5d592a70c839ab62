#include "binary/dwarf/lines.h"

#include <string.h>
#include <sys/param.h>

#include "base/text.h"

const char *source_path_tidy(const char *folder, const char *path, struct arena *arena)
{
	char *rest = *path == '/' || !folder ? arena_strdup(arena, path) : arena_printf(arena, "%s/%s", folder, path);
	char *tidy = arena_array(arena, strlen(rest) + 2, 1), *end = tidy;
	bool is_absolute = *rest == '/';

	while (rest) {
		const char *part = strsep(&rest, "/");

		if (text_equals(part, ".."))
			end = memrchr(tidy, '/', end - tidy) ?: tidy;
		else if (*part && !text_equals(part, "."))
			end = stpcpy(stpcpy(end, "/"), part);
	}
	*end = '\0';
	return is_absolute || !*tidy ? tidy : tidy + 1;
}

bool source_path_matches(const char *pattern, const char *path)
{
	for (const char *tail = path; tail; tail = strchr(tail, '/') ? strchr(tail, '/') + 1 : NULL)
		if (glob_matches(pattern, tail))
			return true;
	/* Distributions record paths without the folder that they built in. */
	size_t length = strlen(pattern), own_length = strlen(path);

	return *pattern == '/' && *path != '/' && length > own_length && pattern[length - own_length - 1] == '/' &&
	       text_ends_with(pattern, path);
}

/* A source file that the search is for, as one unit knows it. */
struct wanted_file {
	const char *spelling, *path;
	struct set lines;
};

struct unit_search {
	struct debug_info *info;
	struct line_search *search;
	Dwarf_Die *unit;
	struct arena scratch;
	VEC(struct wanted_file) files;
	VEC(struct function_map *) functions;
	struct set known_functions;
};

static struct wanted_file *wanted_file(struct unit_search *unit, const char *spelling)
{
	vec_each(file, &unit->files)
		if (spelling && text_equals(file->spelling, spelling))
			return file;
	return NULL;
}

static void find_files(struct unit_search *unit, const char *pattern)
{
	Dwarf_Attribute attribute;
	const char *folder = dwarf_formstring(dwarf_attr_integrate(unit->unit, DW_AT_comp_dir, &attribute));
	Dwarf_Files *files;
	size_t count;

	if (dwarf_getsrcfiles(unit->unit, &files, &count))
		return;
	for (size_t i = 0; i < count; i++) {
		const char *spelling = dwarf_filesrc(files, i, NULL, NULL);

		if (!spelling || !glob_matches(path_basename(pattern), path_basename(spelling)) ||
		    wanted_file(unit, spelling))
			continue;
		/* libdw has put the unit's folder before some of the paths. */
		bool has_folder = folder && text_starts_with(spelling, folder) && spelling[strlen(folder)] == '/';
		const char *path = source_path_tidy(has_folder ? NULL : folder, spelling, &unit->scratch);

		if (source_path_matches(pattern, path))
			vec_push(&unit->scratch, &unit->files, (struct wanted_file){ spelling, .path = path });
	}
}

static void note_line(struct unit_search *unit, struct wanted_file *file, uint32_t line)
{
	struct line_search *search = unit->search;

	if (line && (!search->line || line == search->line))
		set_add(&file->lines, &line, sizeof(line));
	else if (line < search->line)
		search->line_before = MAX(search->line_before, line);
	else if (line && (!search->line_after || line < search->line_after))
		search->line_after = line;
}

/* The rows of a function that the linker has dropped may point at another unit's copy of it. */
static void note_function(struct unit_search *unit, uint64_t address)
{
	Dwarf_Die owner;

	if (!debug_info_unit_at(unit->info, address, &owner) || owner.addr != unit->unit->addr)
		return;
	struct function_map *map = function_map_at(unit->info, address);

	if (!map || !set_add(&unit->known_functions, &map, sizeof(struct function_map *)))
		return;
	vec_push(&unit->scratch, &unit->functions, map);
	vec_each(copy, &map->instances) {
		struct wanted_file *file = map->marks_statements ? NULL : wanted_file(unit, copy->called.file);

		if (file)
			note_line(unit, file, copy->called.line);
	}
}

static void find_functions(struct unit_search *unit)
{
	enum compiler compiler = compiler_of_unit(unit->unit);
	Dwarf_Lines *lines;
	struct line_row row;
	size_t count;

	if (dwarf_getsrclines(unit->unit, &lines, &count))
		return;
	for (size_t i = 0; i < count; i++) {
		if (!line_row_read(lines, i, &row))
			continue;
		struct wanted_file *file = wanted_file(unit, row.position.file);
		bool is_wanted = file && (row.is_statement || compiler == COMPILER_OTHER) &&
				 binary_is_code(unit->info->file, row.address);

		if (is_wanted)
			note_line(unit, file, row.position.line);
		/* LLVM leaves no row for a line that only calls an inlined function, so any function may have it. */
		if (compiler == COMPILER_OTHER ||
		    (is_wanted && (!unit->search->line || row.position.line == unit->search->line)))
			note_function(unit, row.address);
	}
}

static void note_path(struct line_search *search, const char *path)
{
	vec_each(known, &search->paths)
		if (text_equals(*known, path))
			return;
	vec_push(search->arena, &search->paths, arena_strdup(search->arena, path));
}

static void search_unit(struct unit_search *unit)
{
	struct line_search *search = unit->search;

	search->has_source = true;
	search->lacks_split_unit |= !debug_info_check_split(unit->info, unit->unit);
	find_functions(unit);
	vec_each(file, &unit->files) {
		size_t count_before = search->places.count;

		hashmap_each(entry, &file->lines.members) {
			struct position line = { .file = file->spelling };

			memcpy(&line.line, entry->key, sizeof(line.line));
			vec_each(map, &unit->functions)
				places_of_line(*map, &line, search->arena, &search->places);
		}
		if (search->places.count > count_before)
			note_path(search, file->path);
		set_free(&file->lines);
	}
}

/* Whether the place is on the first line of its function. */
static bool opens_function(const struct source_place *place)
{
	return place->instance != NO_INSTANCE &&
	       place->map->instances.items[place->instance].declared.line == place->position.line;
}

/* A line that defines a closure is run by the function around it. The closure's calls are not runs of the line. */
static void drop_closures(source_place_list *places, size_t first)
{
	struct set has_outer = { 0 };
	size_t kept = first;

	for (size_t i = first; i < places->count; i++) {
		const struct source_place *place = &places->items[i];

		if (place->instance != NO_INSTANCE && !opens_function(place) && !place->is_entry)
			set_add(&has_outer, &place->position.line, sizeof(place->position.line));
	}
	for (size_t i = first; i < places->count; i++) {
		const struct source_place *place = &places->items[i];

		if (!opens_function(place) || !set_has(&has_outer, &place->position.line, sizeof(place->position.line)))
			places->items[kept++] = *place;
	}
	places->count = kept;
	set_free(&has_outer);
}

void debug_info_find_line(struct debug_info *info, struct line_search *search)
{
	const char *pattern = source_path_tidy(NULL, search->source, search->arena);
	size_t first = search->places.count;
	Dwarf_Die skeleton, content;

	for (Dwarf_CU *cursor = NULL; debug_info_next_unit(info->dwarf, &cursor, &skeleton, &content);) {
		struct unit_search unit = { info, search, .unit = &content };

		if (content.addr && (dwarf_hasattr(&skeleton, DW_AT_low_pc) || dwarf_hasattr(&skeleton, DW_AT_ranges)))
			find_files(&unit, pattern);
		if (unit.files.count)
			search_unit(&unit);
		set_free(&unit.known_functions);
		arena_free(&unit.scratch);
	}
	if (search->paths.count == 1)
		drop_closures(&search->places, first);
}

void debug_info_offer_sources(struct debug_info *info, struct arena *arena, struct near_matches *near)
{
	struct set seen = { 0 };
	Dwarf_Die skeleton, content;
	Dwarf_Files *files;
	size_t count;

	for (Dwarf_CU *cursor = NULL; debug_info_next_unit(info->dwarf, &cursor, &skeleton, &content);) {
		if (!skeleton.addr || dwarf_getsrcfiles(&skeleton, &files, &count))
			continue;
		for (size_t i = 0; i < count; i++) {
			const char *name = path_basename(dwarf_filesrc(files, i, NULL, NULL) ?: "");

			if (*name && set_add(&seen, name, strlen(name)))
				near_matches_offer(near, arena_strdup(arena, name));
		}
	}
	set_free(&seen);
}
