/* The instructions at which a source line, or an inlined copy of a function, begins. */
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

/* Appends the places of the line in one function. `line->file` must be spelt as the function's line table has it. */
void places_of_line(struct function_map *map, const struct position *line, struct arena *arena,
		    source_place_list *places);
/* Appends the entries of one inlined copy. There are none if the copy has left no trace in the code. */
void places_of_copy(struct function_map *map, uint32_t instance, struct arena *arena, source_place_list *places);
