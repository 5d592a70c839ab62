#include "store/map_reader.h"

#include <string.h>

#include "output/fields.h"
#include "records.h"
#include "report/cells.h"
#include "report/totals.h"
#include "store/unwound_stack.h"

struct reading {
	const struct map_reader *reader;
	struct table *table;
	struct arena arena;
	struct hashmap by_row; /* of bucket lists, or of extremes */
	bool buckets_hold_all;
	uint64_t interval;
	VEC(struct pk_extremes_key) spent;
};

/* NULL if it is gone. */
static const struct stack *find_stack(const struct map_reader *reader, uint64_t id)
{
	const struct stack *stack = stack_cache_find(reader->stacks, id);
	union {
		struct pk_walked_stack walked;
		struct probekit_stack pinned;
	} stored;

	if (!stack && reader->older_stacks && (stack = stack_cache_find(reader->older_stacks, id)))
		return stack_cache_add(reader->stacks, id, stack);
	if (stack || (id & PK_SNAPSHOT_ID) || !result_map_find(reader->maps.stacks, &id, &stored))
		return stack;
	if (reader->stacks_have_build_ids) {
		symbolizer_name_pinned(reader->symbolizer, &stored.pinned);
		return stack_cache_add(reader->stacks, id, symbolizer_add_pinned_python(reader->symbolizer, id));
	}
	if (!reader->stacks_are_unwound)
		symbolizer_name(reader->symbolizer, &stored.walked.head, stored.walked.user);
	else if (!unwound_stack_name(reader->symbolizer, reader->maps.stacks, &stored.walked))
		return NULL;
	return stack_cache_add(reader->stacks, id, symbolizer_add_python(reader->symbolizer, stored.walked.python));
}

static void name_stack(void *reader, const void *id, const void *value __attribute__((unused)))
{
	find_stack(reader, *(const uint64_t *)id);
}

void map_reader_name_new_stacks(const struct map_reader *reader)
{
	result_map_visit_keys(reader->maps.stacks, sizeof(uint64_t), name_stack, (void *)reader);
}

struct cell map_reader_cell(const struct map_reader *reader, const struct column *column, uint64_t word,
			    bool is_negative)
{
	if (column->style != PROBEKIT_STACK)
		return cell_from_word(column, word, is_negative);
	return cell_from_stack(reader->stacks ? find_stack(reader, word) : NULL);
}

static struct cell key_cell(const struct map_reader *reader, const struct probekit_key_head *key, unsigned column,
			    struct arena *arena)
{
	const struct schema_key *place = &reader->schema->keys[column];
	const struct column *type = &reader->schema->probes.items[key->probe].keys[column];
	const char *field = (const char *)key + place->offset;
	uint64_t word;

	if (key->unreadable >> column & 1)
		return (struct cell){ .kind = key->negative >> column & 1 ? CELL_NULL : CELL_UNREADABLE };
	if (type->style == PROBEKIT_FIELDS)
		return cell_from_fields(type, field, place->size, arena);
	if (type->style == PROBEKIT_TEXT)
		return cell_from_text(field, strnlen(field, place->size), key->cut >> column & 1);
	memcpy(&word, field, sizeof(word));
	if (type->style == PROBEKIT_FLAGS)
		return cell_from_flags(type, word, key->negative >> column & 1, arena);
	return map_reader_cell(reader, type, word, key->negative >> column & 1);
}

/* Fills in what tells the row from others. False for a key that the schema does not explain. */
static bool identify_row(const struct map_reader *reader, const void *key, struct cell *cells, struct row *row,
			 struct arena *arena)
{
	const struct probekit_key_head *head = key;

	if (head->probe >= reader->schema->probes.count)
		return false;
	*row = (struct row){ .probe = reader->schema->probes.items[head->probe].name };
	if (reader->maps.totals_are_by_probe)
		return true;
	row->is_other = head->other;
	for (uint32_t i = 0; i < reader->schema->key_count && !head->other; i++)
		cells[i] = key_cell(reader, head, i, arena);
	row->keys = head->other ? NULL : cells;
	return true;
}

static wide_int widen(int64_t sum, int64_t wraps)
{
	return sum + (wide_int)wraps * ((wide_int)1 << 64);
}

static void take_bucket(void *context, const void *key, const void *count)
{
	struct reading *reading = context;
	const struct probekit_bucket_key *place = key;
	struct bucket bucket = { (int32_t)place->bucket, *(const uint64_t *)count };
	void **list = hashmap_slot(&reading->by_row, &place->row, sizeof(place->row));

	if (!*list)
		*list = arena_new(&reading->arena, bucket_list);
	if (bucket.count && place->bucket > -PROBEKIT_BUCKETS && place->bucket < PROBEKIT_BUCKETS)
		vec_push(&reading->arena, (bucket_list *)*list, bucket);
}

bool map_reader_row(const struct map_reader *reader, const void *key, const struct probekit_total *total,
		    const bucket_list *buckets, struct cell *cells, struct row *row, struct arena *arena)
{
	if (!identify_row(reader, key, cells, row, arena))
		return false;
	row->count = total->count;
	row->sum = widen(total->sum, total->sum_wraps);
	row->sum_unreadable = total->sum_unreadable;
	if (reader->maps.buckets < 0)
		return true;
	row->hist.sum = widen(total->hist_sum, total->hist_sum_wraps);
	row->hist.unreadable = total->hist_unreadable;
	row->hist.buckets = buckets ? buckets->items : NULL;
	row->hist.bucket_count = buckets ? buckets->count : 0;
	histogram_set_range(&row->hist, &total->from_zero, &total->below_zero);
	return true;
}

static void take_row(void *context, const void *key, const void *value)
{
	struct reading *reading = context;
	const struct probekit_total *total = value;
	const bucket_list *buckets = hashmap_get(&reading->by_row, &total->row, sizeof(total->row));
	struct cell cells[PROBEKIT_MAX_KEYS];
	struct row row;

	if ((!total->count && !total->sum) ||
	    !map_reader_row(reading->reader, key, total, buckets, cells, &row, &reading->arena))
		return;
	/* Hits go on while we read. Those that came after the buckets were read are left for the next reading. */
	if (reading->buckets_hold_all)
		row.count = histogram_bucketed(&row.hist) + row.hist.unreadable;
	if (row.count || row_is_off_cpu(&row))
		table_add(reading->table, &row);
}

void map_reader_add_hit(const struct map_reader *reader, const void *key, const struct cell *sum,
			const struct cell *hist, struct table *table)
{
	struct cell cells[PROBEKIT_MAX_KEYS];
	struct arena arena = { 0 };
	struct row row;

	if (identify_row(reader, key, cells, &row, &arena))
		table_add_hit(table, row.probe, row.keys, sum, hist);
	arena_free(&arena);
}

static void end_reading(struct reading *reading)
{
	hashmap_free(&reading->by_row);
	arena_free(&reading->arena);
}

static int read_buckets(struct reading *reading)
{
	const struct result_maps *maps = &reading->reader->maps;
	struct probekit_counters counters;

	if (maps->buckets < 0)
		return 0;
	if (result_map_visit(maps->buckets, take_bucket, reading) || result_maps_counters(maps, &counters))
		return -1;
	reading->buckets_hold_all = !counters.unbucketed;
	return 0;
}

struct table *map_reader_totals(const struct map_reader *reader)
{
	struct reading reading = { reader, .table = totals_new_table(reader->schema) };
	int failed = read_buckets(&reading) || result_map_visit(reader->maps.totals, take_row, &reading);

	end_reading(&reading);
	if (failed) {
		table_free(reading.table);
		return NULL;
	}
	vec_each(probe, &reader->schema->probes)
		if (!probe->is_skipped)
			table_expect_probe(reading.table, probe->name)->partial = probe->partial;
	return reading.table;
}

static void take_extremes(void *context, const void *key, const void *extremes)
{
	struct reading *reading = context;
	const struct pk_extremes_key *place = key;

	if (place->interval == reading->interval)
		*hashmap_slot(&reading->by_row, &place->row, sizeof(place->row)) =
			arena_copy(&reading->arena, extremes, sizeof(struct pk_extremes));
	if (place->interval <= reading->interval)
		vec_push(&reading->arena, &reading->spent, *place);
}

/*
 * A hit that comes after an interval has ended, but before it is read, is in that interval's buckets and in the next
 * one's extremes. So an extreme is used only if it lies in the row's first or last bucket.
 */
static void give_extremes(void *context, const void *key, const void *total)
{
	struct reading *reading = context;
	const struct pk_extremes *extremes =
		hashmap_get(&reading->by_row, &((const struct probekit_total *)total)->row, sizeof(uint64_t));
	struct cell cells[PROBEKIT_MAX_KEYS];
	struct histogram range = { 0 };
	struct row like;
	struct row *row = extremes && identify_row(reading->reader, key, cells, &like, &reading->arena)
				  ? table_find(reading->table, &like)
				  : NULL;

	if (!row || !row->hist.bucket_count)
		return;
	histogram_set_range(&range, &extremes->from_zero, &extremes->below_zero);
	if (range.has_min && bucket_of(range.min) == row->hist.buckets[0].number &&
	    (!row->hist.has_min || range.min < row->hist.min)) {
		row->hist.has_min = true;
		row->hist.min = range.min;
	}
	if (range.has_max && bucket_of(range.max) == row->hist.buckets[row->hist.bucket_count - 1].number &&
	    (!row->hist.has_max || range.max > row->hist.max)) {
		row->hist.has_max = true;
		row->hist.max = range.max;
	}
}

void map_reader_take_extremes(const struct map_reader *reader, uint64_t interval, struct table *change)
{
	struct reading reading = { reader, change, .interval = interval };

	if (reader->maps.extremes < 0)
		return;
	if (result_map_visit(reader->maps.extremes, take_extremes, &reading) == 0)
		(void)result_map_visit(reader->maps.totals, give_extremes, &reading);
	vec_each(key, &reading.spent)
		result_map_remove(reader->maps.extremes, key);
	end_reading(&reading);
}

int map_reader_counters(const struct map_reader *reader, struct summary *summary)
{
	struct probekit_counters counters;

	if (result_maps_counters(&reader->maps, &counters))
		return -1;
	*summary = (struct summary){
		.schema = reader->schema,
		.lost = counters.lost,
		.unfinished = counters.spans_started > counters.spans_finished
				      ? counters.spans_started - counters.spans_finished
				      : 0,
		.missed = counters.missed,
		.undecided = counters.undecided,
		.untracked = counters.untracked,
		.stacks_lost = counters.stacks_lost,
		.stacks_degraded = counters.stacks_degraded,
		.unbucketed = counters.unbucketed,
		.unprepared = counters.unprepared,
		.unmatched = counters.unmatched,
		.reports_unfinished = reader->schema->has_unfinished,
	};
	if (summary->reports_unfinished && summary->unfinished > counters.spans_given_up)
		summary->unreported = summary->unfinished - counters.spans_given_up;
	return 0;
}
