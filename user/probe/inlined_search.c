#include "probe/inlined_search.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/text.h"
#include "binary/dwarf/inlined.h"
#include "binary/elf/demangle.h"
#include "probe/source_place.h"

#define UNPLACED "has an inlined copy that cannot be probed, whose calls are not counted"

struct collector {
	struct copy_search *search;
	struct debug_info *info;
	bool is_one_overload;
	struct hashmap names_by_key; /* of the matched symbols */
	struct hashmap names;	     /* the address of a function's DIE to its row's name, which is "" for none */
	struct set incomplete;	     /* names */
	struct arena scratch;
};

/* gcc gives no mangled name to a C++ function that other units cannot call. */
static const char *qualified_name(Dwarf_Die *function, const char *name, struct arena *arena)
{
	Dwarf_Die declaration = *function, *scopes = NULL;

	die_reference(function, DW_AT_specification, &declaration);
	int count = dwarf_getscopes_die(&declaration, &scopes);

	for (int i = 1; i < count && (dwarf_tag(&scopes[i]) == DW_TAG_namespace || die_is_struct(&scopes[i])); i++)
		name = arena_printf(arena, "%s::%s", dwarf_diename(&scopes[i]) ?: "(anonymous namespace)", name);
	free(scopes);
	return name;
}

/* Its mangled name, if it has one and may match. */
static const char *stem_of(struct collector *collector, Dwarf_Die *function)
{
	Dwarf_Attribute attribute;
	const char *mangled = dwarf_formstring(dwarf_attr_integrate(function, DW_AT_linkage_name, &attribute));
	const char *name = dwarf_diename(function), *pattern = collector->search->pattern;

	if (mangled && is_mangled(mangled))
		return mangled;
	if (!name || collector->info->file->is_go)
		return name;
	const char *last = strrchr(pattern, ':');

	/* Finding the scopes is slow. */
	if (!function_name_matches(last ? last + 1 : pattern, name) && !text_ends_with(pattern, "*"))
		return NULL;
	return qualified_name(function, name, &collector->scratch);
}

static const char *choose_name(struct collector *collector, const struct inlined_copy *copy)
{
	struct copy_search *search = collector->search;
	const void *key = collector->is_one_overload ? copy->signature_key : copy->name_key;
	const char *name = hashmap_get(&collector->names_by_key, &key, sizeof(key));
	const char *stem = name ? NULL : stem_of(collector, copy->function);

	if (!stem || !function_name_matches(search->pattern, stem))
		return name ?: "";
	search->is_imported |= !glob_has_wildcard(search->pattern) && binary_imports(search->file->elf, stem);
	return demangle(stem, DEMANGLE_NAME, &collector->scratch);
}

static void add_places(struct collector *collector, const char *name, const source_place_list *places)
{
	struct copy_search *search = collector->search;

	vec_each(place, places)
		if (add_source_point(search->finder, &inlined_copy_kind, name, search->file, place, search->points))
			set_add(&collector->incomplete, name, strlen(name));
	if (!places->count)
		set_add(&collector->incomplete, name, strlen(name));
}

static void visit(const struct inlined_copy *copy, void *context)
{
	struct collector *collector = context;
	void **slot = hashmap_slot(&collector->names, &copy->function->addr, sizeof(copy->function->addr));
	source_place_list places = { 0 };

	if (!*slot)
		*slot = arena_strdup(collector->search->finder->arena, choose_name(collector, copy));
	const char *name = *slot;
	struct function_map *map = *name ? function_map_at(collector->info, copy->host_entry) : NULL;

	if (!*name)
		return;
	for (uint32_t i = 0; map && i < map->instances.count; i++)
		if (map->instances.items[i].die.addr == copy->die->addr)
			places_of_copy(map, i, &collector->scratch, &places);
	add_places(collector, name, &places);
}

void find_inlined_copies(struct copy_search *search)
{
	struct collector collector = { search, debug_info_of(search->file->elf),
				       .is_one_overload = is_mangled(search->pattern) || strchr(search->pattern, '(') };
	point_list *points = search->points;
	size_t first = points->count;

	if (!collector.info)
		return;
	vec_each(match, search->matches) {
		const void *keys[2];

		inlined_keys_of(collector.info, match->thunk_of ?: match->symbol, collector.is_one_overload, keys);
		for (size_t i = 0; i < COUNT_OF(keys) && !match->has_suffix; i++)
			if (keys[i])
				*hashmap_slot(&collector.names_by_key, &keys[i], sizeof(keys[i])) =
					arena_strdup(&collector.scratch, match->name);
	}
	debug_info_each_copy(collector.info, visit, &collector);
	number_occurrences(points, first);
	vec_each(point, points)
		if (point->file == search->file && set_has(&collector.incomplete, point->name, strlen(point->name)))
			point->missed_calls = UNPLACED;
	hashmap_free(&collector.names_by_key);
	hashmap_free(&collector.names);
	set_free(&collector.incomplete);
	arena_free(&collector.scratch);
}

static bool is_among(const probe_list *probes, const struct probe_spec *probe)
{
	/* Uses hold copies of the probes, which share their text. */
	vec_each(listed, probes)
		if (listed->text == probe->text)
			return true;
	return false;
}

bool probe_needs_return(const struct request *request, const struct probe_spec *probe)
{
	return probe->is_return || is_among(&request->withins, probe) ||
	       (request->spans && !request->ends.count && is_among(&request->probes, probe));
}
