#include "lang/application.h"

#include "base/match.h"
#include "base/text.h"

bool application_knows_program(const struct application *application, const char *program)
{
	vec_each(pattern, &application->programs)
		if (glob_matches(*pattern, program))
			return true;
	return false;
}

const struct application_value *application_value(const struct application *application, const char *name)
{
	for (size_t i = 0; application && i < application->values.count; i++)
		if (text_equals(application->values.items[i].name, name))
			return &application->values.items[i];
	return NULL;
}

const label_list *application_labels(const struct application *application, const char *value, const char *probe)
{
	for (size_t i = 0; application && value && i < application->names.count; i++) {
		const struct application_names *names = &application->names.items[i];

		if (text_equals(names->value, value) &&
		    (names->probe && probe ? marker_name_matches(names->probe, probe) : names->probe == probe))
			return &names->labels;
	}
	return NULL;
}
