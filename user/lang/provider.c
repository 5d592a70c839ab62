#include "lang/provider.h"

#include "base/text.h"
#include "lang/probe.h"
#include "lang/text_file.h"

static const struct {
	const char *name, *text;
} built_ins[] = {
#include "built_in_providers.inc"
};

int provider_set_parse(struct provider_set *set, const char *path, const char *bytes, size_t size)
{
	const char *text = text_file_decode(path, bytes, size, set->arena);

	return text ? provider_file_parse(path, text, set->arena, &set->given) : -1;
}

int provider_set_load(struct provider_set *set, const char *path)
{
	size_t size;
	const char *bytes = text_file_read(path, set->arena, &size);

	return bytes ? provider_set_parse(set, path, bytes, size) : -1;
}

static void parse_built_in(struct provider_set *set, const char *provider)
{
	for (size_t i = 0; i < COUNT_OF(built_ins); i++) {
		if (set->parsed_built_ins & 1U << i || !text_equals(built_ins[i].name, provider))
			continue;
		set->parsed_built_ins |= 1U << i;
		provider_file_parse(provider, built_ins[i].text, set->arena, &set->built_in);
		vec_each(marker, &set->built_in)
			(*marker)->is_built_in = true;
	}
}

/* The last declaration wins, as the last option does. */
static const struct declared_marker *find_in(const declared_marker_list *markers, const char *provider,
					     const char *name, size_t count)
{
	for (size_t i = markers->count; i-- > 0;)
		if ((count == ANY_ARGUMENT_COUNT || markers->items[i]->arguments.count == count) &&
		    marker_name_matches(markers->items[i]->name, name) &&
		    marker_name_matches(markers->items[i]->provider, provider))
			return markers->items[i];
	return NULL;
}

const struct declared_marker *provider_set_find_by_count(struct provider_set *set, const char *provider,
							 const char *name, size_t count)
{
	const struct declared_marker *given =
		find_in(&set->given, provider, name, count) ?: find_in(&set->given, provider, name, ANY_ARGUMENT_COUNT);

	if (given)
		return given;
	parse_built_in(set, provider);
	return find_in(&set->built_in, provider, name, count);
}

static bool is_python_call(const char *provider, const char *name)
{
	return text_equals(provider, "python") &&
	       (marker_name_matches("function__entry", name) || marker_name_matches("function__return", name));
}

/* CPython 3.11 runs a call from Python to Python in the caller's C frame, and marks its end on an exception too. */
bool marker_always_nests(const char *provider, const char *name)
{
	return is_python_call(provider, name);
}

/* CPython 3.11 looks at these two semaphores only on its tracing path, which it takes while `line` is enabled. */
const char *marker_companion(const char *provider, const char *name)
{
	return is_python_call(provider, name) ? "line" : NULL;
}
