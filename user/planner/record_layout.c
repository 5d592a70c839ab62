#include "planner/record_layout.h"

struct record_layout record_layout_of(const struct pk_settings *settings)
{
	struct record_layout layout = {
		.streams = settings->streams,
		.has_graph = settings->has_graph,
		.stack_slot = settings->stack_slot,
		.sum_slot = settings->sum_slot,
		.hist_slot = settings->hist_slot,
		.max_rows = settings->max_rows,
		.drops_stack_when_full = settings->drops_stack_when_full,
		.stack_key = settings->stack_key,
	};

	for (uint32_t i = 0; i < settings->key_count; i++)
		layout.key_slots[i] = (uint8_t)settings->keys[i].slot;
	return layout;
}
