/* A trace event's `format` file, which libtraceevent parses, seen through base/type.h. */
#pragma once

#include "base/type.h"
#include "sys/kernel/event_enumerators.h"

enum field_storage {
	FIELD_IN_PLACE,
	/* The field is a word with the data's offset in its low half, and its size in its high half. */
	FIELD_DATA_LOC, /* the offset counts from the record's start */
	FIELD_REL_LOC,	/* from the end of this field */
};

struct event_field {
	const char *name;
	struct type *type;
	uint32_t offset, size; /* in the record */
	enum field_storage storage;
};

struct event_format {
	const char *text, *group; /* as they were given */
	uint32_t id;
	VEC(struct event_field) fields; /* without the common_ ones */
};

/* False if the text is no format. The text and the group must last as long as the arena. */
bool event_format_parse(const char *text, const char *group, struct arena *arena, struct event_format *format);
/* Adds what the print format says to the fields' types. */
void event_format_add_symbols(const struct event_format *format, const struct enumerator_source *enumerators,
			      struct arena *arena);
/* NULL if it has none of that name. */
struct event_field *event_format_field(const struct event_format *format, const char *name);
