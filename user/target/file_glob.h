/* A file that is named by a glob: /opt/app-?/bin/app, or libssl*. */
#pragma once

#include <stdbool.h>

#include "base/vec.h"

/* Appends the ELF files on disk that match, in order of name. Only `*` and `?` are special, as in all other names. */
void glob_elf_files(const char *root, const char *pattern, struct arena *arena, string_list *paths);
/* Whether a path matches. A star does not cross a slash, and a pattern with no slash is for the file's own name. */
bool path_matches_glob(const char *pattern, const char *path);
