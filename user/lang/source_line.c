#include "lang/source_line.h"

#include <string.h>

#include "base/error.h"
#include "base/text.h"
#include "lang/number.h"

#define EXAMPLE "write it like uprobe:@server.c:120, or uprobe:FILE@server.c:120"

static bool is_decimal(const char *text)
{
	return *text && !text[strspn(text, "0123456789")];
}

/* /opt/node@18/bin/node:* and /lib/a@1/libx.so:* are globs for functions. */
static bool has_source_ending(const char *start, const char *end)
{
	const char *dot = memrchr(start, '.', end - start);

	return dot && dot + 1 < end && dot + 1 + strspn(dot + 1, "cghiloprsxCS") == end &&
	       !text_starts_with(dot, ".so");
}

bool is_source_line(const char *body)
{
	const char *at = strchr(body, '@'), *colon = at ? strrchr(at, ':') : NULL;

	if (at && (at == body || at[-1] == ':'))
		return true;
	return colon && (is_decimal(colon + 1) || (text_equals(colon + 1, "*") && has_source_ending(at, colon)));
}

int source_line_parse(char *body, const char *text, struct arena *arena, struct line_spelling *spelling)
{
	char *at = strchr(body, '@'), *colon = strrchr(at, ':');
	struct integer line = { 0 };

	if (!colon || colon == at + 1)
		return fail_input_hint(EXAMPLE, "the probe '%s' lacks a %s", text,
				       colon ? "source file" : "line number");
	if (!text_equals(colon + 1, "*") &&
	    (!is_decimal(colon + 1) || colon[1] == '0' ||
	     integer_scan(colon + 1, strlen(colon + 1), &line) != NUMBER_OK || line.magnitude > INT32_MAX))
		return fail_input_hint(EXAMPLE, "the probe '%s' has a bad line number: give one from 1 up, or *", text);
	if (memchr(at, ':', colon - at))
		return fail_input_hint(EXAMPLE, "the probe '%s' has more than a source file and a line", text);
	spelling->name = arena_strdup(arena, at + 1);
	spelling->line = (uint32_t)line.magnitude;
	spelling->source = at + 1;
	*colon = *at = '\0';
	if (at > body && at[-1] == ':')
		at[-1] = '\0';
	spelling->file = *body && !text_equals(body, "*") ? body : NULL;
	return 0;
}
