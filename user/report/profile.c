#include "report/profile.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"

struct grouper {
	const struct profile *profile;
	struct profile_groups *result;
	struct table *keys; /* one row for each group, with the group's index as its `count` */
	struct hashmap function_indexes;
};

bool row_is_off_cpu(const struct row *row)
{
	return text_equals(row->probe, OFF_CPU_PROBE);
}

static void add_weight(struct profile_weight *weight, const struct row *row)
{
	if (row_is_off_cpu(row)) {
		weight->off_cpu_count += row->count;
		weight->off_cpu_ns += row->sum;
	} else {
		weight->samples += row->count;
		weight->amount += row->sum;
	}
}

static size_t group_index_of(struct grouper *grouper, const struct row *row)
{
	struct profile_groups *result = grouper->result;
	struct row *key =
		table_add(grouper->keys, &(struct row){ .probe = "", .is_other = row->is_other, .keys = row->keys });
	bool is_new = grouper->keys->rows.count > result->groups.count;

	if (is_new) {
		key->count = result->groups.count;
		vec_push(&result->arena, &result->groups, (struct profile_group){ .keys = row->keys });
	}
	return key->count;
}

/* Those who write Python want its line, both for a wait and for the interpreter's own work. */
static const struct frame *python_frame_for(const struct stack *stack, const struct frame *native, bool is_wait)
{
	if (!is_wait && native->kind == FRAME_NATIVE)
		return native;
	for (const struct frame *frame = native; frame < stack->frames + stack->count; frame++)
		if (frame->kind == FRAME_PYTHON)
			return frame;
	return native;
}

/* The innermost frame of every wait is the scheduler, so a wait is put down to its innermost user frame, if any. */
static const struct frame *attributed_frame(const struct cell *cell, bool is_wait)
{
	if (cell->kind != CELL_STACK || !cell->stack->count)
		return NULL;
	for (size_t i = 0; is_wait && i < cell->stack->count; i++)
		if (!cell->stack->frames[i].is_kernel)
			return python_frame_for(cell->stack, &cell->stack->frames[i], true);
	return python_frame_for(cell->stack, cell->stack->frames, false);
}

static void add_function(struct grouper *grouper, size_t group_index, const struct row *row)
{
	struct profile_groups *result = grouper->result;
	struct profile_group *group = &result->groups.items[group_index];
	const struct cell *cell = &row->keys[grouper->profile->table->shape.key_count - 1];
	bool is_wait = row_is_off_cpu(row);
	const struct frame *frame = attributed_frame(cell, is_wait);
	profile_function_list *functions = is_wait ? &group->waits : &group->functions;
	/* A table interns names, so their addresses tell them apart. */
	uintptr_t identity[] = { group_index, is_wait, frame != NULL,
				 frame ? (uintptr_t)(frame->function ?: frame->file) : 0 };
	void **slot = hashmap_slot(&grouper->function_indexes, identity, sizeof(identity));

	if (!*slot) {
		*slot = arena_copy(&result->arena, &functions->count, sizeof(size_t));
		vec_push(&result->arena, functions, (struct profile_function){ .frame = frame });
	}
	functions->items[*(size_t *)*slot].weight += is_wait ? row->sum : row->count;
}

static const char *name_of(const struct profile_function *function)
{
	return function->frame ? function->frame->function ?: function->frame->file ?: "" : "";
}

static int compare_functions(const void *left_item, const void *right_item)
{
	const struct profile_function *left = left_item, *right = right_item;

	return ORDER_OF(right->weight, left->weight) ?: strcmp(name_of(left), name_of(right));
}

static void sort_functions(profile_function_list *functions)
{
	if (functions->count)
		qsort(functions->items, functions->count, sizeof(*functions->items), compare_functions);
}

/* Only --wall has time off the CPU, and its samples are then time too, so a group is ranked by the two together. */
static wide_int rank_of(const struct profile_weight *weight)
{
	return weight->amount + weight->off_cpu_ns;
}

static int compare_groups(const void *left_item, const void *right_item, void *context)
{
	const struct profile_group *left = left_item, *right = right_item;
	const struct grouper *grouper = context;

	if (!left->keys || !right->keys)
		return ORDER_OF(!left->keys, !right->keys);
	bool is_by_count = grouper->profile->table->order == FIGURE_COUNT;
	int order = is_by_count ? ORDER_OF(right->weight.samples, left->weight.samples) : 0;

	order = order ?: ORDER_OF(rank_of(&right->weight), rank_of(&left->weight));
	order = order ?: ORDER_OF(right->weight.amount, left->weight.amount);
	for (size_t i = 0; !order && i < grouper->result->key_count; i++)
		order = cell_compare(&left->keys[i], &right->keys[i]);
	return order;
}

static void omit_group(struct profile_groups *result, const struct profile_weight *weight)
{
	result->omitted.rows++;
	result->omitted.count += weight->samples;
	result->omitted.sum += weight->amount;
	result->omitted_weight.samples += weight->samples;
	result->omitted_weight.amount += weight->amount;
	result->omitted_weight.off_cpu_count += weight->off_cpu_count;
	result->omitted_weight.off_cpu_ns += weight->off_cpu_ns;
}

static void sort_and_keep_top(struct grouper *grouper)
{
	struct profile_groups *result = grouper->result;
	size_t kept = 0, limit = grouper->profile->top;

	if (result->groups.count)
		qsort_r(result->groups.items, result->groups.count, sizeof(struct profile_group), compare_groups,
			grouper);
	vec_each(group, &result->groups) {
		if (limit && kept >= limit && group->keys) {
			omit_group(result, &group->weight);
			continue;
		}
		sort_functions(&group->functions);
		sort_functions(&group->waits);
		result->groups.items[kept++] = *group;
	}
	result->groups.count = kept;
}

void profile_group(const struct profile *profile, struct profile_groups *result)
{
	const struct table *table = profile->table;
	bool hides_stack = profile->has_stack && !profile->is_by_stack;
	struct table_shape shape = { .key_count = table->shape.key_count - hides_stack,
				     .key_names = table->shape.key_names };
	struct grouper grouper = { .profile = profile, .result = result, .keys = table_new(&shape) };

	*result = (struct profile_groups){ .key_count = shape.key_count, .omitted = table->omitted };
	vec_each(each, &table->rows) {
		const struct row *row = *each;

		if (!row->count && !row->sum)
			continue;
		size_t index = group_index_of(&grouper, row);

		add_weight(&result->groups.items[index].weight, row);
		add_weight(&result->total, row);
		if (hides_stack && row->keys)
			add_function(&grouper, index, row);
	}
	sort_and_keep_top(&grouper);
	hashmap_free(&grouper.function_indexes);
	table_free(grouper.keys);
}

void profile_groups_free(struct profile_groups *groups)
{
	arena_free(&groups->arena);
}
