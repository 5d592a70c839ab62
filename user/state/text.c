#include "state/text.h"

#include <string.h>

#include "base/error.h"

/* The longest number or label, a joiner, and the mark of a cut. */
#define PART_TEXT_SIZE (PK_LABEL_SIZE + 4)

struct pk_part *add_part(struct state_text *text, enum pk_part_kind kind, char joiner)
{
	struct plan *plan = text->plan;
	struct pk_part part = { .kind = (uint8_t)kind, .label_set = text->label_set_count++ };

	if (plan->parts.count)
		part.joiner = joiner;
	text->size += PART_TEXT_SIZE;
	return vec_push(text->arena, &plan->parts, part);
}

static int add_label_list(struct state_text *text, uint32_t set, const label_list *labels)
{
	vec_each(label, labels) {
		struct plan_label added = { { set, label->value }, label->name };

		if (strlen(label->name) >= PK_LABEL_SIZE)
			return fail_input_hint("give it a shorter one with --labels",
					       "the name %.40s... is longer than %d bytes", label->name,
					       PK_LABEL_SIZE - 1);
		if (set_add(&text->labelled, &added.key, sizeof(added.key)))
			vec_push(text->arena, &text->plan->labels, added);
	}
	return 0;
}

/* Without debug information a variable is read as unsigned, so a label for -1 must also name 255 or 4294967295. */
static label_list unsigned_twins(struct state_text *text, const struct pk_fetch *fetch)
{
	label_list twins = { 0 };

	if ((fetch->flags & (PK_FETCH_SIGNED | PK_FETCH_TEXT)) || !fetch->bits || fetch->bits >= 64)
		return twins;
	uint64_t range = 1ULL << fetch->bits;

	vec_each(label, &text->file_labels)
		if (label->value >= 0 - range / 2)
			vec_push(text->arena, &twins, (struct label){ label->value + range, label->name });
	return twins;
}

int add_labels(struct state_text *text, uint32_t set, const label_list *labels, const struct pk_fetch *fetch)
{
	/* With several sources, --labels applies only to those that have no names of their own. */
	bool takes_file = !labels->count || text->plan->request->state_sources.count <= 1;
	label_list twins = unsigned_twins(text, fetch);

	if (takes_file && (add_label_list(text, set, &text->file_labels) || add_label_list(text, set, &twins)))
		return -1;
	return add_label_list(text, set, labels);
}
