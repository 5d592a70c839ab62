/* A comparison of two reports: as text, as JSON, or as the two columns that flamegraph.pl colours by their change. */
#pragma once

#include "output/output.h"
#include "report/diff.h"

/* Fails, naming what would work, unless the format can show one. */
int output_check_diff(const char *format);
/* It stands for both the totals and output_summary(). */
int output_diff(struct output *output, const struct diff *diff, const struct summary summaries[DIFF_SIDES]);
