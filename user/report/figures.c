#include "report/figures.h"

#include "base/error.h"
#include "base/text.h"

static const char *const names[FIGURES] = {
	[FIGURE_COUNT] = "count", [FIGURE_SUM] = "sum", [FIGURE_AVG] = "avg",
	[FIGURE_P50] = "p50",	  [FIGURE_P99] = "p99", [FIGURE_MAX] = "max",
};

const char *figure_name(enum figure figure)
{
	return names[figure];
}

int figure_parse(const char *text, enum figure *figure)
{
	for (*figure = FIGURE_COUNT; *figure < FIGURES; ++*figure)
		if (text_equals(names[*figure], text))
			return 0;
	return fail_input_hint("it takes one of: count|sum|avg|p50|p99|max", "--sort does not take '%s'", text);
}

int figure_check(enum figure figure, bool has_sum, bool has_hist, bool is_profile)
{
	if (is_profile && figure > FIGURE_SUM)
		return fail_input_hint("sort by count, for samples, or by sum, for time", "a profile has no %s",
				       names[figure]);
	if (is_profile || figure <= FIGURE_COUNT || has_hist || (has_sum && figure <= FIGURE_AVG))
		return 0;
	return fail_input_hint(figure <= FIGURE_AVG ? "trace with --sum VALUE, --hist VALUE or --latency"
						    : "trace with --hist VALUE or --latency",
			       "these totals have no %s to sort by", names[figure]);
}

const struct measure *figure_measure(enum figure figure, const struct table_shape *shape)
{
	bool is_of_sum = figure == FIGURE_SUM ? shape->sum.name != NULL : figure == FIGURE_AVG && !shape->hist.name;
	const struct measure *measure = is_of_sum ? &shape->sum : &shape->hist;

	return figure > FIGURE_COUNT && measure->name ? measure : NULL;
}

struct summed {
	wide_int sum;
	uint64_t values;
};

static struct summed summed_of(enum figure figure, const struct table_shape *shape, const struct row *row)
{
	if (figure_measure(figure, shape) != &shape->sum)
		return (struct summed){ row->hist.sum, histogram_readable(&row->hist, row->count) };
	return (struct summed){ row->sum, row->count > row->sum_unreadable ? row->count - row->sum_unreadable : 0 };
}

bool figure_of_row(enum figure figure, const struct table_shape *shape, const struct row *row, wide_int *value)
{
	struct summed summed = summed_of(figure, shape, row);

	switch (figure) {
	case FIGURE_SUM:
		*value = summed.sum;
		return summed.values || !row->count;
	case FIGURE_AVG:
		/* To the nearest whole number. */
		*value = summed.values ? (2 * summed.sum / summed.values + (summed.sum < 0 ? -1 : 1)) / 2 : 0;
		return summed.values;
	case FIGURE_P50:
	case FIGURE_P99:
		return histogram_percentile(&row->hist, row->count, figure == FIGURE_P50 ? 50 : 99, value);
	case FIGURE_MAX:
		*value = row->hist.max;
		return row->hist.has_max;
	default:
		*value = row->count;
		return true;
	}
}

double row_average(const struct table_shape *shape, const struct row *row)
{
	struct summed summed = summed_of(FIGURE_AVG, shape, row);

	return summed.values ? (double)summed.sum / (double)summed.values : 0;
}

int figure_compare(enum figure figure, const struct table_shape *shape, const struct row *left, const struct row *right)
{
	wide_int left_value = 0, right_value = 0;
	bool left_is_known = figure_of_row(figure, shape, left, &left_value);
	bool right_is_known = figure_of_row(figure, shape, right, &right_value);

	if (!left_is_known || !right_is_known)
		return ORDER_OF(right_is_known, left_is_known);
	if (figure == FIGURE_AVG && left_value == right_value)
		return ORDER_OF(row_average(shape, right), row_average(shape, left));
	return ORDER_OF(right_value, left_value);
}
