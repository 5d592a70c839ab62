#include "lang/list.h"

#include "base/error.h"
#include "lang/characters.h"

/* The signs in `operator<<` and `operator,` are part of a name. */
static const char *skip_name_or_operator(const char *at)
{
	const char *end = skip_name(at);

	if (!span_equals(at, end, "operator"))
		return end;
	return end[0] == ',' && end[1] == '(' ? end + 1 : end + strspn(end, "<>=-");
}

const char *find_top_level(const char *text, const char *separators)
{
	size_t brackets = 0, angles = 0;

	for (const char *at = text; *at; at++) {
		bool is_top = !brackets && !angles;

		if (is_top && is_one_of(*at, separators))
			return at;
		if (is_name_character(*at))
			at = skip_name_or_operator(at) - 1;
		else if (is_top && is_one_of(*at, "\"'") && strchr(at + 1, *at))
			at = strchr(at + 1, *at);
		else if (is_one_of(*at, "([{"))
			brackets++;
		else if (is_one_of(*at, ")]}") && brackets)
			brackets--;
		else if (*at == '<' && !brackets)
			angles++;
		else if (*at == '>' && !brackets && angles && at[-1] != '-')
			angles--;
	}
	return NULL;
}

char *copy_trimmed(struct arena *arena, const char *start, const char *end)
{
	while (start < end && is_one_of(*start, BLANKS))
		start++;
	while (start < end && is_one_of(end[-1], BLANKS))
		end--;
	return arena_strndup(arena, start, end - start);
}

int list_split(const char *text, struct arena *arena, string_list *items)
{
	for (const char *start = text;;) {
		const char *comma = find_top_level(start, ",");
		const char *item = copy_trimmed(arena, start, comma ? comma : start + strlen(start));

		if (!*item)
			return fail_input("the list '%s' has an empty item", text);
		vec_push(arena, items, item);
		if (!comma)
			return 0;
		start = comma + 1;
	}
}
