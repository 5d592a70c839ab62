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

int plan_mark(struct state_context *context, const struct state_source *source)
{
	struct arena *arena = context->finder->arena;

	if (context->text.mark_count == PK_MAX_MARKS)
		return fail_input_hint("a glob lets several probes set one mark", "at most %d marks can be in use",
				       PK_MAX_MARKS);
	struct pk_part *part = add_part(&context->text, PK_PART_MARK, '/');
	struct mark mark = { context, &source->mark.value, .label_set = part->label_set };

	part->mark = (uint8_t)context->text.mark_count++;
	part->is_hex = source->mark.value.cast.is_hex;
	use_list_add(arena, context->uses,
		     (struct use){ USE_MARK, source->mark.probe, apply, arena_copy(arena, &mark, sizeof(mark)),
				   .number = part->mark });
	return 0;
}
