#include "probe/source_place.h"

#include <inttypes.h>
#include <string.h>

#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "binary/code/body.h"
#include "binary/dwarf/locals.h"
#include "binary/go/abi.h"
#include "probe/function_site.h"
#include "probe/semaphores.h"

#define UNKNOWN_SCOPE "the compiler has left no description of this copy of the code"
#define MOVED_LINE                                                                                                     \
	"is in optimised code, where its count may be off (a line that starts with a call or a store is surer)"
#define MOVED_COPY "has an inlined copy that the optimiser may have moved or repeated, so its count may be off"

int add_source_point(struct finder *finder, const struct probe_kind *kind, const char *name, struct target_file *file,
		     const struct source_place *place, point_list *points)
{
	uint64_t entry = place->map->instances.items->entry;
	const char *doubt = place->position.line ? MOVED_LINE : MOVED_COPY;
	const struct flow_graph *graph = &place->map->graph;

	/* The check decodes the whole function, which the graph has done once for all of its places. */
	if ((graph->is_doubtful || flow_node_at(graph, place->address) == NO_NODE) &&
	    code_check_instruction_start(file->elf, place->address))
		return -1;
	vec_push(finder->arena, points,
		 (struct point){ .kind = kind,
				 .name = name,
				 .file = file,
				 .entry = entry,
				 .address = place->address,
				 .is_go = go_abi_at(file->elf, entry) != GO_ABI_NONE,
				 .missed_calls = place->is_inexact ? doubt : NULL,
				 .may_be_moved = place->is_inexact,
				 .source = arena_copy(finder->arena, place, sizeof(*place)) });
	return 0;
}

void number_occurrences(point_list *points, size_t first)
{
	struct arena scratch = { 0 };
	struct hashmap counts = { 0 };

	for (size_t i = first; i < points->count; i++) {
		struct point *point = &points->items[i];
		const char *key = arena_printf(&scratch, "%" PRIx64 " %s", point->address, point->name);
		void **count = hashmap_slot(&counts, key, strlen(key));

		*count = *count ?: arena_new(&scratch, uint32_t);
		point->occurrence = (*(uint32_t *)*count)++;
	}
	hashmap_free(&counts);
	arena_free(&scratch);
}

void declare_locals_by_dwarf(struct finder *finder, const struct point *point, argument_list *locals)
{
	struct source_place place;

	if (point->source)
		place_locals(point->source, finder->arena, locals);
	else if (!point->is_return && place_at(point->file->elf, point->address, &place))
		place_locals(&place, finder->arena, locals);
}

static bool declare_parameters(struct finder *finder, struct point *point)
{
	return place_parameters(point->source, finder->arena, &point->arguments);
}

/* An event shows these unasked. A struct can be large, and is read only by its name. */
static bool is_worth_showing(const struct argument *local)
{
	struct type *type = local->type;

	if (local->location.kind == LOCATION_UNAVAILABLE && !local->location.pieces)
		return false;
	if (type->kind == TYPE_STRUCT || type->kind == TYPE_ARRAY)
		return type_is_string(type) || (type_sequence(type) && type_sequence(type)->is_text);
	return type->kind != TYPE_OPAQUE;
}

static bool declare_variables(struct finder *finder, struct point *point)
{
	const struct function_map *map = point->source->map;
	bool is_declared = declare_parameters(finder, point);
	size_t parameter_count = point->arguments.count;
	argument_list locals = { 0 };

	if (map->compiler == COMPILER_GO && map->is_optimised && !point->source->is_entry && !finder->only_lists)
		log_warning("%s is optimised Go, where a variable that has been assigned to can show an earlier value; "
			    "build it with -gcflags='all=-N -l' to be sure",
			    point->file->elf->path);
	declare_locals_by_dwarf(finder, point, &locals);
	vec_each(local, &locals) {
		for (size_t i = 0; i < parameter_count; i++)
			if (point->arguments.items[i].name && text_equals(point->arguments.items[i].name, local->name))
				point->arguments.items[i].name = NULL;
		if (is_worth_showing(local))
			vec_push(finder->arena, &point->arguments, *local);
	}
	point->local_count = (uint32_t)(point->arguments.count - parameter_count);
	return is_declared;
}

/* Past the entry, and in a copy, the calling convention says nothing. */
static int undeclared_argument(struct point *point, unsigned index, struct argument *argument)
{
	if (point->is_declared)
		return fail_input("%s has no arg%u: its function has %zu", point->name, index,
				  point->arguments.count - point->local_count);
	*argument = (struct argument){ .type = type_register(binary_word_size(point->file->elf)),
				       .location = location_unavailable(UNKNOWN_SCOPE) };
	return 0;
}

static const char *spell_line(const struct point *point, struct arena *arena)
{
	return arena_printf(arena, "uprobe:@%s", point->name);
}

static const char *spell_copy(const struct point *point, struct arena *arena)
{
	return arena_printf(arena, "uprobe:%s", point->name);
}

static const char *say_inlined(struct finder *finder __attribute__((unused)),
			       const struct point *point __attribute__((unused)),
			       struct arena *arena __attribute__((unused)))
{
	return "inlined";
}

static struct label code_label(const struct point *point, struct arena *arena __attribute__((unused)))
{
	return (struct label){ point->address, point->name };
}

static const char *find_no_ends(struct finder *finder __attribute__((unused)),
				const struct point *start __attribute__((unused)),
				bool may_add_files __attribute__((unused)), point_list *ends __attribute__((unused)))
{
	return NULL;
}

static int refuse_return(struct placement *placement __attribute__((unused)), const struct point *point,
			 bool steers __attribute__((unused)))
{
	return fail_input_hint("leave out --inlined", "an inlined copy of %s has no return to see", point->name);
}

static void describe_site(const struct point *point, struct pk_site *site)
{
	site->flags |= point->is_go ? PK_SITE_GO : 0;
}

const struct probe_kind source_line_kind = {
	.needs_each_name = true,
	.is_excluded_by = function_is_excluded_by,
	.spelling = spell_line,
	.declare_arguments = declare_variables,
	.declare_locals = declare_locals_by_dwarf,
	.undeclared_argument = undeclared_argument,
	.code_label = code_label,
	.naming_hint = "List the variables there with -l -v",
	.find_ends = find_no_ends,
	.place_of = place_in_file,
	.describe_site = describe_site,
	.prepare = raise_semaphores,
	.place = place_function_site,
};

const struct probe_kind inlined_copy_kind = {
	.is_function = true,
	.is_excluded_by = function_is_excluded_by,
	.spelling = spell_copy,
	.prototype = say_inlined,
	.declare_arguments = declare_parameters,
	.declare_locals = declare_locals_by_dwarf,
	.undeclared_argument = undeclared_argument,
	.code_label = code_label,
	.naming_hint = "List its arguments with -l -v --inlined",
	.check_return = refuse_return,
	.place_of = place_in_file,
	.describe_site = describe_site,
	.prepare = raise_semaphores,
	.place = place_function_site,
};
