#include "store/recording/projection.h"

#include "base/error.h"
#include "base/text.h"

static void add_key(struct projection *projection, const struct recording_shape *recorded, uint32_t source)
{
	struct recording_shape *shape = &projection->shape;

	projection->sources[shape->key_count] = source;
	projection->needs_stacks |= recorded->is_stack[source];
	shape->keys[shape->key_count] = recorded->keys[source];
	shape->is_stack[shape->key_count++] = recorded->is_stack[source];
}

/* Gives a bit for each key that is named, and adds those that come before a profile's stack. */
static int add_named_keys(struct projection *projection, const struct recording_shape *recorded, uint32_t plain_count)
{
	struct table_shape keys = { recorded->key_count, .key_names = recorded->keys };
	int named = 0;

	vec_each(name, projection->by) {
		int source = key_position(&keys, *name);

		/* Rows are always by probe, so that alone asks for no key. */
		if (source < 0 && text_equals(*name, "probe"))
			continue;
		if (source < 0) {
			error_set(STATUS_BAD_INPUT, "--by %s: the recording has no such key", *name);
			return hint_at_keys(&keys, *name);
		}
		if (!(named >> source & 1) && (uint32_t)source < plain_count)
			add_key(projection, recorded, (uint32_t)source);
		named |= 1 << source;
	}
	return named;
}

int projection_prepare(struct projection *projection, const struct recording_shape *recorded)
{
	struct recording_shape *shape = &projection->shape;
	uint32_t plain_count = recorded->key_count - recorded->profile.has_stack;

	*shape = (struct recording_shape){ .sum = recorded->sum, .hist = recorded->hist, .profile = recorded->profile };
	projection->filter.shape = (struct table_shape){ recorded->key_count, .key_names = recorded->keys };
	int named = add_named_keys(projection, recorded, plain_count);

	if (named < 0 || key_filter_check(&projection->filter))
		return -1;
	for (uint32_t i = 0; i < plain_count && !projection->by->count; i++)
		add_key(projection, recorded, i);
	if (projection->by->count)
		shape->profile.is_by_stack = named >> plain_count;
	/* The formats that draw a profile hang its stacks from the first key. */
	if (shape->profile.event && !shape->key_count && plain_count &&
	    (projection->detail == STACKS_WHOLE || !shape->profile.is_by_stack))
		add_key(projection, recorded, 0);
	shape->profile.has_stack &= shape->profile.is_by_stack || projection->detail != STACKS_NONE;
	if (shape->profile.has_stack)
		add_key(projection, recorded, plain_count);
	for (uint32_t i = 0; i < recorded->key_count; i++)
		projection->needs_stacks |= recorded->is_stack[i] && (projection->filter.used_keys >> i & 1);
	return 0;
}

void projection_apply(struct projection *projection, struct row *row)
{
	const struct recording_shape *shape = &projection->shape;

	row->is_other &= shape->key_count > 0;
	if (!row->keys || !shape->key_count)
		return;
	for (uint32_t i = 0; i < shape->key_count; i++)
		projection->cells[i] = row->keys[projection->sources[i]];
	row->keys = projection->cells;
	struct cell *last = &projection->cells[shape->key_count - 1];

	if (shape->profile.has_stack && !shape->profile.is_by_stack && projection->detail == STACKS_TOP_FUNCTIONS &&
	    last->stack) {
		projection->stack = stack_of_telling_frames(last->stack, row_is_off_cpu(row), projection->frames);
		last->stack = &projection->stack;
	}
}
