#include "lang/application_source.h"

#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/text.h"
#include "lang/application_file.h"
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

const char *application_for_program(const char *program, struct arena *arena)
{
	for (size_t i = 0; i < COUNT_OF(built_ins); i++) {
		/* Its `program` line comes before the first blank one, and the tables of names are long. */
		const char *text = built_ins[i].text,
			   *head = arena_strndup(arena, text, (size_t)(strstr(text, "\n\n") - text));
		struct application application;

		if (!application_parse(built_ins[i].name, head, NULL, arena, &application) &&
		    application_knows_program(&application, program))
			return built_ins[i].name;
	}
	return NULL;
}
