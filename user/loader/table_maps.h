/* Copies the plan's tables into their maps. */
#pragma once

#include "loader/loader.h"

/* Set `loader`, and leave the rest zero. */
struct table_maps {
	const struct loader *loader;
	size_t sites_stored, fetches_stored, labels_stored;
};

/* Whether the plan has gained sites since they were stored. */
bool table_maps_are_behind(const struct table_maps *tables);
/* Stores what has been added since the last call. */
int table_maps_store(struct table_maps *tables);
