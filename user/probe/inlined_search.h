/* --inlined: finding the copies of a function that the compiler has put in its callers. */
#pragma once

#include "binary/elf/functions.h"
#include "probe/point.h"

struct copy_search {
	struct finder *finder;
	struct target_file *file;
	const char *pattern;
	const function_match_list *matches; /* the symbols that the pattern found, whose names their copies take */
	point_list *points;

	/* Set if the file also takes such a function from a library, which then has to be searched too. */
	bool is_imported;
};

void find_inlined_copies(struct copy_search *search);
/* Whether the probe has to see its functions return, which a copy does not do. */
bool probe_needs_return(const struct request *request, const struct probe_spec *probe);
