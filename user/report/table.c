/*
 * Names (of probes, functions and files) are interned, so a row's identity is a short string of bytes in which a name
 * is a pointer, and a function that is in ten thousand stacks is stored once.
 */
#include "report/table.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/set.h"

static const char *intern(struct table *table, const char *name)
{
	if (!name)
		return NULL;
	void **slot = hashmap_slot(&table->names, name, strlen(name));

	if (!*slot)
		*slot = arena_strdup(&table->arena, name);
	return *slot;
}

struct table *table_new(const struct table_shape *shape)
{
	struct table *table = xcalloc(1, sizeof(*table));
	const char **key_names = arena_array(&table->arena, shape->key_count, sizeof(*key_names));

	for (size_t i = 0; i < shape->key_count; i++)
		key_names[i] = intern(table, shape->key_names[i]);
	table->shape = *shape;
	table->shape.key_names = key_names;
	table->shape.sum.name = intern(table, shape->sum.name);
	table->shape.hist.name = intern(table, shape->hist.name);
	return table;
}

void table_free(struct table *table)
{
	if (!table)
		return;
	hashmap_free(&table->rows_by_key);
	hashmap_free(&table->names);
	arena_free(&table->arena);
	free(table);
}

static void identify_bytes(struct table *table, const void *data, size_t size)
{
	typeof(table->identity) *identity = &table->identity;

	if (!size)
		return;
	while (identity->count + size > identity->capacity)
		identity->items =
			vec_with_room(&table->arena, identity->items, identity->capacity, &identity->capacity, 1);
	memcpy(identity->items + identity->count, data, size);
	identity->count += size;
}

static void identify_word(struct table *table, uint64_t word)
{
	identify_bytes(table, &word, sizeof(word));
}

static void identify_stack(struct table *table, const struct stack *stack)
{
	identify_word(table, stack->count * 2 + stack->is_cut);
	for (size_t i = 0; i < stack->count; i++) {
		const struct frame *frame = &stack->frames[i];

		identify_word(table, (uintptr_t)(frame->place ?: (const void *)intern(table, frame->function)));
		if (!frame->function) {
			identify_word(table, (uintptr_t)intern(table, frame->file));
			identify_word(table, frame->offset);
		}
	}
}

static void identify_cell(struct table *table, const struct cell *cell)
{
	/* Every format shows an enumerator as it shows text, and all NaNs alike. */
	char kind = (char)(cell->kind == CELL_INTEGER && cell->text ? CELL_TEXT : cell->kind);

	identify_bytes(table, &kind, 1);
	if (kind == CELL_INTEGER) {
		identify_bytes(table, &cell->integer, sizeof(cell->integer));
	} else if (kind == CELL_REAL) {
		identify_bytes(table, &(double){ isnan(cell->real) ? NAN : cell->real }, sizeof(double));
	} else if (kind == CELL_TEXT) {
		identify_word(table, cell_text_length(cell) * 2 + cell->is_cut);
		identify_bytes(table, cell->text, cell_text_length(cell));
	} else if (kind == CELL_STACK) {
		identify_stack(table, cell->stack);
	}
}

static bool has_keys(const struct table *table, const struct row *row)
{
	return table->shape.key_count && row->keys && !row->is_other;
}

/* Leaves the row's identity in table->identity. */
static void identify(struct table *table, const struct row *row)
{
	table->identity.count = 0;
	identify_word(table, (uintptr_t)intern(table, row->probe));
	identify_bytes(table, &row->is_other, sizeof(row->is_other));
	for (size_t i = 0; has_keys(table, row) && i < table->shape.key_count; i++)
		identify_cell(table, &row->keys[i]);
}

static const struct stack *copy_stack(struct table *table, const struct stack *stack)
{
	struct stack *copy = arena_copy(&table->arena, stack, sizeof(*stack));
	struct frame *frames = arena_copy(&table->arena, stack->frames, stack->count * sizeof(*frames));

	for (size_t i = 0; i < stack->count; i++) {
		frames[i].function = intern(table, frames[i].function);
		frames[i].file = intern(table, frames[i].file);
	}
	copy->frames = frames;
	return copy;
}

static const struct cell *copy_keys(struct table *table, const struct cell *keys)
{
	struct cell *copies = arena_copy(&table->arena, keys, table->shape.key_count * sizeof(*keys));

	array_each(cell, copies, table->shape.key_count) {
		if (cell->kind == CELL_STACK) {
			cell->stack = copy_stack(table, cell->stack);
		} else if (cell->kind == CELL_TEXT || (cell->kind == CELL_INTEGER && cell->text)) {
			cell->length = cell_text_length(cell);
			cell->text =
				memcpy(arena_array(&table->arena, 1, cell->length + 1), cell->text ?: "", cell->length);
		}
	}
	return copies;
}

struct row *table_find(struct table *table, const struct row *like)
{
	identify(table, like);
	return hashmap_get(&table->rows_by_key, table->identity.items, table->identity.count);
}

static struct row *find_or_make(struct table *table, const struct row *like)
{
	identify(table, like);
	void **slot = hashmap_slot(&table->rows_by_key, table->identity.items, table->identity.count);

	if (!*slot) {
		struct row *row = arena_new(&table->arena, struct row);

		row->probe = intern(table, like->probe);
		row->is_other = like->is_other;
		row->keys = has_keys(table, like) ? copy_keys(table, like->keys) : NULL;
		vec_push(&table->arena, &table->rows, row);
		*slot = row;
	}
	return *slot;
}

struct row *table_add(struct table *table, const struct row *row)
{
	struct row *total = find_or_make(table, row);

	if (table->shape.hist.name)
		histogram_merge(&table->arena, &total->hist, total->count, &row->hist, row->count);
	total->count += row->count;
	total->sum += row->sum;
	total->sum_unreadable += row->sum_unreadable;
	total->partial |= row->partial;
	return total;
}

struct row *table_add_hit(struct table *table, const char *probe, const struct cell *keys, const struct cell *sum,
			  const struct cell *hist)
{
	struct row row = { .probe = probe, .is_other = !keys && table->shape.key_count, .keys = keys, .count = 1 };
	struct bucket bucket = { .count = 1 };

	if (sum && sum->kind == CELL_INTEGER)
		row.sum = sum->integer;
	else if (table->shape.sum.name)
		row.sum_unreadable = 1;
	if (hist && hist->kind == CELL_INTEGER) {
		bucket.number = bucket_of(hist->integer);
		row.hist =
			(struct histogram){ .has_min = true, .has_max = true, .buckets = &bucket, .bucket_count = 1 };
		row.hist.min = row.hist.max = row.hist.sum = hist->integer;
	} else {
		row.hist.unreadable = 1;
	}
	return table_add(table, &row);
}

struct row *table_expect_probe(struct table *table, const char *probe)
{
	return find_or_make(table, &(struct row){ .probe = probe });
}

void table_merge(struct table *into, const struct table *from)
{
	vec_each(row, &from->rows)
		table_add(into, *row);
}

struct table *table_subtract(const struct table *now, struct table *before)
{
	struct table *change = table_new(&now->shape);

	vec_each(each, &now->rows) {
		const struct row *row = *each;
		const struct row *old = before ? table_find(before, row) : NULL;

		table_expect_probe(change, row->probe)->partial |= row->partial;
		/* BPF adds to the fields in turn, so a hit's sum or bucket can show an interval after its count. */
		if (old && row->count <= old->count && row->sum == old->sum &&
		    histogram_bucketed(&row->hist) <= histogram_bucketed(&old->hist))
			continue;
		struct row *added = table_add(change, row);

		if (!old)
			continue;
		histogram_subtract(&added->hist, added->count, &old->hist, old->count);
		added->count -= old->count < added->count ? old->count : added->count;
		added->sum -= old->sum;
		added->sum_unreadable -=
			old->sum_unreadable < added->sum_unreadable ? old->sum_unreadable : added->sum_unreadable;
	}
	return change;
}

static bool is_placeholder(const struct row *row)
{
	return !row->keys && !row->is_other && !row->count && !row->sum && !row->hist.bucket_count;
}

/* A source marks only the row that table_expect_probe() gives, as other rows can be merged in later. */
static void spread_partial_marks(struct table *table)
{
	struct hashmap marked = { 0 };

	vec_each(row, &table->rows)
		if ((*row)->partial)
			*hashmap_slot(&marked, &(*row)->probe, sizeof((*row)->probe)) = *row;
	for (size_t i = 0; marked.count && i < table->rows.count; i++) {
		struct row *row = table->rows.items[i];
		const struct row *model = hashmap_get(&marked, &row->probe, sizeof(row->probe));

		row->partial |= model ? model->partial : 0;
	}
	hashmap_free(&marked);
}

static void drop_needless_placeholders(struct table *table)
{
	struct set probes_with_hits = { 0 };
	size_t kept = 0;

	vec_each(row, &table->rows)
		if (!is_placeholder(*row))
			set_add(&probes_with_hits, &(*row)->probe, sizeof((*row)->probe));
	vec_each(row, &table->rows) {
		if (is_placeholder(*row) && set_has(&probes_with_hits, &(*row)->probe, sizeof((*row)->probe))) {
			identify(table, *row);
			hashmap_remove(&table->rows_by_key, table->identity.items, table->identity.count);
		} else {
			table->rows.items[kept++] = *row;
		}
	}
	table->rows.count = kept;
	set_free(&probes_with_hits);
}

static int compare_rows(const void *left_item, const void *right_item, void *context)
{
	const struct row *left = *(struct row *const *)left_item, *right = *(struct row *const *)right_item;
	const struct table *table = context;
	const struct table_shape *shape = &table->shape;
	int order = ORDER_OF(left->is_other, right->is_other) ?: ORDER_OF(is_placeholder(left), is_placeholder(right));

	if (!order && table->order)
		order = figure_compare(table->order, shape, left, right);
	if (!order && shape->sum.name)
		order = ORDER_OF(right->sum, left->sum);
	order = order ?: ORDER_OF(right->count, left->count) ?: strcmp(left->probe, right->probe);
	for (size_t i = 0; !order && left->keys && right->keys && i < shape->key_count; i++)
		order = cell_compare(&left->keys[i], &right->keys[i]);
	return order;
}

void table_sort(struct table *table)
{
	spread_partial_marks(table);
	drop_needless_placeholders(table);
	if (table->rows.count)
		qsort_r(table->rows.items, table->rows.count, sizeof(struct row *), compare_rows, table);
}

void table_keep_top(struct table *table, size_t limit)
{
	size_t kept = 0;

	table_sort(table);
	vec_each(row, &table->rows) {
		if (!limit || kept < limit || (*row)->is_other) {
			table->rows.items[kept++] = *row;
			continue;
		}
		table->omitted.rows++;
		table->omitted.count += (*row)->count;
		table->omitted.sum += (*row)->sum;
	}
	table->rows.count = kept;
}
