#include "value/functions.h"

#include "base/error.h"
#include "base/text.h"
#include "value/network.h"
#include "value/text.h"

static const struct function {
	const char *name;
	int (*read)(struct evaluation *, const struct call *, struct access *);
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

int apply_function(struct evaluation *evaluation, const struct call *call, struct access *result)
{
	const struct function *function = function_of(call->spec);

	if (!function)
		return fail_input("there is no function %s()", call->spec->name);
	return function->read ? function->read(evaluation, call, result)
			      : access_from_network(&evaluation->steps, result, function->swapped_bytes);
}

unsigned converter_of_call(const struct value_spec *call)
{
	const struct function *function = function_of(call);

	return function ? function->converter : 0;
}
