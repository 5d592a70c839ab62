#include "value/functions.h"

#include "base/error.h"
#include "base/text.h"
#include "value/network.h"
#include "value/text.h"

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

static const struct function {
	const char *name;
	int (*read)(struct evaluation *, const struct value_spec *, struct access *);
	unsigned converter;
	unsigned swapped_bytes; /* in place of `read` */
} functions[] = {
	{ "str", .read = read_as_text },
	{ "strs", read_as_strings, .converter = PK_CONVERTS_STRINGS },
	{ "buf", read_as_hex, .converter = PK_CONVERTS_HEX },
	{ "sql", read_as_sql, .converter = PK_CONVERTS_SQL },
	{ "ntop", read_as_ip_address, .converter = PK_CONVERTS_ADDRESS },
	{ "ntohs", .swapped_bytes = sizeof(uint16_t) },
	{ "ntohl", .swapped_bytes = sizeof(uint32_t) },
	{ "ntohll", .swapped_bytes = sizeof(uint64_t) },
};

static const struct function *function_of(const struct value_spec *call)
{
	for (size_t i = 0; i < COUNT_OF(functions); i++)
		if (text_equals(functions[i].name, call->name))
			return &functions[i];
	return NULL;
}

int evaluate_call(struct evaluation *evaluation, const struct value_spec *call, struct access *result)
{
	const struct function *function = function_of(call);

	if (value_is_after(call))
		return evaluate_at_end(evaluation, call, result);
	if (!function)
		return fail_input("there is no function %s()", call->name);
	if (evaluate(evaluation, call->operands[0], result))
		return -1;
	return function->read ? function->read(evaluation, call, result)
			      : access_from_network(&evaluation->steps, result, function->swapped_bytes);
}

unsigned converter_of_call(const struct value_spec *call)
{
	const struct function *function = function_of(call);

	return function ? function->converter : 0;
}
