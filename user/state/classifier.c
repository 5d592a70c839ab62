#include "state/classifier.h"

#include "base/error.h"
#include "binary/bpf/classifier_file.h"
#include "state/address.h"
#include "value/access.h"
#include "value/variable.h"

static int find_variables(struct state_context *context, const struct classifier_file *classifier)
{
	struct pk_state_settings *settings = &context->text.plan->settings.state;

	for (uint32_t i = 0; i < PROBEKIT_MAX_VARIABLES; i++) {
		struct target_file *file;
		struct argument variable;

		settings->variables[i] = PK_NO_FETCH;
		if (!classifier->variables[i])
			continue;
		if (variable_find(context->finder, classifier->variables[i], &file, &variable))
			return fail_hint("%s names it with PROBEKIT_VARIABLE()", classifier->path);
		variable.name = classifier->variables[i];
		int64_t fetch = add_address_fetch(context, file, &variable);

		if (fetch < 0)
			return -1;
		settings->variables[i] = (uint32_t)fetch;
		settings->variable_count = i + 1;
	}
	return 0;
}

static void name_stored_texts(struct state_text *text, const struct classifier_file *classifier)
{
	uint32_t set = text->label_set_count++;

	text->plan->settings.state.stored_text_set = set;
	for (size_t i = 0; i < classifier->texts.count; i++)
		vec_push(text->arena, &text->plan->labels,
			 (struct plan_label){ { set, i + 1 }, classifier->texts.items[i] });
}

int plan_classifier(struct state_context *context, const struct state_source *source)
{
	struct plan *plan = context->text.plan;
	struct pk_fetch number = fetch_constant(0, false);

	if (plan->classifier)
		return fail_input_hint("have one classifier do the work of both", "--classifier takes only one object");
	plan->classifier = classifier_file_read(source->name, context->finder->arena);
	if (!plan->classifier || find_variables(context, plan->classifier))
		return -1;
	plan->settings.state.has_classifier = true;
	plan->settings.state.classifier_asks_about_task = plan->classifier->asks_about_task;
	name_stored_texts(&context->text, plan->classifier);
	return add_labels(&context->text, add_part(&context->text, PK_PART_CLASSIFIER, '/')->label_set,
			  &(label_list){ 0 }, &number);
}
