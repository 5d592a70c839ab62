/* A point's arguments, from its operands and provider file, from DWARF, or from BTF. */
#include "arch/abi.h"
#include "base/error.h"
#include "base/log.h"
#include "binary/dwarf/function.h"
#include "probe/points.h"

#define UNADJUSTED_THIS "in a thunk, `this` still points at a base class"

/* The operand knows the size and sign that were compiled; a declaration adds the name, and what a pointer leads to. */
static void declare_marker_arguments(struct finder *finder, struct point *point)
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

static struct argument kernel_argument(const char *name, struct type *type, unsigned slot)
{
	return (struct argument){ .name = name,
				  .type = type,
				  .location = slot < PK_KERNEL_ARGUMENTS
						      ? location_in_register((uint8_t)slot, NULL)
						      : location_unavailable("it is too far down the argument list") };
}

static bool declare_kernel_arguments(struct finder *finder, struct point *point)
{
	struct kernel_signature signature = { 0 };

	if (!kernel_function_signature(finder->catalogue, point->function, finder->arena, &signature))
		return false;
	vec_each(parameter, &signature.parameters)
		vec_push(finder->arena, &point->arguments,
			 kernel_argument(parameter->name, parameter->type, parameter->slot));
	return !signature.is_variadic;
}

/* A thunk takes the arguments of its function, which is what DWARF describes. */
static bool declare_user_arguments(struct finder *finder, struct point *point)
{
	bool is_declared = function_parameters(point->file->elf, point->thunk_of ?: point->entry,
					       point->thunk_of ?: point->address, finder->arena, &point->arguments);

	if (point->thunk_of && point->arguments.count)
		point->arguments.items[0].location = location_unavailable(UNADJUSTED_THIS);
	return is_declared;
}

const argument_list *point_arguments(struct finder *finder, struct point *point)
{
	if (point->was_described)
		return &point->arguments;
	point->was_described = true;
	point->is_declared = true;
	if (point->kind == POINT_MARKER) {
		marker_arguments(point->file->elf, point->marker, finder->arena, &point->arguments);
		declare_marker_arguments(finder, point);
	} else if (point->kind == POINT_USER_FUNCTION) {
		point->is_declared = declare_user_arguments(finder, point);
	} else if (point->kind == POINT_KERNEL_FUNCTION) {
		point->is_declared = declare_kernel_arguments(finder, point);
	}
	return &point->arguments;
}

int point_argument(struct finder *finder, struct point *point, unsigned index, struct argument *argument)
{
	const argument_list *arguments = point_arguments(finder, point);

	if (index < arguments->count) {
		*argument = arguments->items[index];
		return 0;
	}
	/* DWARF does not list what a variadic function is given, so the convention still answers for a user function.
	 */
	if (point->is_declared && point->kind != POINT_USER_FUNCTION)
		return fail_input("%s has no arg%u: it has %zu argument%s", point->name, index, arguments->count,
				  arguments->count == 1 ? "" : "s");
	if (point->kind == POINT_KERNEL_FUNCTION)
		*argument = kernel_argument(NULL, type_register(sizeof(uint64_t)), index);
	else
		*argument = abi_argument(point->file->elf, point->entry, index);
	if (point->is_clone)
		argument->location = location_unavailable("the compiler has changed this copy's parameters");
	else if (point->thunk_of && !index)
		argument->location = location_unavailable(UNADJUSTED_THIS);
	else if (point->address != point->entry)
		log_warning("past a function's entry, arg%u is only what its register or stack slot now holds", index);
	return 0;
}

struct argument point_result(struct finder *finder, const struct point *point)
{
	struct kernel_signature signature = { 0 };
	struct argument result = { .type = type_integer(sizeof(uint64_t), true),
				   .location = location_in_register(PK_KERNEL_RESULT, NULL) };

	if (point->kind == POINT_USER_FUNCTION)
		return function_result(point->file->elf, point->thunk_of ?: point->entry);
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
