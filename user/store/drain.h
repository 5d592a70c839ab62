/*
 * Empties the result maps as it reads them, for a trace that records. The maps then never fill, however long it runs,
 * and a reading costs only as much as has changed.
 *
 * A row must not be deleted while a hit is adding to it. So each key has one of two generations. A hit takes the
 * current one and counts itself as begun, in one atomic step, and counts itself as ended when it is done. The reader
 * switches generations, and waits until the old one's hits have all ended. Those rows are then its own.
 */
#pragma once

#include "records.h"
#include "store/map_reader.h"

/* Set the first four, and leave the rest zero. */
struct drain {
	struct map_reader *reader;
	struct pk_control *control;
	size_t most_in_kernel; /* stacks that the kernel's table may have before it is emptied */
	size_t most_named;     /* stacks that are taken in before those that were not used meanwhile are dropped */

	uint64_t stacks_lost;
	uint64_t retired; /* `hits_begun` when its generation was switched off */
	bool has_retired;
	bool awaits_reading; /* there may be rows whose stacks only the older cache has */
	size_t named;
};

/* Adds the hits since the last call to `table`. If one of them is held up in the kernel, they wait for the next call.
 */
int drain_totals(struct drain *drain, struct table *table);
/* Does the work of map_reader_name_new_stacks(), and makes room for more stacks when that is due. */
void drain_stacks(struct drain *drain);
/* Counts a stack that was named without the kernel's table. */
static inline void drain_note_snapshot(struct drain *drain)
{
	drain->named++;
}
