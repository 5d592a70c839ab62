/* BTF for the pinned maps. It is built for each trace, as the keys and the tables differ from one to the next. */
#pragma once

#include "plan/plan.h"
#include "store/pin/folder.h"
#include "store/pin/meta.h"

struct pin_types {
	struct btf *btf; /* for btf__free() */
	struct {
		int key, value;
	} of[PIN_MAPS];
};

/* Gives the descriptor of the BTF, which is loaded, or -errno. */
int pin_types_load(struct pin_types *types, const struct plan *plan, const struct pin_layout *layout, size_t meta_size);
