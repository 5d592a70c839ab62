/* Totals by probe and key. A table owns copies of all that it is given. */
#pragma once

#include "base/hashmap.h"
#include "base/vec.h"
#include "report/figures.h"

/* What table_keep_top() left out. */
struct omitted {
	uint64_t rows, count;
	wide_int sum;
};

struct table {
	struct table_shape shape;
	VEC(struct row *) rows;
	struct omitted omitted;
	enum figure order; /* that table_sort() follows */

	struct arena arena;
	struct hashmap rows_by_key, names;
	VEC(char) identity;
};

struct table *table_new(const struct table_shape *shape);
/* Takes NULL too. */
void table_free(struct table *table);

/*
 * Adds to the row with the same probe and keys, which is made if need be. Stacks are the same when their frames have
 * the same names. Returns that row, whose address holds for the table's life.
 */
struct row *table_add(struct table *table, const struct row *row);
/* Adds one hit; with no `keys`, to the other row. `sum` and `hist` are integers or unreadable, and may be NULL where
 * the shape has none. */
struct row *table_add_hit(struct table *table, const char *probe, const struct cell *keys, const struct cell *sum,
			  const struct cell *hist);
/* If the probe has no row by the time of table_sort(), it gets one with a count of 0. */
struct row *table_expect_probe(struct table *table, const char *probe);
/* The row with the probe, is_other and keys of `like`, or NULL. */
struct row *table_find(struct table *table, const struct row *like);
/* The tables have one shape. */
void table_merge(struct table *into, const struct table *from);
/*
 * A new table of what was added between two cumulative ones, without the rows that did not change. `before` may be
 * NULL. A min or max is known only if it can be deduced; a caller who knows better may set it through table_find().
 */
struct table *table_subtract(const struct table *now, struct table *before);

/* Largest first. Ties go by sum, count, probe and key, and the other rows come last. */
void table_sort(struct table *table);
/*
 * Sorts, then keeps `limit` rows (0: all) and any other rows. The rest are totalled in `omitted`, and the table is
 * then fit only for output.
 */
void table_keep_top(struct table *table, size_t limit);
