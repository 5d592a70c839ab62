#include "report/diff.h"

#include <math.h>
#include <stdlib.h>

#include "base/clock.h"
#include "report/totals.h"

static void add_row(struct diff *diff, enum diff_side side, struct row row)
{
	bool has_hist = diff->keys->shape.hist.name;

	if (diff->profile && diff->joins_waits && row_is_off_cpu(&row))
		row.count = 0;
	struct row *like = table_add(
		diff->keys, &(struct row){ diff->profile && diff->joins_waits ? diff->profile->event : row.probe,
					   row.is_other, row.keys, .partial = row.partial });

	if (diff->keys->rows.count > diff->rows.count) {
		like->count = diff->rows.count;
		vec_push(&diff->arena, &diff->rows, (struct diff_row){ .like = like });
	}
	row_add(&diff->rows.items[like->count].sides[side], &row, has_hist, &diff->arena);
	row_add(&diff->total.sides[side], &row, has_hist, &diff->arena);
}

static void set_rates(const struct diff *diff, struct diff_row *row)
{
	for (int side = 0; side < DIFF_SIDES; side++)
		row->per_second[side] = (double)diff_amount(diff, &row->sides[side]) * (double)NS_PER_SECOND /
					(double)(diff->elapsed_ns[side] ?: 1);
}

static int compare_changes(const void *left_item, const void *right_item)
{
	const struct diff_row *left = left_item, *right = right_item;

	return ORDER_OF(fabs(diff_change(right)), fabs(diff_change(left)))
		       ?: ORDER_OF(left->like->count, right->like->count);
}

void diff_compare(struct diff *diff, size_t top)
{
	diff->keys = table_new(&diff->tables[DIFF_AFTER]->shape);
	for (int side = 0; side < DIFF_SIDES; side++)
		vec_each(row, &diff->tables[side]->rows)
			if ((*row)->count || (*row)->sum)
				add_row(diff, (enum diff_side)side, **row);
	vec_each(row, &diff->rows)
		set_rates(diff, row);
	set_rates(diff, &diff->total);
	if (diff->rows.count)
		qsort(diff->rows.items, diff->rows.count, sizeof(struct diff_row), compare_changes);
	diff->omitted_rows = top && diff->rows.count > top ? diff->rows.count - top : 0;
	diff->rows.count -= diff->omitted_rows;
}

void diff_free(struct diff *diff)
{
	table_free(diff->keys);
	arena_free(&diff->arena);
}
