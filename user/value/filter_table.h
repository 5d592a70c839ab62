/* Compiles the filter's tree into the table that BPF walks: one row a comparison, in the order they were written. */
#pragma once

#include "value/slots.h"

struct filter_table {
	struct arena *arena;
	struct plan *plan;
	struct slots *slots;
	VEC(const struct filter *) comparisons; /* one for each row */
};

int filter_table_build(struct filter_table *table);
/* Once sites have given the values their types: fails for a comparison that makes no sense. */
int filter_table_check(struct filter_table *table);
/* For `-f 'ip == sys_close'`: appends the functions that the filter names, if it can pass no other. */
void filter_selected_functions(struct filter_table *table, probe_list *probes);
