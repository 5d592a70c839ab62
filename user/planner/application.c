#include "planner/application.h"

#include "base/text.h"
#include "lang/application.h"
#include "state/mark.h"

/* `application` is NULL inside one of its definitions, which see only marks. */
static bool mentions(const struct application *application, const struct value_spec *value, const char *name)
{
	if (!value)
		return false;
	if (value->source != VALUE_NAMED)
		return mentions(application, value->operands[0], name) ||
		       mentions(application, value->operands[1], name);
	if (value->is_only_argument || value->is_only_variable)
		return false;
	const struct application_value *defined = application_value(application, value->name);

	return text_equals(value->name, name) ||
	       (defined && !defined->marks.count && mentions(NULL, &defined->value, name));
}

static bool is_used(const struct state_context *context, const char *name)
{
	const struct request *request = context->finder->request;

	vec_each(slot, &context->values->slots->list)
		if (mentions(request->application, slot->value, name))
			return true;
	vec_each(key, &request->match)
		if (mentions(request->application, key, name))
			return true;
	return false;
}

int plan_application_marks(struct state_context *context)
{
	const struct application *application = context->finder->request->application;

	if (!application)
		return 0;
	vec_each(value, &application->values) {
		if (!value->marks.count || !is_used(context, value->name))
			continue;
		int number = plan_value_mark(context, value->marks.items, value->marks.count);

		if (number < 0)
			return -1;
		context->finder->marked_values[number] = value;
	}
	return 0;
}
