/* A file's name never chooses the format, so -o x.html alone would hold plain text. */
#pragma once

/* Warns if the path's ending is that of another format. For a command line that has no --format. */
void hint_at_format_of(const char *path);
