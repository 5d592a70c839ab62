#include "output/paths.h"

#include "base/log.h"
#include "base/text.h"

/* Ends a step, whose name is all the text that was added since the previous one ended. */
static struct step *end_step(struct path_walk *walk, enum step_kind kind, const char *key_name)
{
	struct path *path = &walk->path;
	const struct step *last = path->steps.count ? &path->steps.items[path->steps.count - 1] : NULL;
	size_t start = last ? last->start + last->length : 0;

	if (path->names.used == start)
		put(&path->names, "\"\"");
	return vec_push(&walk->arena, &path->steps,
			(struct step){ kind, key_name, NULL, start, path->names.used - start });
}

static void add_note(struct path_walk *walk, const char *note)
{
	put(&walk->path.names, note);
	end_step(walk, STEP_NOTE, NULL);
}

static void add_stack(struct path_walk *walk, const struct cell *cell)
{
	if (!cell || cell->kind != CELL_STACK) {
		add_note(walk, cell ? LABEL_UNREADABLE : LABEL_OTHER);
		return;
	}
	const struct stack *stack = cell->stack;

	if (stack->is_cut || !stack->count)
		add_note(walk, stack->is_cut ? LABEL_CUT_STACK : LABEL_NO_STACK);
	for (size_t i = stack->count; i-- > 0;) {
		put_frame_name(&walk->path.names, &stack->frames[i], walk->dialect);
		end_step(walk, stack->frames[i].is_kernel ? STEP_KERNEL : STEP_USER, NULL)->frame = &stack->frames[i];
	}
}

static bool is_stack(const struct table_shape *shape, const struct row *row, size_t index)
{
	return text_equals(shape->key_names[index], "stack") || (row->keys && row->keys[index].kind == CELL_STACK);
}

static void add_row(struct path_walk *walk, const struct row *row)
{
	const struct table_shape *shape = &walk->table->shape;
	struct path *path = &walk->path;

	path->count = row->count;
	path->sum = row->sum;
	path->is_off_cpu = walk->profile && row_is_off_cpu(row);
	if (walk->names_probes || !shape->key_count) {
		put_name(&path->names, row->probe, walk->dialect);
		end_step(walk, STEP_KEY, "probe");
	}
	for (size_t i = 0; i < shape->key_count; i++) {
		if (!is_stack(shape, row, i)) {
			put_label(&path->names, row->keys ? &row->keys[i] : NULL, walk->dialect);
			end_step(walk, STEP_KEY, shape->key_names[i]);
		}
	}
	for (size_t i = 0; i < shape->key_count; i++)
		if (is_stack(shape, row, i))
			add_stack(walk, row->keys ? &row->keys[i] : NULL);
	if (row->sum_unreadable)
		log_warning(
			"some values of %s were unreadable, and add nothing to the graph; --format json counts them",
			shape->sum.name);
}

static bool has_several_probes(const struct table *table)
{
	vec_each(row, &table->rows)
		if (!text_equals((*row)->probe, table->rows.items[0]->probe))
			return true;
	return false;
}

const struct path *path_next(struct path_walk *walk)
{
	const struct table *table = walk->table;
	struct path *path = &walk->path;

	if (walk->next_row == 0)
		walk->names_probes = !walk->profile && has_several_probes(table);
	path->steps.count = path->names.used = 0;
	while (walk->next_row < table->rows.count) {
		const struct row *row = table->rows.items[walk->next_row++];

		if (row->count || row->sum) {
			add_row(walk, row);
			return path;
		}
	}
	if (walk->next_row++ == table->rows.count && table->omitted.count) {
		path->count = table->omitted.count;
		path->sum = table->omitted.sum;
		path->is_off_cpu = false;
		add_note(walk, "[omitted]");
		return path;
	}
	buffer_free(&path->names);
	arena_free(&walk->arena);
	return NULL;
}

bool weight_is_drawable(wide_int weight)
{
	if (weight < 0)
		log_warning("stacks whose sum is below zero cannot be drawn, and are left out; --format json has them");
	return weight > 0;
}
