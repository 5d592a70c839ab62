/* The figures of a row, and the order that --sort puts rows in. */
#pragma once

#include "report/row.h"

enum figure {
	FIGURE_NONE, /* as an order: by the sum of --sum if there is one, else by count */
	FIGURE_COUNT,
	FIGURE_SUM,
	FIGURE_AVG,
	FIGURE_P50,
	FIGURE_P99,
	FIGURE_MAX,
	FIGURES,
};

const char *figure_name(enum figure figure);
/* The value of --sort. */
int figure_parse(const char *text, enum figure *figure);
/* Fails if totals with these measures lack the figure. */
int figure_check(enum figure figure, bool has_sum, bool has_hist, bool is_profile);

/* What it is a figure of: the sum is that of --sum where there is one, and the rest are of --hist. NULL: none. */
const struct measure *figure_measure(enum figure figure, const struct table_shape *shape);
/* False if it is not known, as when no value could be read. */
bool figure_of_row(enum figure figure, const struct table_shape *shape, const struct row *row, wide_int *value);
/* FIGURE_AVG, not rounded. */
double row_average(const struct table_shape *shape, const struct row *row);
/* As qsort() wants it: the largest first, and those that are not known last. */
int figure_compare(enum figure figure, const struct table_shape *shape, const struct row *left,
		   const struct row *right);
