#include "engine/drained_totals.h"

#include <string.h>
#include <sys/param.h>

#include "base/log.h"
#include "report/cells.h"
#include "report/totals.h"

/* The kernel's table is gone through each second, at one system call a stack. */
#define MOST_STACKS_IN_KERNEL 4096
/* A named stack takes a few kilobytes. A span holds its stack's number for as long as it is open. */
#define MOST_NAMED_STACKS 4096
#define MOST_NAMED_STACKS_WITH_SPANS 262144

void drained_totals_begin(struct drained_totals *totals, const struct plan *plan, struct map_reader *reader,
			  struct pk_control *control)
{
	const struct request *request = plan->request;

	*totals = (struct drained_totals){
		.plan = plan,
		.drain = { reader, control, MIN(plan->settings.max_rows / 4, MOST_STACKS_IN_KERNEL),
			   .most_named = request->spans ? MOST_NAMED_STACKS_WITH_SPANS : MOST_NAMED_STACKS },
		.all = totals_new_table(reader->schema),
		.interval = request->hist && request->interval_ns ? totals_new_table(reader->schema) : NULL,
	};
}

void drained_totals_free(struct drained_totals *totals)
{
	table_free(totals->all);
	table_free(totals->untaken);
	table_free(totals->interval);
}

static bool add_if_room(struct table *table, const struct row *row, size_t limit)
{
	return (table->rows.count < limit || table_find(table, row)) && table_add(table, row);
}

/* A full table is dealt with as in BPF: a profile's row first loses its stack, and then goes to the other row. */
static void add_to_all(struct drained_totals *totals, struct row row)
{
	const struct schema *schema = totals->drain.reader->schema;
	size_t limit = totals->plan->settings.max_rows, last = schema->key_count - 1;
	bool has_stack = schema->profile.has_stack && row.keys;
	struct cell keys[PROBEKIT_MAX_KEYS];
	struct frame frames[TELLING_FRAMES];
	struct stack stack;

	if (has_stack)
		row.keys = memcpy(keys, row.keys, schema->key_count * sizeof(*keys));
	if (has_stack && keys[last].stack && !schema->profile.is_by_stack &&
	    !totals->plan->request->wants_whole_stacks) {
		stack = stack_of_telling_frames(keys[last].stack, row_is_off_cpu(&row), frames);
		keys[last].stack = &stack;
	}
	if (add_if_room(totals->all, &row, row.keys ? limit : SIZE_MAX))
		return;
	totals->lacks_keys = true;
	if (has_stack)
		keys[last] = cell_from_stack(NULL);
	if (has_stack && add_if_room(totals->all, &row, limit + limit / 4))
		return;
	row.is_other = true;
	table_add(totals->all, &row);
}

static int collect(struct drained_totals *totals, struct table **unwound)
{
	struct table *fresh = *unwound;

	if (drain_totals(&totals->drain, fresh))
		return -1;
	*unwound = table_new(&fresh->shape);
	vec_each(row, &fresh->rows)
		add_to_all(totals, **row);
	if (totals->interval)
		table_merge(totals->interval, fresh);
	if (totals->untaken) {
		table_merge(totals->untaken, fresh);
		table_free(fresh);
	} else {
		totals->untaken = fresh;
	}
	return 0;
}

struct table *drained_totals_read(struct drained_totals *totals, struct table **unwound)
{
	if (collect(totals, unwound))
		return NULL;
	struct table *table = table_new(&totals->all->shape);

	table_merge(table, totals->all);
	vec_each(probe, &totals->drain.reader->schema->probes)
		if (!probe->is_skipped)
			table_expect_probe(table, probe->name)->partial = probe->partial;
	if (totals->lacks_keys)
		log_warning("the trace has more rows than --max-keys, so some hits lack their stack or their keys in "
			    "this report; tracereport shows them from the recording");
	return table;
}

struct table *drained_totals_take_change(struct drained_totals *totals, struct table **unwound)
{
	if (collect(totals, unwound))
		return NULL;
	struct table *change = totals->untaken;

	totals->untaken = NULL;
	return change;
}

void drained_totals_give_extremes(struct drained_totals *totals, struct table *change)
{
	if (!totals->interval)
		return;
	vec_each(each, &change->rows) {
		struct histogram *hist = &(*each)->hist;
		const struct row *exact = table_find(totals->interval, *each);

		if (!exact || exact->count != (*each)->count)
			continue;
		hist->has_min = exact->hist.has_min;
		hist->has_max = exact->hist.has_max;
		hist->min = exact->hist.min;
		hist->max = exact->hist.max;
	}
	table_free(totals->interval);
	totals->interval = table_new(&change->shape);
}
