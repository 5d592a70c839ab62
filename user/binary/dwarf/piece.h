/* The code whose passes a probe is to count, and the places at which they begin. */
#pragma once

#include "binary/dwarf/function_map.h"

/* It lasts as long as the file. */
struct source_place {
	struct function_map *map;
	uint32_t instance; /* whose variables are in scope; NO_INSTANCE if that is not known */
	uint64_t address;
	bool has_view;
	uint32_t view;
	struct position position; /* its line is 0 at an inlined copy's entry */
	bool is_entry;		  /* of the function itself, before its prologue */
	bool is_inexact;	  /* the places of this line or copy may not be passed exactly once each time it runs */
};

typedef VEC(struct source_place) source_place_list;

/* A line within one instance, or else the whole of the instance. */
struct piece {
	struct function_map *map;
	uint32_t instance;
	const struct position *line; /* NULL for the whole */
	struct position start;	     /* of the statement that begins it, where statements are marked */
	struct arena *arena, scratch;
	source_place_list *places;
};

/* `position` may be NULL. */
bool is_on_line(const struct position *position, const struct position *line);
/* Whether the instruction is one of the piece's, or of a function that is inlined in it. */
bool is_in_piece(const struct piece *piece, uint32_t node);
