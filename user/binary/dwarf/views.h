/*
 * gcc's location views. Statements that leave no instruction begin at the same address, and a variable can differ at
 * each. So the rows of one address are numbered, and DW_AT_GNU_locviews gives those numbers for the two ends of each
 * entry of a location list. Without them a probe would see a variable as a later statement leaves it.
 */
#pragma once

#include "binary/dwarf/code_point.h"

/* Empty if the point or the variable has no views. */
struct view_list {
	const uint8_t *at, *end;
};

struct view_list views_of(const struct code_point *point, Dwarf_Die *variable);
/* Whether the next entry of the location list, which has these addresses, holds at the point. */
bool views_next_covers(struct view_list *views, const struct code_point *point, uint64_t start, uint64_t end);
