#include "value/functions.h"

#include <sys/param.h>

#include "base/error.h"
#include "base/text.h"
#include "probe/arguments.h"
#include "value/names.h"

static int use_given_length(struct evaluation *evaluation, const struct value_spec *length, struct access *text)
{
	struct access count;

	if (evaluate(evaluation, length, &count))
		return -1;
	if (count.type->is_assumed && count.type->size > sizeof(int) && !count.is_number)
		evaluation->untyped_count = length->text;
	return access_set_length(&evaluation->steps, text, &count) ? evaluation_blame(evaluation, length) : 0;
}

static int use_declared_length(struct evaluation *evaluation, const struct argument *root, struct access *text)
{
	const argument_list *arguments = point_arguments(evaluation->scope.finder, evaluation->scope.point);
	struct access count;

	if (access_argument(evaluation, &arguments->items[root->length_index], "a string's length", &count))
		return -1;
	return access_set_length(&evaluation->steps, text, &count);
}

int read_as_text(struct evaluation *evaluation, const struct value_spec *call, struct access *access)
{
	const struct argument *root = access->root;
	/* An explicit length overrides --strlen. */
	uint32_t max_length = call && call->length ? MIN(call->length, MAX_STRING_LENGTH)
						   : (uint32_t)evaluation->scope.finder->request->string_length;
	struct column unused;

	if (access_as_text(access, max_length, &unused))
		return -1;
	if (call && call->operands[1])
		return use_given_length(evaluation, call->operands[1], access);
	return root && root->has_length ? use_declared_length(evaluation, root, access) : 0;
}

static int call_str(struct evaluation *evaluation, const struct value_spec *call, struct access *result)
{
	return evaluate(evaluation, call->operands[0], result) ? -1 : read_as_text(evaluation, call, result);
}

int evaluate_call(struct evaluation *evaluation, const struct value_spec *call, struct access *result)
{
	static const struct {
		const char *name;
		int (*evaluate)(struct evaluation *, const struct value_spec *, struct access *);
	} functions[] = {
		{ "str", call_str },
	};

	for (size_t i = 0; i < COUNT_OF(functions); i++)
		if (text_equals(functions[i].name, call->name))
			return functions[i].evaluate(evaluation, call, result);
	return fail_input("there is no function %s()", call->name);
}
