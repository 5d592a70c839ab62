#include "lang/functions.h"

#include "base/text.h"

static const struct function_syntax functions[] = {
	{ "str", .takes_length = true, .gives_text = true },
	{ "strs", .takes_length = true, .gives_text = true },
	{ "buf", .takes_length = true, .gives_text = true },
	{ "sql", .takes_length = true, .gives_text = true },
	{ "ntop", .takes_length = true, .gives_text = true },
	{ "ntohs", .gives_text = false },
	{ "ntohl", .gives_text = false },
	{ "ntohll", .gives_text = false },
	{ "after", .gives_text = false },
};

const struct function_syntax *function_syntax_of(const char *name)
{
	for (size_t i = 0; i < COUNT_OF(functions); i++)
		if (text_equals(functions[i].name, name))
			return &functions[i];
	return NULL;
}

const char *function_names(struct arena *arena)
{
	const char *names = arena_printf(arena, "%s()", functions[0].name);

	for (size_t i = 1; i < COUNT_OF(functions); i++)
		names = arena_printf(arena, "%s%s%s()", names, i + 1 < COUNT_OF(functions) ? ", " : " and ",
				     functions[i].name);
	return names;
}
