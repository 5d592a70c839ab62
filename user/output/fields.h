/*
 * Values that have parts: whole structs and arrays, and sets of flags.
 *
 * The cell of a struct or an array is text, of the style PROBEKIT_FIELDS, as in `{id=7, tags=["a", "b"], next=0x0}`.
 * All that came from the program is already escaped in it, and it needs no schema, so tables copy and compare it as any
 * other text.
 */
#pragma once

#include "output/buffer.h"
#include "plan/schema.h"

/* From the bytes that BPF has joined. They may come from a damaged pin, and so may the column. */
struct cell cell_from_fields(const struct column *column, const char *bytes, size_t size, struct arena *arena);
/* An integer, with a name such as A|B|0x40 if any of its bits has one. */
struct cell cell_from_flags(const struct column *column, uint64_t word, bool is_negative, struct arena *arena);
/* As an object or an array. */
void json_put_fields(struct buffer *buffer, const struct cell *cell);
