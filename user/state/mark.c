#include "state/mark.h"

#include <sys/param.h>

#include "base/error.h"

struct mark {
	struct state_context *context;
	const struct value_spec *value;
	uint32_t label_set;
	bool has_labels;
};

static int set_mark_at(struct mark *mark, uint32_t number, struct point *point)
{
	struct state_context *context = mark->context;
	struct column column;

	/* `retval@uprobe:f` can only mean the return. */
	point->is_return |= value_uses(mark->value, VALUE_RETVAL) && point->kind->is_function;
	if (check_point(point) || (point->is_return && check_return_of(context->placement, point, true)))
		return -1;
	uint32_t site = site_for(context->sites, point, PK_ROLE_MARK, PK_ROLE_MARK);
	int64_t index = add_lone_fetch(context->values, site, point, mark->value, &column);

	if (index < 0)
		return -1;
	const struct pk_fetch *fetch = &context->text.plan->fetches.items[index];

	site_numbered(context->sites, site)->mark = (uint8_t)number;
	site_numbered(context->sites, site)->mark_value = (uint32_t)index;
	context->text.mark_lengths[number] = MAX(context->text.mark_lengths[number], fetch->max_length);
	if (mark->has_labels)
		return 0;
	mark->has_labels = true;
	return add_labels(&context->text, mark->label_set, &column.labels, fetch);
}

static int apply(struct use *use, point_list *points)
{
	vec_each(point, points)
		if (set_mark_at(use->owner, use->number, point))
			return -1;
	return 0;
}

static int next_mark(struct state_context *context)
{
	if (context->text.mark_count == PK_MAX_MARKS)
		return fail_input_hint("a glob lets several probes set one mark", "at most %d marks can be in use",
				       PK_MAX_MARKS);
	return (int)context->text.mark_count++;
}

static void add_use(struct mark mark, const struct probe_spec *probe, int number)
{
	struct arena *arena = mark.context->finder->arena;

	use_list_add(arena, mark.context->uses,
		     (struct use){ USE_MARK, *probe, apply, arena_copy(arena, &mark, sizeof(mark)),
				   .number = (uint32_t)number });
}

int plan_mark(struct state_context *context, const struct state_source *source)
{
	int number = next_mark(context);

	if (number < 0)
		return -1;
	struct pk_part *part = add_part(&context->text, PK_PART_MARK, '/');

	part->mark = (uint8_t)number;
	part->is_hex = source->mark.value.cast.is_hex;
	add_use((struct mark){ context, &source->mark.value, .label_set = part->label_set }, &source->mark.probe,
		number);
	return 0;
}

int plan_value_mark(struct state_context *context, const struct mark_spec *marks, size_t count)
{
	int number = next_mark(context);

	for (size_t i = 0; number >= 0 && i < count; i++)
		add_use((struct mark){ context, &marks[i].value, .has_labels = true }, &marks[i].probe, number);
	return number;
}
