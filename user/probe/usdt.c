#include "probe/usdt.h"

#include <inttypes.h>

#include "base/log.h"
#include "binary/elf/demangle.h"
#include "binary/elf/marker_arguments.h"
#include "binary/elf/symbols.h"
#include "probe/semaphores.h"
#include "probe/usdt_search.h"
#include "probe/user_site.h"

static int find(struct finder *finder, const struct probe_spec *probe, point_list *points)
{
	return find_markers(finder, &usdt_kind, probe, points);
}

static void find_in_file(struct finder *finder, const struct probe_spec *probe, struct target_file *file,
			 point_list *points)
{
	find_markers_in(finder, &usdt_kind, probe, file, points);
}

static bool is_excluded_by(const struct point *point, const struct probe_spec *excluded)
{
	return excluded->kind == PROBE_MARKER && probe_matches_provider(excluded, point->marker->provider) &&
	       marker_name_matches(excluded->name, point->marker->name);
}

static const char *spelling(const struct point *point, struct arena *arena)
{
	return arena_printf(arena, "usdt:%s", point->name);
}

/* The operand knows the size and sign that were compiled; a declaration adds the name, and what a pointer leads to. */
static void apply_declaration(struct finder *finder, struct point *point)
{
	const struct declared_marker *declared = provider_set_find_by_count(
		&finder->providers, point->marker->provider, point->marker->name, point->arguments.count);

	if (!declared)
		return;
	if (declared->arguments.count != point->arguments.count)
		log_warning("%s has %zu arguments, but its provider file declares %zu", point->name,
			    point->arguments.count, declared->arguments.count);
	for (size_t i = 0; i < point->arguments.count && i < declared->arguments.count; i++) {
		const struct declared_argument *declaration = &declared->arguments.items[i];
		struct argument *argument = &point->arguments.items[i];

		argument->name = declaration->name;
		argument->has_length = declaration->has_length && declaration->length_index < point->arguments.count;
		argument->length_index = declaration->length_index;
		if (declaration->type && declaration->type->kind == TYPE_POINTER &&
		    argument->type->size >= binary_word_size(point->file->elf))
			argument->type = declaration->type;
	}
}

static bool declare_arguments(struct finder *finder, struct point *point)
{
	marker_arguments(point->file->elf, point->marker, finder->arena, &point->arguments);
	apply_declaration(finder, point);
	return true;
}

static struct label code_label(const struct point *point, struct arena *arena)
{
	const struct symbol *symbol = binary_function_at(point->file->elf, point->address);

	if (!symbol)
		return (struct label){ point->address, arena_printf(arena, "%#" PRIx64, point->address) };
	return (struct label){ point->address,
			       arena_printf(arena, "%s+%#" PRIx64, demangle(symbol->name, DEMANGLE_NAME, arena),
					    point->address - symbol->address) };
}

static const char *find_ends(struct finder *finder, const struct point *start, bool may_add_files, point_list *ends)
{
	string_list names = { 0 };
	const char *shared_name = marker_end_names(start->marker->name, finder->arena, &names);
	const file_list *others = &finder->targets.in_scope;

	vec_each(name, &names) {
		struct probe_spec end = { .kind = PROBE_MARKER, .provider = start->marker->provider, .name = *name };

		find_in_file(finder, &end, start->file, ends);
		for (size_t i = 0; !ends->count && may_add_files && i < others->count; i++)
			find_in_file(finder, &end, others->items[i], ends);
	}
	return ends->count ? shared_name : NULL;
}

static void describe_site(const struct point *point, struct pk_site *site)
{
	if (marker_always_nests(point->marker->provider, point->marker->name))
		site->flags |= PK_SITE_ALWAYS_NESTS;
}

static struct point_details details(const struct point *point)
{
	return (struct point_details){ point->address, point->marker->semaphore_address,
				       .operands = point->marker->operands };
}

const struct probe_kind usdt_kind = {
	.needs_each_name = true,
	.find = find,
	.may_come_later = marker_may_come_later,
	.find_in_file = find_in_file,
	.is_excluded_by = is_excluded_by,
	.spelling = spelling,
	.details = details,
	.declare_arguments = declare_arguments,
	.code_label = code_label,
	.naming_hint = "Its arguments have no names: use arg0, arg1 and so on, or declare them with --provider FILE.d",
	.find_ends = find_ends,
	.place_of = place_in_file,
	.describe_site = describe_site,
	.prepare = raise_semaphores,
	.place = place_at_point,
};
