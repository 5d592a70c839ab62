/* What --app knows of one program, from a data file. docs/applications.md has the format. */
#pragma once

#include "base/type.h"
#include "lang/probe.h"

#define APPLICATION_FORMAT_VERSION 1
#define MAX_APPLICATION_VALUES 64

/* It is read when it is needed; or, if it has marks, it is what the last of those stored in its thread. */
struct application_value {
	const char *name;
	struct value_spec value;
	VEC(struct mark_spec) marks;
};

struct application_names {
	const char *value;
	const char *probe; /* a glob for those whose argument it is; NULL for a value of the application's */
	label_list labels;
};

struct application {
	const char *path;
	string_list programs; /* globs for the executable's name */
	const char *keys, *idle_filter, *warning, *refusal; /* each may be NULL */
	VEC(struct application_value) values;
	VEC(struct application_names) names;
};

/* Answers for the program that is to be traced. */
struct program_test {
	bool (*has_text)(void *program, const char *text);
	bool (*has_marker)(void *program, const char *name);
	void *program;
};

/* With no `test`, no `when` holds. `path` is only for errors. */
int application_parse(const char *path, const char *text, const struct program_test *test, struct arena *arena,
		      struct application *application);
/* The text of a built-in application, or of a file. NULL, with an error. */
const char *application_text(const char *name, struct arena *arena);
/* The built-in one that knows an executable of this name; or NULL. */
const char *application_for_program(const char *program, struct arena *arena);
bool application_knows_program(const struct application *application, const char *program);

/* These take a NULL application too, and give NULL if there is none. */
const struct application_value *application_value(const struct application *application, const char *name);
/* `probe` is NULL for a value of the application's. */
const label_list *application_labels(const struct application *application, const char *value, const char *probe);
