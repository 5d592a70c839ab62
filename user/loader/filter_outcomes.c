#include "loader/filter_outcomes.h"

#include "engine/parts.h"
#include "probekit.skel.h"

uint64_t engine_unmatched_states(const struct engine *engine)
{
	const __u64 *rows = engine->skeleton->bss->state_rows_by_outcome;

	return rows[false] & ~rows[true];
}
