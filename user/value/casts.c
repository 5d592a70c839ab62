#include "value/casts.h"

#include "base/error.h"
#include "base/text.h"
#include "lang/c_types.h"
#include "probe/kind.h"
#include "probe/type_search.h"
#include "value/arithmetic.h"

static struct type_query query_for(const struct evaluation *evaluation, const char *name, unsigned pointer_size)
{
	const struct point *point = evaluation->scope.point;

	return (struct type_query){ .name = name,
				    .file = point ? point->file : NULL,
				    .is_in_kernel = point && point->kind->is_in_kernel,
				    .pointer_size = pointer_size };
}

bool names_a_type(struct evaluation *evaluation, const char *name)
{
	return type_search(evaluation->scope.finder, query_for(evaluation, name, evaluation->pointer_size))->type;
}

void complete_type(struct evaluation *evaluation, struct access *access)
{
	const char *name = access->type->name;

	if (access->type->kind != TYPE_OPAQUE || !name)
		return;
	struct type_query query =
		query_for(evaluation, name + (text_starts_with(name, "const ") ? strlen("const ") : 0),
			  access->fetch.pointer_size);

	query.only_given = true;
	access->type = type_search(evaluation->scope.finder, query)->type ?: access->type;
}

static struct type *pointer_to(struct type *target, unsigned size, struct arena *arena)
{
	const char *name = arena_printf(arena, "%s%s", target->name, text_ends_with(target->name, "*") ? "*" : " *");
	struct type *pointer = c_type_pointer(name, target, arena);

	pointer->size = size;
	return pointer;
}

static struct type *array_of(struct type *element, uint32_t length, struct arena *arena)
{
	struct type array = { .kind = TYPE_ARRAY,
			      .name = arena_printf(arena, "%s[%u]", element->name, length),
			      .size = element->size * length,
			      .target = element };

	return arena_copy(arena, &array, sizeof(array));
}

static struct type *derive_type(struct type *type, const struct type_spec *spec, unsigned pointer_size,
				struct arena *arena)
{
	for (unsigned i = 0; i < spec->stars; i++)
		type = pointer_to(type, pointer_size, arena);
	if (spec->array_length)
		type = array_of(type, spec->array_length, arena);
	return spec->points_to_array ? pointer_to(type, pointer_size, arena) : type;
}

static bool is_bool(const struct type *type)
{
	return text_equals(type->name, "bool") || text_equals(type->name, "_Bool");
}

/* C has no cast to a struct or an array. Here it gives the same bytes that type, as `*(T *)&V` would. */
static int reinterpret(struct access *access, struct type *type)
{
	if (type->kind != TYPE_STRUCT && type->kind != TYPE_ARRAY)
		return fail_input_hint("to read one from memory, cast to a pointer: *(TYPE *)V",
				       "nothing can be cast to %s", type->name);
	if (access->bit_size || (!access->is_in_memory && (type->kind == TYPE_ARRAY || type->size > sizeof(uint64_t))))
		return fail_input_hint("if it points to one, cast it to a pointer",
				       "%s is not in memory, and %s does not fit a register", access->text, type->name);
	access->type = type;
	access->root = NULL;
	return 0;
}

int apply_cast(struct evaluation *evaluation, const struct type_spec *spec, struct access *access)
{
	unsigned pointer_size = access->fetch.pointer_size;
	struct type_query query = query_for(evaluation, spec->name, pointer_size);
	const struct found_type *found = type_search(evaluation->scope.finder, query);

	if (!found->type)
		return fail_no_type(evaluation->scope.finder, query);
	struct access target = { .type = derive_type(found->type, spec, pointer_size, evaluation->arena) };
	struct access zero = access_constant(access, 0, type_integer(sizeof(int32_t), true));

	if (!access_is_scalar(&target)
		    ? reinterpret(access, target.type)
		    : (is_bool(target.type) && access_operate(&evaluation->steps, access, PK_DIFFERS, &zero)) ||
			      access_convert(&evaluation->steps, access, target.type))
		return -1;
	access->is_kernel_type = found->is_kernel_type;
	access->is_number = access->is_hex;
	return 0;
}
