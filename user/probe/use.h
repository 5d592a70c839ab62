/* A probe of the command line, with the part that it plays. */
#pragma once

#include "probe/point.h"

/* Uses are planned in this order, which is also the order of their sites at one place. */
enum use_order {
	USE_GATE,
	USE_MARK,
	USE_PHASE,
	USE_TRACE,
	USE_END,
};

struct use {
	enum use_order order;
	struct probe_spec probe;
	/* Called with its points at the start, and again with those of each file that is loaded later. */
	int (*apply)(struct use *use, point_list *points);
	void *owner;	 /* for `apply` */
	uint32_t number; /* likewise */
	bool was_found;	 /* before this call of `apply` */
};

typedef VEC(struct use) use_list;

static inline void use_list_add(struct arena *arena, use_list *uses, struct use use)
{
	size_t place = uses->count;

	vec_push(arena, uses, use);
	for (; place && uses->items[place - 1].order > use.order; place--)
		uses->items[place] = uses->items[place - 1];
	uses->items[place] = use;
}
