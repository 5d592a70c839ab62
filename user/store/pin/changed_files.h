/* What a reader says of a detached trace's files that have changed. */
#pragma once

#include "report/model.h"
#include "store/pin/reader.h"

/*
 * For a detached trace: warns of each probed file that has changed, marks its rows until the next pinned_update(), and
 * lists it in `summary`, whose other fields are left alone. Gives the worst change.
 */
enum file_change check_probed_files(struct pinned *pinned, struct arena *arena, struct summary *summary);
