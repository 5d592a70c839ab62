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
	string_list programs;				    /* globs for the executable's name */
	const char *keys, *idle_filter, *warning, *refusal; /* each may be NULL */
	VEC(struct application_value) values;
	VEC(struct application_names) names;
};

bool application_knows_program(const struct application *application, const char *program);

/* These take a NULL application too, and give NULL if there is none. */
const struct application_value *application_value(const struct application *application, const char *name);
/* `probe` is NULL for a value of the application's. */
const label_list *application_labels(const struct application *application, const char *value, const char *probe);
