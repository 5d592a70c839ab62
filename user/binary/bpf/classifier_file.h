/* A compiled classifier (include/probekit/classifier.h): read, and checked as far as that needs no kernel. */
#pragma once

#include <stdbool.h>

#include "base/vec.h"
#include "probekit/classifier.h"

struct classifier_file {
	const char *path;
	char *bytes; /* the object. Each pointer in its data has been replaced by its string's number in `texts`, from 1
		      */
	size_t size;
	string_list texts;
	const char *variables[PROBEKIT_MAX_VARIABLES]; /* NULL where an index is not used */
	bool asks_about_task;
};

/* Each gives NULL, with an error. */
struct classifier_file *classifier_file_read(const char *path, struct arena *arena);
struct classifier_file *classifier_file_parse(const char *path, const void *bytes, size_t size, struct arena *arena);
