/* Writes the maps by which BPF unwinds: see include/unwind_tables.h. One thread at a time may use them. */
#pragma once

#include "binary/unwind/rows.h"
#include "loader/loader.h"

struct unwind_maps {
	int files, pages, rules, identify;
	const volatile struct pk_file_keys *identified;
	struct hashmap rule_numbers;
	struct arena arena;
	uint32_t rule_count, page_count;
	size_t page_room;
};

/* After the load. The maps stay the loader's. */
int unwind_maps_open(struct unwind_maps *maps, struct loader *loader);
void unwind_maps_close(struct unwind_maps *maps);

/* The keys that BPF will seek a mapping of this file by. False if it cannot be mapped. */
bool unwind_maps_identify(const struct unwind_maps *maps, int fd, struct pk_file_keys *keys);
/* Stores sorted rows, and gives the table's root. PK_NO_PAGE, with an error, if there is no room. */
uint16_t unwind_maps_add_table(struct unwind_maps *maps, const struct binary *file, const struct unwind_rows *rows);
/* BPF uses the table from then on. */
int unwind_maps_add_file(const struct unwind_maps *maps, uint64_t key, const struct pk_table_file *file);
