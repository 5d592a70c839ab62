/* Variables with a fixed place: globals, statics and thread-locals. */
#pragma once

#include "base/location.h"
#include "base/match.h"
#include "binary/elf/binary.h"

enum variable_search {
	VARIABLE_AMBIGUOUS = -1, /* the error lists the candidates */
	VARIABLE_NOT_FOUND,	 /* no error is set */
	VARIABLE_SIZED,		 /* no DWARF: an unsigned integer of the symbol's size, or TYPE_OPAQUE of that size */
	VARIABLE_TYPED,
};

/*
 * `name` is as the source has it: `count`, `app::Server::count`, `function::count` or `file.c:count`. The location is
 * LOCATION_MEMORY, or LOCATION_UNAVAILABLE with the reason for a thread-local that cannot be reached.
 */
enum variable_search binary_find_variable(struct binary *file, const char *name, struct arena *arena,
					  struct argument *variable);
/* Offers the names of all of the file's variables. They last as long as the file and the arena. */
void binary_offer_variables(struct binary *file, struct arena *arena, struct near_matches *near);
