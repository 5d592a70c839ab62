/* A whole struct, array or slice as one value: a fetch for each field, and the nodes that say how to show them. */
#pragma once

#include "value/evaluation.h"

struct field {
	struct pk_fetch fetch;
	fetch_list steps;
};

typedef VEC(struct field) field_list;

/* Whether the object is shown by its fields or elements. */
bool access_is_whole(const struct access *access);
/* Gives the most bytes that the fields take in an event. Those that cannot be read have only a node in `column`. */
uint32_t read_whole(const struct evaluation *evaluation, const struct access *access, field_list *fields,
		    struct column *column);
