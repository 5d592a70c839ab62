#include "value/evaluate.h"

#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "value/arithmetic.h"
#include "value/casts.h"
#include "value/functions.h"
#include "value/members.h"
#include "value/names.h"
#include "value/network.h"

struct evaluation evaluation_begin(const struct value_scope *scope)
{
	struct arena *arena = scope->finder->arena;

	return (struct evaluation){ .scope = *scope,
				    .arena = arena,
				    .steps.arena = arena,
				    .pointer_size = scope_pointer_size(scope),
				    .evaluate_definition = evaluate_whole };
}

/* The first of int, long and long long that can hold it. One that is not decimal may be unsigned too. */
static struct type *type_of_literal(const struct value_spec *literal, unsigned long_size)
{
	const struct number_form *form = &literal->form;
	bool may_be_32_bit = !form->longs || (form->longs == 1 && long_size == sizeof(int32_t));

	if (may_be_32_bit && !form->is_unsigned && literal->number <= INT32_MAX)
		return type_integer(sizeof(int32_t), true);
	if (may_be_32_bit && (form->is_unsigned || !form->is_decimal) && literal->number <= UINT32_MAX)
		return type_integer(sizeof(uint32_t), false);
	return type_integer(sizeof(int64_t), !form->is_unsigned && literal->number <= INT64_MAX);
}

/* The variable at a watched address has no type, so it is a pointer only where it is used as one. */
static int evaluate_pointer(struct evaluation *evaluation, const struct value_spec *value, struct access *access)
{
	if (evaluate(evaluation, value, access))
		return -1;
	if (value->source == VALUE_ADDRESS && access->type->kind == TYPE_OPAQUE)
		access->type = untyped_word(access->fetch.pointer_size);
	return 0;
}

static int evaluate_field(struct evaluation *evaluation, const struct value_spec *value, struct access *access)
{
	enum type_kind kind;

	if (evaluate(evaluation, value->operands[0], access))
		return -1;
	kind = access->type->kind;
	if ((kind == TYPE_POINTER || (kind == TYPE_ARRAY && access->is_in_memory)) &&
	    access_dereference(&evaluation->steps, access))
		return -1;
	complete_type(evaluation, access);
	access->text = value->text;
	return access_field(&evaluation->steps, access, value->name);
}

/* Without a type, an element is as large as the suffix says, or else a word. */
static int evaluate_element(struct evaluation *evaluation, const struct value_spec *value, struct access *access)
{
	struct access index, count;

	if (evaluate_pointer(evaluation, value->operands[0], access) ||
	    (value->operands[1] && evaluate(evaluation, value->operands[1], &index)))
		return -1;
	struct type *assumed = value->cast.size ? type_integer(value->cast.size, value->cast.is_signed)
						: untyped_word(access->fetch.pointer_size);

	access->text = value->text;
	if (value->operands[1] && access_sequence(access) &&
	    (access_open_sequence(&evaluation->steps, access, &count) ||
	     (count.type && access_check_index(&evaluation->steps, &index, &count))))
		return -1;
	return access_element(&evaluation->steps, access, value->operands[1] ? &index : NULL, assumed);
}

/* -V is V * -1, and ~V is V ^ -1, in whatever type V is promoted to. */
static int evaluate_unary(struct evaluation *evaluation, const struct value_spec *value, struct access *access)
{
	if (evaluate(evaluation, value->operands[0], access))
		return -1;
	if (value->source == VALUE_ADDRESS_OF)
		return access_address(&evaluation->steps, access);
	struct access all_ones = access_constant(access, UINT64_MAX, type_integer(sizeof(int32_t), true));

	return access_operate(&evaluation->steps, access, value->source == VALUE_NEGATION ? PK_MULTIPLY : PK_XOR,
			      &all_ones);
}

/* The same command must not read other memory in silence once the program's debug information is installed. */
static void warn_of_scaling(const struct value_spec *value, struct type *left)
{
	const struct value_spec *argument = value->operands[0];
	const struct type *element = left->kind == TYPE_POINTER ? type_target(left) : NULL;

	if (argument->source == VALUE_ARGUMENT && element && element->size > 1 &&
	    (value->operation == PK_ADD || value->operation == PK_SUBTRACT))
		log_warning("%s is declared as %s, so %s counts in elements, as in C; for bytes, write (u64)%s",
			    argument->text, left->name, value->text, argument->text);
}

/* Beside an enum, a name may be one of its enumerators. */
static int evaluate_beside(struct evaluation *evaluation, const struct value_spec *value, const struct access *other,
			   struct access *access)
{
	vec_each(label, &other->type->enumerators) {
		if (value->source == VALUE_NAMED && text_equals(label->name, value->name)) {
			*access = access_constant(other, label->value, other->type);
			return 0;
		}
	}
	if (value->source != VALUE_BINARY || !other->type->enumerators.count)
		return evaluate(evaluation, value, access);
	struct access right;

	if (evaluate_beside(evaluation, value->operands[0], other, access) ||
	    evaluate_beside(evaluation, value->operands[1], other, &right))
		return -1;
	return access_operate(&evaluation->steps, access, value->operation, &right);
}

static int evaluate_binary(struct evaluation *evaluation, const struct value_spec *value, struct access *access)
{
	struct access right;

	if (evaluate(evaluation, value->operands[0], access) ||
	    evaluate_beside(evaluation, value->operands[1], access, &right))
		return -1;
	warn_if_big_endian(access);
	warn_if_big_endian(&right);
	if (right.type->kind != TYPE_POINTER)
		warn_of_scaling(value, access->type);
	return access_operate(&evaluation->steps, access, value->operation, &right);
}

/* Nothing in after(V) is taken from the span's start, even where another value has the same words. */
static int evaluate_at_end(struct evaluation *evaluation, const struct value_spec *call, struct access *result)
{
	const struct value_scope scope = evaluation->scope;

	if (!scope.point || !scope.point->kind->declare_arguments || !(scope.carried || scope.point->is_return))
		return fail_input_hint("trace a function with --span, or use uretprobe: or fexit:",
				       "after() is read at a return, or at the end of a span");
	evaluation->scope.carried = &(carried_list){ 0 };
	int failed = evaluate(evaluation, call->operands[0], result);

	evaluation->scope.carried = scope.carried;
	return failed;
}

static int evaluate_call(struct evaluation *evaluation, const struct value_spec *call, struct access *result)
{
	struct access length;

	if (value_is_after(call))
		return evaluate_at_end(evaluation, call, result);
	if (evaluate(evaluation, call->operands[0], result) ||
	    (call->operands[1] && evaluate(evaluation, call->operands[1], &length)))
		return -1;
	return apply_function(evaluation, &(struct call){ call, call->operands[1] ? &length : NULL }, result);
}

static int evaluate_node(struct evaluation *evaluation, const struct value_spec *value, struct access *access)
{
	struct access blank = scope_blank(evaluation);

	switch (value->source) {
	case VALUE_NUMBER:
		*access = access_constant(&blank, value->number, type_of_literal(value, evaluation->pointer_size));
		return 0;
	case VALUE_FIELD:
		return evaluate_field(evaluation, value, access);
	case VALUE_INDEX:
	case VALUE_DEREFERENCE:
		return evaluate_element(evaluation, value, access);
	case VALUE_ADDRESS_OF:
	case VALUE_NEGATION:
	case VALUE_COMPLEMENT:
		return evaluate_unary(evaluation, value, access);
	case VALUE_BINARY:
		return evaluate_binary(evaluation, value, access);
	case VALUE_CAST:
		return evaluate(evaluation, value->operands[0], access) ? -1
									: apply_cast(evaluation, &value->type, access);
	case VALUE_SUFFIXED:
		return evaluate(evaluation, value->operands[0], access);
	case VALUE_CALL:
		return evaluate_call(evaluation, value, access);
	default:
		return evaluate_name(evaluation, value, access);
	}
}

/* A suffix reads the same memory or register as another type. What is computed has no bits beyond its own. */
static int apply_suffix(struct evaluation *evaluation, const struct value_spec *value, struct access *access)
{
	struct value_cast cast = value->cast;

	if (!cast.size && !cast.is_hex)
		return 0;
	if (access->fetch.flags & PK_FETCH_TEXT)
		return fail_input("%s is text, not a number", access->text);
	access->is_number = true;
	access->is_hex = cast.is_hex;
	if (!cast.size)
		return 0;
	struct type *type = type_integer(cast.size, cast.is_signed);

	if (!access->is_in_memory && !access->name && !access->root && access_is_scalar(access))
		return access_convert(&evaluation->steps, access, type);
	access->type = type;
	access->root = NULL;
	return 0;
}

static const struct carried *find_carried(const carried_list *list, const struct value_spec *value)
{
	for (size_t i = list ? list->count : 0; i--;)
		if (text_equals(list->items[i].text, value->text))
			return &list->items[i];
	return NULL;
}

static int take_carried(struct evaluation *evaluation, const struct carried *carried, struct access *access)
{
	struct pk_fetch step = carried->access.fetch;
	int operand = steps_add(&evaluation->steps, step);

	*access = carried->access;
	access->fetch.source = PK_FROM_LOCATION;
	access->fetch.offset = 0;
	access->fetch.base = (uint8_t)operand;
	return operand < 0 ? -1 : 0;
}

int evaluate(struct evaluation *evaluation, const struct value_spec *value, struct access *access)
{
	const struct carried *carried = find_carried(evaluation->scope.carried, value);

	if (carried ? take_carried(evaluation, carried, access)
		    : evaluate_node(evaluation, value, access) || apply_suffix(evaluation, value, access))
		return evaluation_blame(evaluation, value);
	access->text = value->text;
	return 0;
}

/* Lists each name in brackets that was taken for a type but is a value, or the other way round. */
static void find_misjudged(struct evaluation *evaluation, const struct value_spec *value, string_list *names)
{
	if (!value)
		return;
	if (value->is_guess && value->source == VALUE_CAST && names_a_value(evaluation, value->type.name))
		vec_push(evaluation->arena, names, value->type.name);
	if (value->is_guess && value->source == VALUE_NAMED && !names_a_value(evaluation, value->name) &&
	    names_a_type(evaluation, value->name))
		vec_push(evaluation->arena, names, value->name);
	find_misjudged(evaluation, value->operands[0], names);
	find_misjudged(evaluation, value->operands[1], names);
}

int evaluate_whole(struct evaluation *evaluation, const struct value_spec *value, struct access *access)
{
	string_list misjudged = { 0 };

	find_misjudged(evaluation, value, &misjudged);
	if (misjudged.count)
		value = value_reparse(value, !evaluation->scope.point, &misjudged, evaluation->arena);
	return value ? evaluate(evaluation, value, access) : -1;
}
