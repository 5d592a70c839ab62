/* Parses an application file: one statement a line, which indented lines continue. */
#pragma once

#include "lang/application.h"

/* Answers for the program that is to be traced. */
struct program_test {
	bool (*has_text)(void *program, const char *text);
	bool (*has_function)(void *program, const char *symbol);
	bool (*has_marker)(void *program, const char *name);
	void *program;
};

/* With no `test`, no `when` holds. `path` is only for errors. */
int application_parse(const char *path, const char *text, const struct program_test *test, struct arena *arena,
		      struct application *application);
