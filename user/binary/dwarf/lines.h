/* Finding a source line in all of a file's line tables. */
#pragma once

#include "base/match.h"
#include "binary/dwarf/places.h"

struct line_search {
	const char *source; /* the end of a path, or a glob for that */
	uint32_t line;	    /* 0 for every line */
	struct arena *arena;

	/* The results, to which each search adds. */
	source_place_list places;
	string_list paths;		  /* of the source files that have places, in full, each once */
	bool has_source;		  /* some line table names such a file */
	bool lacks_split_unit;		  /* and the .dwo file of one that does was not found */
	uint32_t line_before, line_after; /* the nearest with a statement, or 0 */
};

void debug_info_find_line(struct debug_info *info, struct line_search *search);
/* Offers the name of each source file. */
void debug_info_offer_sources(struct debug_info *info, struct arena *arena, struct near_matches *near);

/* Without `.`, `..` and repeated slashes. `folder`, which may be NULL, is put before a relative path. */
const char *source_path_tidy(const char *folder, const char *path, struct arena *arena);
/* Both are tidy. */
bool source_path_matches(const char *pattern, const char *path);
