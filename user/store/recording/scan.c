#include "store/recording/scan.h"

#include <stdlib.h>

#include "base/log.h"
#include "store/recording/counters.h"
#include "store/recording/measures.h"

#define BATCH_SIZE 64

/* The series that have become one row of the report. */
struct scan_group {
	struct row *total;
	struct row *change; /* NULL if nothing was added since the last scan_take_change() */
	uint32_t number;    /* in the timeline */
};

/* These stand for the series that the filter does not let through. */
static struct scan_group rejected, undecided;

/* NULL, with an error. */
static struct scan_group *find_group(struct scan *scan, size_t index)
{
	struct row row;

	if (!segment_series(&scan->segment, index, scan->projection->needs_stacks, &row)) {
		database_fail_damaged(scan->database, "a row has no keys");
		return NULL;
	}
	enum verdict verdict = key_filter_test(&scan->projection->filter, &row);

	if (verdict == VERDICT_UNKNOWN)
		return &undecided;
	if (verdict != VERDICT_TRUE)
		return verdict == VERDICT_FALSE ? &rejected : NULL;
	projection_apply(scan->projection, &row);
	struct row *total = table_add(scan->totals, &row);
	void **group = hashmap_slot(&scan->groups, &(uintptr_t){ (uintptr_t)total }, sizeof(uintptr_t));

	if (!*group) {
		struct scan_group fresh = { total,
					    .number = scan->timeline ? timeline_number_row(scan->timeline, total) : 0 };

		*group = arena_copy(&scan->arena, &fresh, sizeof(fresh));
	}
	return *group;
}

static void add_to_group(struct scan *scan, struct scan_group *group, const struct row *row)
{
	bool has_hist = scan->shape->hist.name;

	if (group == &undecided)
		scan->counters.undecided += row->count;
	if (!group->total)
		return;
	row_add(group->total, row, has_hist, &scan->totals->arena);
	if (scan->timeline)
		timeline_add_entry(scan->timeline, &(struct timeline_entry){ group->number, row->count, row->sum });
	if (!scan->keeps_change)
		return;
	if (!group->change) {
		group->change = arena_new(&scan->change_arena, struct row);
		vec_push(&scan->arena, &scan->changed, group);
	}
	row_add(group->change, row, has_hist, &scan->change_arena);
}

/* Most of a row's cost is waiting for its group to come from memory. In short loops, the CPU waits for many at once. */
static int add_batch(struct scan *scan, const size_t *series, const struct row *rows, size_t count)
{
	struct scan_group **groups = scan->groups_of_series;

	for (size_t i = 0; i < count; i++) {
		if (!groups[series[i]] && !(groups[series[i]] = find_group(scan, series[i])))
			return -1;
		__builtin_prefetch(groups[series[i]]);
	}
	for (size_t i = 0; i < count; i++)
		if (groups[series[i]]->total)
			__builtin_prefetch(&groups[series[i]]->total->sum);
	for (size_t i = 0; i < count; i++)
		add_to_group(scan, groups[series[i]], &rows[i]);
	return 0;
}

static int scan_totals(struct scan *scan, const struct field *interval, uint32_t *contents)
{
	struct sqlite3_stmt *query = database_query(scan->database, scan->totals_query, interval, 1);
	size_t field_count = 2 + layout_measure_count(scan->shape), count = 0, series[BATCH_SIZE];
	struct field fields[MAX_FIELDS];
	struct bucket buckets[MAX_BUCKETS];
	struct row rows[BATCH_SIZE] = { 0 };

	while (database_next(scan->database, query, fields, field_count)) {
		series[count] = (uint64_t)fields[0].integer - (uint64_t)scan->segment.first_id;
		*contents += fields_checksum(fields, field_count);
		if (series[count] >= scan->segment.size ||
		    !measures_from_row(scan->shape, fields + 1, &rows[count], buckets))
			return database_fail_damaged(scan->database, "a row of totals is malformed");
		/* There is room for only one row's buckets. */
		if (++count < BATCH_SIZE && !scan->shape->hist.name)
			continue;
		if (add_batch(scan, series, rows, count))
			return -1;
		count = 0;
	}
	return add_batch(scan, series, rows, count);
}

static bool scan_counters(struct scan *scan, const struct field *interval, uint32_t *contents)
{
	struct sqlite3_stmt *query = database_query(
		scan->database, "SELECT interval, name, change FROM counters WHERE interval = ?", interval, 1);
	struct field fields[3];
	bool has_losses = false;

	while (database_next(scan->database, query, fields, COUNT_OF(fields))) {
		size_t index = 0;

		*contents += fields_checksum(fields, COUNT_OF(fields));
		while (index < COUNTER_COUNT && !field_is_text(&fields[1], counter_at(index).name))
			index++;
		if (index < COUNTER_COUNT)
			*counter_in(&scan->counters, index) += (uint64_t)fields[2].integer;
		else
			log_warning("the recording counts losses of a kind that this Probekit does not know: see its "
				    "view `losses`");
		has_losses |= index == COUNTER_COUNT || counter_at(index).means_loss;
	}
	return has_losses;
}

static int enter_segment(struct scan *scan, int64_t id)
{
	if (scan->groups_of_series && scan->segment.first_id == id)
		return 0;
	free(scan->groups_of_series);
	scan->groups_of_series = NULL;
	if (segment_load(&scan->segment, scan->database, scan->shape, id))
		return -1;
	scan->groups_of_series = xcalloc(scan->segment.size + 1, sizeof(struct scan_group *));
	return 0;
}

int scan_interval(struct scan *scan, const struct recorded_interval *interval, bool *has_losses)
{
	struct field id = field_integer((uint64_t)interval->id);
	uint32_t contents = 0;

	if (!scan->totals_query)
		scan->totals_query = arena_printf(&scan->arena, "SELECT series, count%s FROM totals WHERE interval = ?",
						  layout_measure_columns(scan->shape, &scan->arena));
	if (scan->timeline)
		timeline_begin_period(scan->timeline,
				      &(struct period){ .time_ns = interval->time.end_ns,
							.length_ns = interval->time.end_ns - interval->time.start_ns });
	if (enter_segment(scan, interval->segment) || scan_totals(scan, &id, &contents))
		return -1;
	*has_losses = scan_counters(scan, &id, &contents);
	if (contents != interval->contents)
		database_fail_damaged(scan->database, "the totals of a second do not match their checksum");
	return scan->database->has_failed ? -1 : 0;
}

struct table *scan_take_change(struct scan *scan)
{
	struct table *change = table_new(&scan->totals->shape);

	vec_each(each, &scan->changed) {
		struct scan_group *group = *each;

		group->change->probe = group->total->probe;
		group->change->is_other = group->total->is_other;
		group->change->keys = group->total->keys;
		table_add(change, group->change);
		group->change = NULL;
	}
	scan->changed.count = 0;
	arena_free(&scan->change_arena);
	return change;
}

void scan_free(struct scan *scan)
{
	segment_free(&scan->segment);
	free(scan->groups_of_series);
	hashmap_free(&scan->groups);
	arena_free(&scan->arena);
	arena_free(&scan->change_arena);
}
