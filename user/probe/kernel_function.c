#include "probe/kernel_function.h"

#include <string.h>

#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "probe/arguments.h"
#include "probe/placement.h"

bool is_system_call(const struct point *point)
{
	return point->function && point->function->syscall_number != NOT_A_SYSCALL;
}

static int hint_at_user_function(const struct request *request, const struct probe_spec *probe)
{
	if (error_status() == STATUS_BAD_INPUT && text_equals(probe->text, probe->name) &&
	    (request->pids.count || request->files.count || request->command))
		error_hint("For a function of the program, write uprobe:%s", probe->name);
	return -1;
}

static int find(struct finder *finder, const struct probe_spec *probe, point_list *points)
{
	kernel_function_list functions = { 0 };

	if (kernel_functions_find(finder->catalogue, probe->module, probe->name, finder->arena, &functions))
		return hint_at_user_function(finder->request, probe);
	vec_each(function, &functions)
		vec_push(finder->arena, points,
			 (struct point){ .kind = &kernel_function_kind,
					 .is_return = probe->is_return,
					 .name = function->name,
					 .is_clone = function->is_clone,
					 .function = function });
	return 0;
}

static const char *spelling(const struct point *point, struct arena *arena)
{
	const char *module = point->function->module;

	return arena_printf(arena, "%s:%s%s%s", point->is_return ? "fexit" : "fentry", module ?: "", module ? ":" : "",
			    point->name);
}

/* A system call can always be seen at its tracepoint. */
static const char *obstacle(const struct point *point)
{
	return is_system_call(point) ? NULL : point->function->skip_reason;
}

static struct argument kernel_argument(const char *name, struct type *type, unsigned slot)
{
	return (struct argument){ .name = name,
				  .type = type,
				  .location = slot < PK_KERNEL_ARGUMENTS
						      ? location_in_register((uint8_t)slot, NULL)
						      : location_unavailable("it is too far down the argument list") };
}

static bool declare_arguments(struct finder *finder, struct point *point)
{
	struct kernel_signature signature = { 0 };

	if (!kernel_function_signature(finder->catalogue, point->function, finder->arena, &signature))
		return false;
	vec_each(parameter, &signature.parameters)
		vec_push(finder->arena, &point->arguments,
			 kernel_argument(parameter->name, parameter->type, parameter->slot));
	return !signature.is_variadic;
}

static int undeclared_argument(struct point *point, unsigned index, struct argument *argument)
{
	if (point->is_declared)
		return fail_no_argument(point, index);
	*argument = kernel_argument(NULL, type_register(sizeof(uint64_t)), index);
	if (point->is_clone)
		argument->location = location_unavailable("the compiler has changed this copy's parameters");
	return 0;
}

static struct argument result_of(struct finder *finder, const struct point *point)
{
	struct kernel_signature signature = { 0 };
	struct argument result = { .type = type_integer(sizeof(uint64_t), true),
				   .location = location_in_register(PK_KERNEL_RESULT, NULL) };

	if (!kernel_function_signature(finder->catalogue, point->function, finder->arena, &signature)) {
		log_warning("where BTF does not describe a function, retval is all 64 bits of its register; "
			    "for an int, use retval:s32");
		return result;
	}
	if (signature.result)
		result.type = signature.result;
	else
		result.location = location_unavailable("the function returns nothing");
	return result;
}

/* A system call's arguments are whatever the program chose, so they must not lead into the kernel. */
static bool may_read_kernel(const struct point *point)
{
	return !point->function->is_syscall_wrapper;
}

static struct label code_label(const struct point *point, struct arena *arena __attribute__((unused)))
{
	return (struct label){ point->function->address, point->name };
}

/* Aliases are one place. Where addresses are hidden, a hash of the symbol's name has to do. */
static struct place place_of(const struct point *point)
{
	/* System calls that this kernel lacks all share one stub, so the number is part of the place. */
	struct place place = { NULL, point->function->address,
			       point->is_return + (uint64_t)(point->function->syscall_number + 1) * 2 };

	for (const char *letter = point->function->symbol; !point->function->address && *letter; letter++)
		place.address = place.address * 1099511628211ULL ^ (unsigned char)*letter;
	return place;
}

static void describe_site(const struct point *point, struct pk_site *site)
{
	const struct kernel_function *function = point->function;

	site->address = place_of(point).address;
	site->flags |= PK_SITE_KERNEL;
	if (function->is_syscall_wrapper)
		site->flags |= PK_SITE_SYSCALL_WRAPPER;
	if (is_system_call(point) && (strstr(function->symbol, "fork") || strstr(function->symbol, "clone")))
		site->flags |= PK_SITE_FORKS;
	if (function->never_returns)
		site->flags |= PK_SITE_NEVER_RETURNS;
}

/* All the sites of a function are placed with its first. */
static int place(struct placement *placement, uint32_t site)
{
	struct sites *sites = placement->sites;
	const struct point *point = site_point(sites, site);

	if (site > first_site_at(sites, point, false) || site > first_site_at(sites, point, true))
		return 0;
	struct kernel_target *target = vec_push(sites->arena, &sites->plan->kernel_targets,
						(struct kernel_target){ .function = point->function });

	for (int is_return = 0; is_return <= 1; is_return++)
		each_site_at(number, sites, point, is_return)
			vec_push(sites->arena, &target->sites, number);
	return 0;
}

static struct point_details details(const struct point *point)
{
	return (struct point_details){ point->function->address, .module = point->function->module };
}

static const char *prototype(struct finder *finder, const struct point *point, struct arena *arena)
{
	return kernel_function_prototype(finder->catalogue, point->function, arena);
}

const struct probe_kind kernel_function_kind = {
	.is_function = true,
	.is_in_kernel = true,
	.find = find,
	.is_excluded_by = function_is_excluded_by,
	.spelling = spelling,
	.obstacle = obstacle,
	.details = details,
	.prototype = prototype,
	.declare_arguments = declare_arguments,
	.undeclared_argument = undeclared_argument,
	.result = result_of,
	.may_read_kernel = may_read_kernel,
	.code_label = code_label,
	.naming_hint = "Its arguments have no names: use arg0, arg1 and so on",
	.place_of = place_of,
	.describe_site = describe_site,
	.place = place,
};
