/* A row's count, sum and histogram as the fields of a row of `totals`, and back. */
#pragma once

#include "report/row.h"
#include "store/recording/layout.h"

/* There are 1 + layout_measure_count() fields. */
void measures_to_fields(const struct recording_shape *shape, const struct row *row, struct field *fields,
			struct arena *arena);

#define MAX_BUCKETS (2 * PROBEKIT_BUCKETS)

/* Sets only those parts of `row`. `buckets` has room for MAX_BUCKETS. False for fields that no writer gives. */
bool measures_from_row(const struct recording_shape *shape, const struct field *fields, struct row *row,
		       struct bucket *buckets);
