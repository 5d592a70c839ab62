/*
 * The marker cache's file. Spaces, '%' and bytes outside printable ASCII are written as %XX.
 *
 *	probekit-markers 1
 *	file PATH BUILD-ID STAMP
 *	marker PROVIDER NAME
 *	end CRC-32
 */
#pragma once

#include <stdbool.h>

#include "base/vec.h"

#define MARKER_CACHE_VERSION 1

struct marker_name {
	const char *provider, *name;
};

struct cached_file {
	const char *path;
	const char *build_id; /* in hex; "-" if it has none */
	const char *stamp;    /* changes whenever the file does */
	VEC(struct marker_name) markers;
};

typedef VEC(struct cached_file) cached_file_list;

enum cache_condition {
	CACHE_INTACT,
	CACHE_DAMAGED, /* the files are those whose lines could still be read */
	CACHE_TOO_NEW,
};

enum cache_condition marker_cache_parse(const char *bytes, size_t size, struct arena *arena, cached_file_list *files,
					unsigned long *version);
/* The caller frees the text. NULL if memory ran out. */
char *marker_cache_format(const cached_file_list *files, size_t *size);
