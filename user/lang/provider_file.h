/* The grammar of a DTrace provider file. */
#pragma once

#include "lang/provider.h"

/* Appends every marker that the text declares. */
int provider_file_parse(const char *path, const char *text, struct arena *arena, declared_marker_list *markers);
