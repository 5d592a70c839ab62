#include "report/totals.h"

struct table *totals_new_table(const struct schema *schema)
{
	const char *names[PROBEKIT_MAX_KEYS];

	for (uint32_t i = 0; i < schema->key_count; i++)
		names[i] = schema->keys[i].name;
	return table_new(&(struct table_shape){ schema->key_count,
						names,
						{ schema->sum.name, schema->sum.style },
						{ schema->hist.name, schema->hist.style } });
}

uint64_t totals_count_hits(const struct table *table)
{
	uint64_t hits = 0;

	vec_each(row, &table->rows)
		hits += row_is_off_cpu(*row) ? 0 : (*row)->count;
	return hits;
}

struct profile totals_as_profile(const struct schema *schema, const struct table *table, size_t top)
{
	const struct schema_profile *facts = &schema->profile;

	return (struct profile){ .table = table,
				 .event = facts->event,
				 .is_clock = facts->is_clock,
				 .has_off_cpu = facts->has_off_cpu,
				 .has_stack = facts->has_stack,
				 .is_by_stack = facts->is_by_stack,
				 .sample_ns = facts->sample_ns,
				 .top = top };
}

struct stack stack_of_telling_frames(const struct stack *stack, bool is_wait, struct frame frames[TELLING_FRAMES])
{
	bool wants_user_frame = is_wait;
	size_t count = 0;

	array_each(frame, stack->frames, stack->count) {
		if (!count || frame->kind == FRAME_PYTHON || (wants_user_frame && !frame->is_kernel))
			frames[count++] = *frame;
		wants_user_frame &= frame->is_kernel;
		if (frame->kind == FRAME_PYTHON)
			break;
	}
	return (struct stack){ frames, .count = count };
}
