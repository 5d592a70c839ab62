#include "value/arithmetic.h"

#include "base/error.h"
#include "lang/c_types.h"

#define INT_BITS 32

static unsigned size_of(const struct access *access)
{
	return access->type->kind == TYPE_POINTER ? access->fetch.pointer_size : (unsigned)access->type->size;
}

static void become_result(struct access *access, struct type *type)
{
	access->type = type;
	access->name = NULL;
	access->root = NULL;
	access->split = NULL;
	access->is_untyped_memory = false;
}

static int point_at_object(struct steps *steps, struct access *access)
{
	const char *name = arena_printf(steps->arena, "%s *", access->type->name);

	become_result(access, c_type_pointer(name, access->type, steps->arena));
	access->type->size = access->fetch.pointer_size;
	access->is_in_memory = false;
	return 0;
}

int access_address(struct steps *steps, struct access *access)
{
	if (access->bit_size)
		return fail_input("%s is a bit field, which has no address", access->text);
	if (!access->is_in_memory && access->fetch.source != PK_FROM_NOWHERE)
		return fail_input("%s is not in memory, so it has no address", access->text);
	access->is_number = true;
	return point_at_object(steps, access);
}

/* As in C, an array stands for the address of its first element. So does a variable that has a size but no type. */
static int make_scalar(struct steps *steps, struct access *access)
{
	enum type_kind kind = access->type->kind;

	if (access_unwrap(access, steps->arena))
		return -1;
	if (access->is_in_memory && (kind == TYPE_ARRAY || kind == TYPE_OPAQUE))
		return access_dereference(steps, access) ? -1 : point_at_object(steps, access);
	if (access_is_scalar(access))
		return 0;
	if (access->type->kind == TYPE_FLOAT)
		return fail_input_hint("the kernel has no floating point: use it alone, with --print or --by",
				       "%s is a float", access->text);
	return fail_input("%s is a whole %s, not a number of at most 8 bytes", access->text, access->type->name);
}

/* Gives the number all 64 bits of its word. A load does that to an unsigned one, so it needs no step. */
static int extend(struct steps *steps, struct access *access)
{
	uint64_t value;

	if (access_is_constant(access, &value)) {
		*access = access_constant(access, value, access->type);
		return 0;
	}
	if (access->is_in_memory && !access->type->is_signed)
		return access_load(steps, access);
	return access_to_operand(steps, access) < 0 ? -1 : 0;
}

int access_convert(struct steps *steps, struct access *access, struct type *type)
{
	if (make_scalar(steps, access))
		return -1;
	unsigned size = type->kind == TYPE_POINTER ? access->fetch.pointer_size : (unsigned)type->size;

	if (access->type->is_assumed)
		access->type = type_integer(size_of(access), false);
	/* Read no more than is kept, so that a narrow cast can look at the last bytes of a mapping. */
	if (size < size_of(access) && !access->bit_size)
		access->type = type;
	if (size > size_of(access) ? extend(steps, access) : access_load(steps, access))
		return -1;
	become_result(access, type);
	return 0;
}

/* C's integer promotions. A value with no type is a u64. */
static struct type *promoted(const struct access *access)
{
	const struct type *type = access->type;
	unsigned bits = access->bit_size ?: size_of(access) * 8;

	if (type->is_assumed || type == untyped_word(access->fetch.pointer_size))
		return type_integer(sizeof(uint64_t), false);
	if (bits < INT_BITS)
		return type_integer(sizeof(int32_t), true);
	return type_integer(bits == INT_BITS ? sizeof(int32_t) : sizeof(int64_t), type->is_signed);
}

/* C's usual arithmetic conversions. */
static struct type *common_type(struct type *left, struct type *right)
{
	if (left->size != right->size)
		return left->size > right->size ? left : right;
	return left->is_signed ? right : left;
}

static int fold(struct access *left, struct pk_fetch step, uint64_t left_value)
{
	__u64 result = 0;
	bool is_defined = pk_operate(&step, left_value, (uint64_t)step.offset, &result);

	*left = access_constant(left, result, left->type);
	if (!is_defined) {
		left->fetch.source = PK_FROM_NOWHERE;
		left->unavailable = step.offset ? "it shifts by more bits than its type has" : "it divides by zero";
	}
	return 0;
}

/* Both have the types that the operation works in. */
static int apply(struct steps *steps, struct access *left, enum pk_operation operation, struct access *right)
{
	struct pk_fetch step = fetch_from(PK_FROM_OPERATION);
	uint64_t left_value, right_value = 0;
	bool right_is_constant = access_is_constant(right, &right_value);

	step.operation = (uint8_t)operation;
	step.bits = (uint8_t)(size_of(left) * 8);
	step.flags = left->type->is_signed ? PK_FETCH_SIGNED : 0;
	step.offset = (int64_t)right_value;
	if (right_is_constant && access_is_constant(left, &left_value))
		return fold(left, step, left_value);
	if (right_is_constant && (operation == PK_ADD || operation == PK_SUBTRACT))
		return access_add_offset(steps, left, (int64_t)(operation == PK_ADD ? right_value : 0 - right_value));
	int base = access_to_operand(steps, left);
	int index = right_is_constant ? PK_NO_OPERAND : access_to_operand(steps, right);

	step.base = (uint8_t)base;
	step.index = (uint8_t)index;
	int result = base < 0 || index < 0 ? -1 : steps_add(steps, step);

	left->fetch.base = (uint8_t)result;
	return result < 0 ? -1 : 0;
}

static int operate_on_integers(struct steps *steps, struct access *left, enum pk_operation operation,
			       struct access *right)
{
	bool is_shift = operation == PK_SHIFT_LEFT || operation == PK_SHIFT_RIGHT || operation == PK_SWAP_BYTES;
	struct type *left_type = promoted(left), *right_type = promoted(right);

	if (!is_shift)
		left_type = right_type = common_type(left_type, right_type);
	if (access_convert(steps, left, left_type) || access_convert(steps, right, right_type))
		return -1;
	return apply(steps, left, operation, right);
}

/* What has no known size counts in bytes, as void does in GNU C. */
static uint64_t element_size(struct type *pointer)
{
	const struct type *element = type_target(pointer);

	return element && element->size ? element->size : 1;
}

/* Adds `count` times `size` to a loaded pointer, or to the address of an object in memory. */
static int advance(struct steps *steps, struct access *access, struct access *count, int64_t size)
{
	struct type *offset_type = type_integer(sizeof(int64_t), true);
	struct access factor = access_constant(access, (uint64_t)size, offset_type);
	uint64_t value;

	if (access_convert(steps, count, offset_type))
		return -1;
	if (access_is_constant(count, &value))
		return access_add_offset(steps, access, (int64_t)(value * (uint64_t)size));
	bool can_scale = size > 0 && size <= UINT8_MAX;

	if (!can_scale && apply(steps, count, PK_MULTIPLY, &factor))
		return -1;
	int operand = access_to_operand(steps, count);

	return operand < 0 ? -1 : access_add_scaled(steps, access, (uint8_t)operand, can_scale ? (uint8_t)size : 1);
}

static int subtract_pointers(struct steps *steps, struct access *left, struct access *right)
{
	struct type *difference = type_integer(left->fetch.pointer_size, true);
	uint64_t size = element_size(left->type);
	struct access divisor = access_constant(left, size, difference);

	if (size != element_size(right->type))
		return fail_input_hint("for a difference in bytes, cast both to u64",
				       "%s and %s point to objects of different sizes", left->text, right->text);
	if (access_convert(steps, left, difference) || access_convert(steps, right, difference) ||
	    apply(steps, left, PK_SUBTRACT, right))
		return -1;
	return size == 1 ? 0 : apply(steps, left, PK_DIVIDE, &divisor);
}

static int move_pointer(struct steps *steps, struct access *pointer, enum pk_operation operation, struct access *count)
{
	uint64_t size = element_size(pointer->type);

	if (count->type->kind == TYPE_POINTER)
		return operation == PK_SUBTRACT ? subtract_pointers(steps, pointer, count)
						: fail_input("two pointers cannot be added");
	if (access_convert(steps, pointer, pointer->type))
		return -1;
	return advance(steps, pointer, count, (int64_t)(operation == PK_ADD ? size : 0 - size));
}

/* Puts first the operand to which the other can be added as an offset. */
static void order_addends(struct access *left, struct access *right)
{
	struct access first = *left;
	uint64_t unused;

	if (left->type->kind != TYPE_POINTER &&
	    (right->type->kind == TYPE_POINTER || access_is_constant(left, &unused))) {
		*left = *right;
		*right = first;
	}
}

/* C has only + and - for a pointer. With the other operators it is a plain number, so that a tag can be masked off. */
int access_operate(struct steps *steps, struct access *left, enum pk_operation operation, struct access *right)
{
	uint64_t unused;

	if (make_scalar(steps, left) || make_scalar(steps, right))
		return -1;
	if (operation == PK_ADD)
		order_addends(left, right);
	left->is_hex |= right->is_hex;
	if (access_is_constant(left, &unused))
		left->fetch.pointer_size = right->fetch.pointer_size;
	if (!(right->fetch.flags & PK_FETCH_KERNEL))
		left->fetch.flags &= ~PK_FETCH_KERNEL;
	if (left->type->kind == TYPE_POINTER && (operation == PK_ADD || operation == PK_SUBTRACT))
		return move_pointer(steps, left, operation, right);
	return operate_on_integers(steps, left, operation, right);
}

int access_dynamic_count(struct steps *steps, const struct access *array, struct access *count)
{
	struct type *u64 = type_integer(sizeof(uint64_t), false);
	struct access size = access_constant(array, element_size(array->type), u64);

	*count = access_constant(array, 0, u64);
	count->fetch.base = array->size_from;
	return element_size(array->type) == 1 ? 0 : apply(steps, count, PK_DIVIDE, &size);
}

int access_check_index(struct steps *steps, struct access *index, struct access *count)
{
	struct type *u64 = type_integer(sizeof(uint64_t), false);

	if (access_convert(steps, index, u64) || access_convert(steps, count, u64))
		return -1;
	return apply(steps, index, PK_IF_BELOW, count);
}

/* An array that was passed in registers has no address, so only a constant can pick its element. */
static int element_in_registers(struct access *array, const struct access *index)
{
	struct member element = { .type = type_target(array->type) };
	uint64_t number = 0;

	if (index && !access_is_constant(index, &number))
		return fail_input("%s: the array is in registers, so its index must be a constant", array->text);
	if (!element.type->size || number >= array->type->size / element.type->size)
		return fail_input("%s is past the end of %s", array->text, array->type->name);
	element.bit_offset = 8 * number * element.type->size;
	return access_member(array, &element);
}

int access_element(struct steps *steps, struct access *pointer, struct access *index, struct type *assumed)
{
	struct access first = access_constant(pointer, 0, assumed), count;

	if (pointer->type->kind == TYPE_ARRAY && (pointer->split || !pointer->is_in_memory))
		return element_in_registers(pointer, index);
	if (pointer->is_dynamic && !index)
		index = &first;
	if (pointer->is_dynamic &&
	    (access_dynamic_count(steps, pointer, &count) || access_check_index(steps, index, &count)))
		return -1;
	if (access_dereference(steps, pointer))
		return -1;
	if (pointer->type->kind == TYPE_OPAQUE) {
		pointer->type = assumed;
		pointer->is_untyped_memory = true;
	}
	if (!index)
		return 0;
	if (index->type->kind == TYPE_POINTER)
		return fail_input("the index %s is a pointer", index->text);
	if (!pointer->type->size)
		return fail_input("the size of %s is not known", pointer->type->name);
	return advance(steps, pointer, index, (int64_t)pointer->type->size);
}
