/* The sources of `state`, as the parts that BPF joins into its text, and the names for their numbers. */
#include <string.h>

#include "base/error.h"
#include "base/log.h"
#include "lang/labels.h"
#include "planner/planner.h"

#define MAX_STATE_PARTS 80
/* The longest number or label, a joiner, and the mark of a cut. */
#define PART_TEXT_SIZE (PK_LABEL_SIZE + 4)

struct pk_part *add_part(struct planner *planner, enum pk_part_kind kind, char joiner)
{
	struct plan *plan = planner->plan;
	struct pk_part part = { .kind = (uint8_t)kind, .label_set = planner->label_set_count++ };

	if (plan->parts.count)
		part.joiner = joiner;
	planner->state_size += PART_TEXT_SIZE;
	return vec_push(planner->arena, &plan->parts, part);
}

static int add_label_list(struct planner *planner, uint32_t set, const label_list *labels)
{
	vec_each(label, labels) {
		struct plan_label added = { { set, label->value }, label->name };
		void **is_named = hashmap_slot(&planner->labelled_values, &added.key, sizeof(added.key));

		if (strlen(label->name) >= PK_LABEL_SIZE)
			return fail_input_hint("give it a shorter one with --labels",
					       "the name %.40s... is longer than %d bytes", label->name,
					       PK_LABEL_SIZE - 1);
		if (!*is_named)
			vec_push(planner->arena, &planner->plan->labels, added);
		*is_named = planner;
	}
	return 0;
}

/* Without debug information a variable is read as unsigned, and the file's -1 then means its bits. */
static label_list unsigned_twins(struct planner *planner, const struct pk_fetch *fetch)
{
	label_list twins = { 0 };

	if ((fetch->flags & (PK_FETCH_SIGNED | PK_FETCH_TEXT)) || !fetch->bits || fetch->bits >= 64)
		return twins;
	uint64_t range = 1ULL << fetch->bits;

	vec_each(label, &planner->file_labels)
		if (label->value >= 0 - range / 2)
			vec_push(planner->arena, &twins, (struct label){ label->value + range, label->name });
	return twins;
}

int add_labels(struct planner *planner, uint32_t set, const label_list *labels, const struct pk_fetch *fetch)
{
	/* With several sources, the file is for those that have no names of their own. */
	bool takes_file = !labels->count || planner->request->state_sources.count <= 1;
	label_list twins = unsigned_twins(planner, fetch);

	if (takes_file && (add_label_list(planner, set, &planner->file_labels) || add_label_list(planner, set, &twins)))
		return -1;
	return add_label_list(planner, set, labels);
}

uint32_t phase_named(struct planner *planner, const char *name)
{
	void **number = hashmap_slot(&planner->phases_by_name, name, strlen(name));

	if (!*number) {
		uint32_t next = (uint32_t)planner->phases_by_name.count;

		*number = arena_copy(planner->arena, &next, sizeof(next));
		vec_push(planner->arena, &planner->plan->labels,
			 (struct plan_label){ { planner->phase_label_set, next },
					      arena_strndup(planner->arena, name, PK_LABEL_SIZE - 1) });
	}
	return *(uint32_t *)*number;
}

static int add_source(struct planner *planner, const struct state_source *source, uint8_t *marks)
{
	if (source->kind == STATE_WATCH)
		return watch_variable(planner, &source->variable);
	if (source->kind == STATE_PHASES) {
		planner->phase_label_set = add_part(planner, PK_PART_PHASE, '/')->label_set;
		return 0;
	}
	if (*marks == PK_MAX_MARKS)
		return fail_input_hint("a glob lets several probes set one mark", "at most %d marks can be in use",
				       PK_MAX_MARKS);
	struct pk_part *part = add_part(planner, PK_PART_MARK, '/');

	part->mark = (*marks)++;
	part->is_hex = source->mark.value.cast.is_hex;
	planner->mark_label_sets[part->mark] = part->label_set;
	return 0;
}

static int plan_without_sources(struct planner *planner)
{
	static const char hint[] = "name one with --watch, --mark, --phase or --phases";

	if (watch_annotations(planner))
		return -1;
	if (planner->plan->parts.count)
		return 0;
	if (!planner->request->sampled)
		return fail_input_hint(hint, "`state` has no source, and the target declares none");
	log_warning("there is no source of state, so every sample is `none`: %s", hint);
	add_part(planner, PK_PART_PHASE, '/');
	return 0;
}

int state_plan(struct planner *planner)
{
	const struct request *request = planner->request;
	uint8_t marks = 0;

	if (request->labels_path && labels_load(request->labels_path, planner->arena, &planner->file_labels))
		return -1;
	if (slot_of_source(planner, VALUE_STATE) < 0) {
		if (request->state_sources.count)
			log_warning("the state is not used: add `state` to --by, --print or -f");
		return 0;
	}
	if (!request->state_sources.count && plan_without_sources(planner))
		return -1;
	vec_each(source, &request->state_sources)
		if (add_source(planner, source, &marks))
			return -1;
	if (planner->plan->parts.count > MAX_STATE_PARTS)
		return fail_input_hint("watch single fields", "the state has more than %d parts", MAX_STATE_PARTS);
	return 0;
}
