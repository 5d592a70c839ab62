/* What DWARF says of one function's code: the line of each instruction, and the inlined copy that it belongs to. */
#pragma once

#include "binary/code/flow_graph.h"
#include "binary/dwarf/debug_info.h"

#define NO_INSTANCE UINT32_MAX

/* `file` is in libdw's memory, and is NULL if it is not known. */
struct position {
	const char *file;
	uint32_t line, column;
};

struct line_row {
	uint64_t address;
	struct position position;
	uint32_t view; /* gcc numbers the rows of one address, as statements can leave no instruction */
	bool is_statement;
	uint32_t owner; /* an instance; see row_owner() */
	bool has_owner, owner_is_guessed;
};

struct address_range {
	uint64_t start, end;
};

/* The function itself, which is the first, or an inlined copy in it. Each comes after its parent. */
struct instance {
	Dwarf_Die die;
	uint32_t parent;
	VEC(struct address_range) ranges;
	struct position declared, called;
	uint64_t entry; /* 0 if DWARF gives none */
	uint32_t entry_view;
};

enum compiler {
	COMPILER_OTHER,
	COMPILER_GCC,
	COMPILER_GO,
};

struct function_map {
	struct debug_info *info;
	enum compiler compiler;
	bool is_optimised;
	/* gcc's -gstatement-frontiers: a row is a statement only where one begins, wherever its code has gone. */
	bool marks_statements;
	VEC(struct instance) instances;
	VEC(struct line_row) rows; /* by address */

	/* Filled by function_map_decode(). */
	bool is_decoded;
	struct flow_graph graph;
	uint32_t *innermost;		/* for each node, an instance */
	const struct line_row **row_of; /* for each node; or NULL */

	bool has_inline_functions;
	VEC(struct position) inline_functions; /* where those of the unit are declared */
};

/* The map of the function whose code holds the address, which lasts as long as the file; or NULL. */
struct function_map *function_map_at(struct debug_info *info, uint64_t address);
void function_map_decode(struct function_map *map);

enum compiler compiler_of_unit(Dwarf_Die *unit);
/* False for the row that ends a sequence. */
bool line_row_read(Dwarf_Lines *lines, size_t index, struct line_row *row);
/* Units and their line tables spell one file's folder in different ways, so this compares only the names. */
bool positions_share_file(const struct position *left, const struct position *right);
/* Whether `inner` is `outer`, or a copy that lies within it. */
bool instance_is_within(const struct function_map *map, uint32_t inner, uint32_t outer);
/* The source position that the node has in the instance: its own, or that of the call that it was inlined by. */
const struct position *function_map_position(const struct function_map *map, uint32_t node, uint32_t instance);
