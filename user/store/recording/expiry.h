/* --keep: drops a recording's oldest seconds, and all that only they used. */
#pragma once

#include "store/recording/database.h"

/*
 * Drops some of the intervals that ended by `time_ns`, but never the last. Call it in a transaction. It returns whether
 * more may be left, as dropping a day at once would stall the trace, and would take as much room again on the disk.
 */
bool expire_some(struct database *database, uint64_t time_ns);
