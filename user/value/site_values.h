/* All that one site reads: the values that were asked for, and by default its own arguments. */
#pragma once

#include "value/evaluate.h"
#include "value/slots.h"

/* Over all sites. */
struct values {
	struct finder *finder;
	struct sites *sites;
	struct slots *slots;
	uint64_t slots_from_start; /* those that the last span's start fills */
	carried_list carried;	   /* what it reads for its end */
	uint32_t most_slots, most_fetches, most_text;
	size_t unreadable_warnings;
};

/* `end` only tells the types of what the end will read, and may be NULL. */
int plan_start_values(struct values *all, uint32_t site, struct point *point, struct point *end);
int plan_end_values(struct values *all, uint32_t site, struct point *point);
/* Appends a fetch that is not for a slot, after its steps, and gives its index, or -1. */
int64_t add_lone_fetch(struct values *all, uint32_t site, struct point *point, const struct value_spec *value,
		       struct column *column);
