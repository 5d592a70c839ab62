/* Small text files, as any editor or spreadsheet saves them. */
#pragma once

#include "base/memory.h"

#define MAX_TEXT_FILE_SIZE (16 << 20)

/* Reads a file or a pipe whole. NULL on error. */
const char *text_file_read(const char *path, struct arena *arena, size_t *size);

/* From UTF-8, UTF-16 or Latin-1 to UTF-8 with no byte order mark, and only \n between lines. NULL if it is not text. */
char *text_file_decode(const char *path, const char *bytes, size_t size, struct arena *arena);
