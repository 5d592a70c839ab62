/* Untrusted bytes as valid UTF-8 without controls. In each dialect, different bytes give different text. */
#pragma once

#include "output/buffer.h"

enum dialect {
	ESCAPE_BARE,   /* \xNN for controls, malformed bytes, and a backslash that comes before an x */
	ESCAPE_FRAME,  /* the same, and for the ';' that parts frames */
	ESCAPE_QUOTED, /* inside a C string */
	ESCAPE_JSON,   /* inside a JSON string; a malformed byte is U+FFFD and two hex digits */
	ESCAPE_SCRIPT, /* the same, inside an HTML script element */
};

void put_escaped(struct buffer *buffer, const char *text, size_t length, enum dialect dialect);

/* Takes NULL as empty. */
static inline void put_name(struct buffer *buffer, const char *name, enum dialect dialect)
{
	if (name)
		put_escaped(buffer, name, strlen(name), dialect);
}

/* "function", else "file+0xOFFSET" without the folder, else "0xADDRESS". */
void put_frame_name(struct buffer *buffer, const struct frame *frame, enum dialect dialect);

/* What stands for a key that has no value. */
#define LABEL_OTHER "[other]"
#define LABEL_UNREADABLE "[unreadable]"
#define LABEL_NULL "[null]"
#define LABEL_NO_STACK "[no stack]"
#define LABEL_CUT_STACK "[truncated]"

/*
 * A key as one word, for formats with no null and no room for a flag. Unreadable, cut and other (NULL) keys differ
 * from every string. A stack has its frames from the outermost inwards, parted by ';'.
 */
void put_label(struct buffer *buffer, const struct cell *cell, enum dialect dialect);
