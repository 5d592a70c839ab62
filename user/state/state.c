#include "state/state.h"

#include "base/error.h"
#include "base/log.h"
#include "lang/labels.h"
#include "state/annotation.h"
#include "state/classifier.h"
#include "state/mark.h"
#include "state/phase.h"
#include "state/tag.h"
#include "state/watch.h"

#define MAX_STATE_PARTS 80

static plan_source *const planners[] = {
	[STATE_WATCH] = plan_watch,	      [STATE_MARK] = plan_mark, [STATE_PHASES] = plan_phases,
	[STATE_CLASSIFIER] = plan_classifier, [STATE_TAG] = plan_tag,
};

static int plan_without_sources(struct state_context *context)
{
	static const char hint[] = "name one with --watch, --mark, --phase, --phases, --tag or --classifier";

	if (plan_annotations(context))
		return -1;
	if (context->text.plan->parts.count)
		return 0;
	if (!context->finder->request->sampled)
		return fail_input_hint(hint, "`state` has no source, and the target declares none");
	log_warning("there is no source of state, so every sample is `none`: %s", hint);
	add_part(&context->text, PK_PART_PHASE, '/');
	return 0;
}

int state_plan(struct state_context *context, bool is_used)
{
	const struct request *request = context->finder->request;

	if (request->labels_path &&
	    labels_load(request->labels_path, context->finder->arena, &context->text.file_labels))
		return -1;
	if (!is_used) {
		if (request->state_sources.count)
			log_warning("the state is not used: add `state` to --by, --print or -f");
		return 0;
	}
	if (!request->state_sources.count && plan_without_sources(context))
		return -1;
	vec_each(source, &request->state_sources)
		if (planners[source->kind](context, source))
			return -1;
	if (context->text.plan->parts.count > MAX_STATE_PARTS)
		return fail_input_hint("watch single fields", "the state has more than %d parts", MAX_STATE_PARTS);
	return 0;
}

void state_free(struct state_context *context)
{
	set_free(&context->text.labelled);
}
