/* Finds the files that the shell and the dynamic loader would, without running anything. */
#pragma once

#include "binary/elf/binary.h"

/* The ELF file that running `command` loads: by PATH, then through "#!" lines and env. NULL, with an error. */
const char *find_command(const char *command, struct arena *arena);
/* A library by "libc.so.6", "libc.so", "libc" or "c". NULL, with no error, if there is none. */
const char *find_library(const char *name, const struct arch *arch, struct arena *arena);
/* Whether find_library() would take a file with this base name for `name`. */
bool library_name_matches(const char *name, const char *file_name);
/* Appends the paths of all that a program loads at its start in our environment, in order; the loader comes last. */
void list_libraries(struct binary *program, struct arena *arena, string_list *paths);
