/* The pieces of JSON that JSON Lines and Chrome traces share. */
#pragma once

#include "output/escape.h"

static inline void json_put_string(struct buffer *buffer, const char *text)
{
	put_char(buffer, '"');
	put_name(buffer, text, ESCAPE_JSON);
	put_char(buffer, '"');
}

/* `,"name":number`, where the name is our own. */
static inline void json_put_number(struct buffer *buffer, const char *name, wide_int number)
{
	put(buffer, ",\"");
	put(buffer, name);
	put(buffer, "\":");
	put_integer(buffer, number);
}

/* An object with each cell under its name. */
void json_put_cells(struct buffer *buffer, const char *const *names, const struct cell *cells, size_t count);
/* `,"truncated":[names]`, if any cell is cut. */
void json_put_truncated(struct buffer *buffer, const char *const *names, const struct cell *cells, size_t count);
/* `,"changed_files":[...]` and `,"unchecked_files":N`, each if there are any. */
void json_put_changed_files(struct buffer *buffer, const struct summary *summary);
/* The summary as one object. */
void json_put_summary(struct buffer *buffer, const struct summary *summary);
