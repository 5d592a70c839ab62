/*
 * Where a pass through a piece of source code begins. A line or an inlined call is many instructions, of which the
 * compiler may have made several copies. Counting its passes takes one probe on each path, and only one.
 */
#pragma once

#include "binary/code/flow_graph.h"

/* What the compiler says happens at an instruction. */
struct pass_mark {
	uint32_t node;
	bool is_inside; /* a statement of the piece begins; otherwise, one of other code */
	bool is_start;	/* the result */
};

typedef VEC(struct pass_mark) pass_mark_list;

/* For a compiler that marks every statement. The marks are in order of nodes. False if the count may be off. */
bool passes_by_marks(const struct flow_graph *graph, pass_mark_list *marks);

/*
 * For one that only says which nodes belong to the piece: appends the first of those on each path that does not go
 * round a loop. False if no choice gives every such path exactly one.
 */
bool passes_by_code(const struct flow_graph *graph, const bool *is_inside, struct arena *arena, node_list *starts);
/* Takes out of the piece the plain instructions that come before a loop which it runs in, and does not control. */
void passes_drop_hoisted(const struct flow_graph *graph, bool *is_inside);
/* False if a loop repeats a start alone, or repeats the piece without a start. */
bool passes_fit_loops(const struct flow_graph *graph, const bool *is_inside, const node_list *starts);
