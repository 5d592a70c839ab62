#include "output/live_rows.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/clock.h"
#include "output/text_values.h"

#define MOST_FUNCTIONS 20
#define MOST_NAMED_FRAMES 3

struct builder {
	struct live_rows *result;
	struct buffer text;
	struct hashmap rates; /* from a row's name to what it has lately added each second */
	double seconds;
};

static const char *take_text(struct builder *builder)
{
	const char *text = arena_strndup(&builder->result->arena, builder->text.data ?: "", builder->text.used);

	builder->text.used = 0;
	return text;
}

static void put_key(struct buffer *text, const struct cell *key)
{
	if (key->kind != CELL_STACK) {
		put_label(text, key, ESCAPE_BARE);
		return;
	}
	for (size_t i = 0; i < MIN(key->stack->count, MOST_NAMED_FRAMES); i++) {
		put(text, i ? " < " : "");
		put_frame_name(text, &key->stack->frames[i], ESCAPE_BARE);
	}
}

/* What follows the tab is not shown, and tells apart stacks that begin alike. */
static const char *name_row(struct builder *builder, const char *probe, const struct cell *keys, size_t key_count)
{
	struct buffer *text = &builder->text;

	put_name(text, probe, ESCAPE_BARE);
	for (size_t i = 0; keys && i < key_count; i++) {
		put(text, text->used ? "  " : "");
		put_key(text, &keys[i]);
	}
	if (!keys && key_count)
		put(text, probe ? "  " LABEL_OTHER : LABEL_OTHER);
	put_char(text, '\t');
	for (size_t i = 0; keys && i < key_count; i++)
		if (keys[i].kind == CELL_STACK)
			put_label(text, &keys[i], ESCAPE_BARE);
	return take_text(builder);
}

static void name_keys(struct builder *builder, const char *first, const struct table_shape *shape, size_t key_count)
{
	put(&builder->text, first);
	for (size_t i = 0; i < key_count; i++) {
		put(&builder->text, builder->text.used ? "  " : "");
		put_name(&builder->text, shape->key_names[i], ESCAPE_BARE);
	}
	builder->result->heading = take_text(builder);
}

static void note_rate(struct builder *builder, const char *name, double amount)
{
	*hashmap_slot(&builder->rates, name, strlen(name)) =
		arena_copy(&builder->result->arena, &(double){ amount / builder->seconds }, sizeof(double));
}

static struct live_row *add_row(struct builder *builder, const char *name)
{
	builder->result->column_count = 0;
	return vec_push(&builder->result->arena, &builder->result->rows, (struct live_row){ .name = name });
}

/* Its text is what has been put since the last. */
static void end_column(struct builder *builder, struct live_row *row, const char *title, double amount)
{
	size_t column = builder->result->column_count++;

	builder->result->titles[column] = title;
	row->texts[column] = take_text(builder);
	row->amounts[column] = amount;
}

static void add_rate(struct builder *builder, struct live_row *row, const char *title, bool is_threads)
{
	const double *rate = hashmap_get(&builder->rates, row->name, strlen(row->name));
	double amount = rate ? *rate / (is_threads ? (double)NS_PER_SECOND : 1) : 0;

	put_format(&builder->text, is_threads ? "%.2f" : "%.0f", amount);
	end_column(builder, row, title, amount);
}

static void add_amount(struct builder *builder, struct live_row *row, const char *title, wide_int amount,
		       enum probekit_style style)
{
	text_put_integer(&builder->text, amount, style);
	end_column(builder, row, title, (double)amount);
}

static void add_functions(struct builder *builder, struct live_row *row, const profile_function_list *functions,
			  wide_int whole, const char *kind)
{
	for (size_t i = 0; i < MIN(functions->count, MOST_FUNCTIONS); i++) {
		const struct profile_function *function = &functions->items[i];

		put_format(&builder->text, "%5.1f%%%s  ", 100 * (double)function->weight / (double)MAX(whole, 1), kind);
		if (function->frame)
			put_frame_name(&builder->text, function->frame, ESCAPE_BARE);
		else
			put(&builder->text, LABEL_NO_STACK);
		vec_push(&builder->result->arena, &row->details, take_text(builder));
	}
}

static void add_stacks(struct builder *builder, struct live_row *row, const struct cell *keys, size_t key_count)
{
	for (size_t i = 0; keys && i < key_count; i++) {
		for (size_t j = 0; keys[i].kind == CELL_STACK && j < keys[i].stack->count; j++) {
			put_frame_name(&builder->text, &keys[i].stack->frames[j], ESCAPE_BARE);
			vec_push(&builder->result->arena, &row->details, take_text(builder));
		}
		if (keys[i].kind == CELL_STACK && keys[i].stack->is_cut)
			vec_push(&builder->result->arena, &row->details, LABEL_CUT_STACK);
	}
}

static wide_int whole_of(const struct profile_weight *weight)
{
	return weight->amount + weight->off_cpu_ns;
}

static void build_profile(struct builder *builder, const struct profile *profile, const struct table *change)
{
	struct profile recent = *profile;
	struct profile_groups groups;

	recent.table = change;
	profile_group(&recent, &groups);
	vec_each(group, &groups.groups)
		note_rate(builder, name_row(builder, NULL, group->keys, groups.key_count),
			  (double)whole_of(&group->weight));
	profile_groups_free(&groups);
	profile_group(profile, &groups);
	name_keys(builder, "", &profile->table->shape, groups.key_count);
	vec_each(group, &groups.groups) {
		const struct profile_weight *weight = &group->weight;
		struct live_row *row = add_row(builder, name_row(builder, NULL, group->keys, groups.key_count));
		double share = 100 * (double)whole_of(weight) / (double)MAX(whole_of(&groups.total), 1);

		put_format(&builder->text, "%.1f%%", share);
		end_column(builder, row, "share", share);
		add_rate(builder, row, profile->is_clock ? "threads" : "per s", profile->is_clock);
		add_amount(builder, row, profile->is_clock ? "CPU time" : "events", weight->amount,
			   profile->is_clock ? PROBEKIT_NANOSECONDS : PROBEKIT_DECIMAL);
		if (profile->has_off_cpu)
			add_amount(builder, row, "off-CPU", weight->off_cpu_ns, PROBEKIT_NANOSECONDS);
		add_functions(builder, row, &group->functions, weight->samples, profile->has_off_cpu ? " on CPU " : "");
		add_functions(builder, row, &group->waits, weight->off_cpu_ns, " off CPU");
		add_stacks(builder, row, group->keys, groups.key_count);
	}
	profile_groups_free(&groups);
}

static void build_totals(struct builder *builder, const struct table *totals, const struct table *change)
{
	const struct table_shape *shape = &totals->shape;

	vec_each(each, &change->rows)
		note_rate(builder, name_row(builder, (*each)->probe, (*each)->keys, shape->key_count),
			  (double)(*each)->count);
	name_keys(builder, "probe", shape, shape->key_count);
	vec_each(each, &totals->rows) {
		const struct row *total = *each;

		if (!total->keys && !total->is_other && shape->key_count)
			continue;
		struct live_row *row = add_row(builder, name_row(builder, total->probe, total->keys, shape->key_count));

		add_amount(builder, row, "count", total->count, PROBEKIT_DECIMAL);
		add_rate(builder, row, "per s", false);
		for (enum figure figure = FIGURE_SUM; figure < FIGURES; figure++) {
			const struct measure *measure = figure_measure(figure, shape);
			wide_int value;

			if (measure && figure_of_row(figure, shape, total, &value)) {
				add_amount(builder, row, figure_name(figure), value, measure->style);
			} else if (measure) {
				put_char(&builder->text, '?');
				end_column(builder, row, figure_name(figure), -__builtin_inf());
			}
		}
		add_stacks(builder, row, total->keys, shape->key_count);
	}
}

void live_rows_build(const struct profile *profile, const struct table *change, uint64_t change_ns,
		     struct live_rows *result)
{
	struct builder builder = { result, .seconds = (double)MAX(change_ns, 1) / (double)NS_PER_SECOND };

	*result = (struct live_rows){ 0 };
	if (profile->event)
		build_profile(&builder, profile, change);
	else
		build_totals(&builder, profile->table, change);
	hashmap_free(&builder.rates);
	buffer_free(&builder.text);
}

static int compare_rows(const void *left_item, const void *right_item, void *column)
{
	const struct live_row *left = left_item, *right = right_item;

	return ORDER_OF(right->amounts[*(size_t *)column], left->amounts[*(size_t *)column])
		       ?: strcmp(left->name, right->name);
}

void live_rows_sort(struct live_rows *rows, size_t column)
{
	if (rows->rows.count)
		qsort_r(rows->rows.items, rows->rows.count, sizeof(*rows->rows.items), compare_rows, &column);
}

void live_rows_free(struct live_rows *rows)
{
	arena_free(&rows->arena);
	*rows = (struct live_rows){ 0 };
}
