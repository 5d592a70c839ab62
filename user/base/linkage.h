/* Whether this is the static build, from `make dist`. */
#pragma once

#include <link.h>
#include <stdbool.h>

#pragma weak _DYNAMIC

/*
 * A static program must load no library: that would bring in the machine's own C library, which is safe only if it
 * happens to be the very one that we were linked with.
 */
static inline bool is_static_build(void)
{
	return !_DYNAMIC;
}
