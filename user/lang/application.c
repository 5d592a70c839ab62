#include "lang/application.h"

#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/match.h"
#include "base/text.h"
#include "lang/text_file.h"

static const struct {
	const char *name, *text;
} built_ins[] = {
#include "built_in_applications.inc"
};

const char *application_text(const char *name, struct arena *arena)
{
	const char *known = "";
	size_t size;

	for (size_t i = 0; i < COUNT_OF(built_ins); i++) {
		if (text_equals(built_ins[i].name, name))
			return built_ins[i].text;
		known = arena_printf(arena, "%s%s, ", known, built_ins[i].name);
	}
	if (!strpbrk(name, "/.") && access(name, F_OK)) {
		error_set(STATUS_BAD_INPUT, "there is no application %s", name);
		error_hint("--app takes %sor the path of an application file", known);
		return NULL;
	}
	const char *bytes = text_file_read(name, arena, &size);

	return bytes ? text_file_decode(name, bytes, size, arena) : NULL;
}

bool application_knows_program(const struct application *application, const char *program)
{
	vec_each(pattern, &application->programs)
		if (glob_matches(*pattern, program))
			return true;
	return false;
}

const char *application_for_program(const char *program, struct arena *arena)
{
	for (size_t i = 0; i < COUNT_OF(built_ins); i++) {
		/* Its `program` line comes before the first blank one, and the tables of names are long. */
		const char *text = built_ins[i].text, *head = arena_strndup(arena, text, (size_t)(strstr(text, "\n\n") - text));
		struct application application;

		if (!application_parse(built_ins[i].name, head, NULL, arena, &application) &&
		    application_knows_program(&application, program))
			return built_ins[i].name;
	}
	return NULL;
}

const struct application_value *application_value(const struct application *application, const char *name)
{
	for (size_t i = 0; application && i < application->values.count; i++)
		if (text_equals(application->values.items[i].name, name))
			return &application->values.items[i];
	return NULL;
}

const label_list *application_labels(const struct application *application, const char *value, const char *probe)
{
	for (size_t i = 0; application && value && i < application->names.count; i++) {
		const struct application_names *names = &application->names.items[i];

		if (text_equals(names->value, value) &&
		    (names->probe && probe ? marker_name_matches(names->probe, probe) : names->probe == probe))
			return &names->labels;
	}
	return NULL;
}
