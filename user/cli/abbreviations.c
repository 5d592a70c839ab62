#include "cli/abbreviations.h"

#include <string.h>

#include "base/text.h"
#include "base/vec.h"

static size_t count_released_with(const char *released, const char *prefix, struct arena *arena)
{
	const char *start_of_name = arena_printf(arena, " %s", prefix);
	size_t count = 0;

	for (const char *at = released; (at = strstr(at, start_of_name)); at++)
		count++;
	return count;
}

static size_t count_options_with(const struct option *options, const char *prefix)
{
	size_t count = 0;

	for (; options->name; options++)
		count += text_starts_with(options->name, prefix);
	return count;
}

const struct option *with_released_abbreviations(const struct option *options, const char *released,
						 struct arena *arena)
{
	VEC(struct option) all = { 0 };

	for (const struct option *option = options; option->name; option++)
		vec_push(arena, &all, *option);
	for (const struct option *option = options; option->name; option++) {
		if (!strstr(released, arena_printf(arena, " %s ", option->name)))
			continue;
		for (size_t length = 1; length < strlen(option->name); length++) {
			const char *prefix = arena_strndup(arena, option->name, length);

			if (count_released_with(released, prefix, arena) == 1 &&
			    count_options_with(options, prefix) > 1)
				vec_push(arena, &all, ((struct option){ prefix, option->has_arg, NULL, option->val }));
		}
	}
	vec_push(arena, &all, (struct option){ 0 });
	return all.items;
}
