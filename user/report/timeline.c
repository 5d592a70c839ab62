#include "report/timeline.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/clock.h"

#define LEAST_ENTRIES 16

struct timeline *timeline_new(uint64_t step_ns)
{
	struct timeline *timeline = xcalloc(1, sizeof(*timeline));

	timeline->step_ns = step_ns ?: NS_PER_SECOND;
	timeline->has_fixed_step = step_ns != 0;
	return timeline;
}

void timeline_free(struct timeline *timeline)
{
	if (!timeline)
		return;
	vec_each(step, &timeline->steps)
		free(step->entries);
	hashmap_free(&timeline->numbers);
	table_free(timeline->own_rows);
	arena_free(&timeline->arena);
	free(timeline);
}

uint32_t timeline_number_row(struct timeline *timeline, const struct row *row)
{
	void **number = hashmap_slot(&timeline->numbers, &(uintptr_t){ (uintptr_t)row }, sizeof(uintptr_t));

	if (!*number) {
		*number = arena_copy(&timeline->arena, &(uint32_t){ (uint32_t)timeline->rows.count }, sizeof(uint32_t));
		vec_push(&timeline->arena, &timeline->rows, row);
		vec_push(&timeline->arena, &timeline->last_places, 0);
	}
	return *(uint32_t *)*number;
}

void timeline_add_entry(struct timeline *timeline, const struct timeline_entry *entry)
{
	struct timeline_step *step = &timeline->steps.items[timeline->steps.count - 1];
	size_t *place = &timeline->last_places.items[entry->row];

	if (*place < step->count && step->entries[*place].row == entry->row) {
		step->entries[*place].count += entry->count;
		step->entries[*place].sum += entry->sum;
		return;
	}
	if (step->count == step->capacity) {
		step->capacity = MAX(2 * step->capacity, LEAST_ENTRIES);
		step->entries = xreallocarray(step->entries, step->capacity, sizeof(*entry));
	}
	*place = step->count++;
	step->entries[*place] = *entry;
}

static uint64_t number_of_step(const struct timeline *timeline, const struct timeline_step *step)
{
	return (step->start_ns + (step->end_ns - step->start_ns) / 2) / timeline->step_ns;
}

/* Makes the last step cover the time of `piece`, or else adds a step that does. */
static void cover(struct timeline *timeline, const struct timeline_step *piece)
{
	struct timeline_step *last = timeline->steps.count ? &timeline->steps.items[timeline->steps.count - 1] : NULL;

	if (!last || number_of_step(timeline, last) != number_of_step(timeline, piece))
		last = vec_push(&timeline->arena, &timeline->steps,
				(struct timeline_step){ .start_ns = piece->start_ns });
	last->start_ns = MIN(last->start_ns, piece->start_ns);
	last->end_ns = MAX(last->end_ns, piece->end_ns);
	last->covered_ns += piece->covered_ns;
}

/* Each length is a multiple of the one before, so no step has to be split. */
static uint64_t next_length_ns(uint64_t step_ns)
{
	static const uint64_t seconds[] = { 5, 10, 30, 60, 300, 600, 1800, 3600 };

	for (size_t i = 0; i < COUNT_OF(seconds); i++)
		if (seconds[i] * NS_PER_SECOND > step_ns)
			return seconds[i] * NS_PER_SECOND;
	return 2 * step_ns;
}

/* The merged steps are never more than those that have been read, so they can take their places. */
static void lengthen_steps(struct timeline *timeline)
{
	size_t count = timeline->steps.count;

	timeline->step_ns = next_length_ns(timeline->step_ns);
	timeline->steps.count = 0;
	for (size_t i = 0; i < count; i++) {
		struct timeline_step old = timeline->steps.items[i];

		cover(timeline, &old);
		for (size_t j = 0; j < old.count; j++)
			timeline_add_entry(timeline, &old.entries[j]);
		free(old.entries);
	}
}

static bool can_lengthen(const struct timeline *timeline)
{
	return !timeline->has_fixed_step && timeline->step_ns <= UINT64_MAX / 2;
}

void timeline_expect(struct timeline *timeline, uint64_t length_ns)
{
	while (can_lengthen(timeline) && length_ns / timeline->step_ns >= TIMELINE_MAX_STEPS)
		lengthen_steps(timeline);
}

void timeline_begin_period(struct timeline *timeline, const struct period *period)
{
	while (can_lengthen(timeline) && timeline->steps.count >= TIMELINE_MAX_STEPS)
		lengthen_steps(timeline);
	cover(timeline, &(struct timeline_step){ .start_ns = period->time_ns - period->length_ns,
						 .end_ns = period->time_ns,
						 .covered_ns = period->length_ns });
}

void timeline_add_table(struct timeline *timeline, const struct table *change, const struct period *period)
{
	if (!timeline->own_rows)
		timeline->own_rows = table_new(&change->shape);
	timeline_begin_period(timeline, period);
	vec_each(each, &change->rows) {
		const struct row *row = *each;
		struct row like = { .probe = row->probe, .is_other = row->is_other, .keys = row->keys };

		if (!row->count && !row->sum)
			continue;
		uint32_t number = timeline_number_row(timeline, table_add(timeline->own_rows, &like));

		timeline_add_entry(timeline, &(struct timeline_entry){ number, row->count, row->sum });
	}
}

void timeline_name_late_frames(struct timeline *timeline, struct trace_source *source)
{
	if (!timeline->own_rows)
		return;
	struct table *unnamed = timeline->own_rows;

	timeline->own_rows = rows_name_late_frames(source, &unnamed->shape, timeline->rows.items, timeline->rows.count);
	for (size_t i = 0; i < timeline->rows.count; i++)
		timeline->rows.items[i] = timeline->own_rows->rows.items[i];
	table_free(unnamed);
}
