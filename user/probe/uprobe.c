#include "probe/uprobe.h"

#include <string.h>

#include "base/log.h"
#include "binary/code/arguments.h"
#include "binary/dwarf/function.h"
#include "binary/elf/demangle.h"
#include "binary/elf/symbols.h"
#include "probe/call_helpers.h"
#include "probe/function_site.h"
#include "probe/semaphores.h"
#include "probe/source_place.h"
#include "probe/uprobe_search.h"

#define UNADJUSTED_THIS "in a thunk, `this` still points at a base class"

static int find(struct finder *finder, const struct probe_spec *probe, point_list *points)
{
	return find_user_functions(finder, &uprobe_kind, probe, points);
}

static const char *spelling(const struct point *point, struct arena *arena)
{
	return arena_printf(arena, "%s:%s", point->is_return ? "uretprobe" : "uprobe", point->name);
}

/* A C++ name spells out the types of the parameters, so even a stripped file has those. */
static const char *signature(struct finder *finder __attribute__((unused)), const struct point *point,
			     struct arena *arena)
{
	struct symbol_range aliases = binary_symbols_at(point->file->elf, point->thunk_of ?: point->entry);
	const char *found = NULL;

	vec_each(alias, &aliases) {
		const char *name = demangle(alias->name, DEMANGLE_NAME, arena);
		const char *whole = demangle(alias->name, DEMANGLE_SIGNATURE, arena);

		/* Several functions may share the code, and the point's name may end in an offset. */
		if (strcmp(whole, name) != 0 && strncmp(point->name, name, strlen(name)) == 0)
			found = whole;
	}
	return found;
}

/* A thunk takes the arguments of its function, which is what DWARF describes. */
static bool declare_arguments(struct finder *finder, struct point *point)
{
	bool is_declared = function_parameters(point->file->elf, point->thunk_of ?: point->entry,
					       point->thunk_of ?: point->address, finder->arena, &point->arguments);

	if (point->thunk_of && point->arguments.count)
		point->arguments.items[0].location = location_unavailable(UNADJUSTED_THIS);
	return is_declared;
}

/* DWARF does not list what a variadic function is given, so the convention answers even where it has a list. */
static int undeclared_argument(struct point *point, unsigned index, struct argument *argument)
{
	*argument = abi_argument(point->file->elf, point->entry, index);
	if (point->is_clone)
		argument->location = location_unavailable("the compiler has changed this copy's parameters");
	else if (point->thunk_of && !index)
		argument->location = location_unavailable(UNADJUSTED_THIS);
	else if (point->address != point->entry)
		log_warning("past a function's entry, arg%u is only what its register or stack slot now holds", index);
	return 0;
}

static struct argument result(struct finder *finder __attribute__((unused)), const struct point *point)
{
	return function_result(point->file->elf, point->thunk_of ?: point->entry);
}

static struct label code_label(const struct point *point, struct arena *arena __attribute__((unused)))
{
	return (struct label){ point->address, point->name };
}

static int check_return(struct placement *placement, const struct point *point, bool steers)
{
	return (steers ? plan_steering_return : plan_return)(&placement->returns, point) ? 0 : -1;
}

static void describe_site(const struct point *point, struct pk_site *site)
{
	site->flags |= point->is_go ? PK_SITE_GO : 0;
}

static int prepare(struct placement *placement, uint32_t site)
{
	if (site_point(placement->sites, site)->is_return)
		pair_return_with_call(placement, site);
	/* A function's first instruction may be a marker, which then shares the site. */
	return raise_semaphores(placement, site);
}

const struct probe_kind uprobe_kind = {
	.is_function = true,
	.needs_each_name = true,
	.find = find,
	.is_excluded_by = function_is_excluded_by,
	.spelling = spelling,
	.prototype = signature,
	.declare_arguments = declare_arguments,
	.declare_locals = declare_locals_by_dwarf,
	.undeclared_argument = undeclared_argument,
	.result = result,
	.code_label = code_label,
	.naming_hint = "Its arguments have no names: use arg0, arg1 and so on",
	.check_return = check_return,
	.place_of = place_in_file,
	.describe_site = describe_site,
	.prepare = prepare,
	.place = place_function_site,
};
