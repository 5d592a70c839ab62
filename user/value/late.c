#include "value/late.h"

#include <sys/param.h>

#include "base/error.h"
#include "value/functions.h"

static void reserve_for(const struct value_spec *value, const struct request *request, struct pk_settings *settings)
{
	if (!value)
		return;
	unsigned converter = value->source == VALUE_CALL ? converter_of_call(value) : 0;
	uint32_t length = MAX(value->length, (uint32_t)request->string_length);

	settings->converters |= converter;
	settings->max_text =
		MAX(settings->max_text, MIN(converter == PK_CONVERTS_HEX ? 2 * length : length, MAX_STRING_LENGTH));
	if (converter == PK_CONVERTS_ADDRESS)
		settings->max_text = MAX(settings->max_text, PK_MAX_ADDRESS_LENGTH);
	/* A marker's arguments are numbers and strings, but a cast can make anything of them. */
	if (value->source == VALUE_CAST)
		settings->converters |= PK_CONVERTS_WIDE | PK_CONVERTS_FIELDS;
	for (size_t i = 0; i < MAX_OPERANDS; i++)
		reserve_for(value->operands[i], request, settings);
}

void late_values_reserve(const struct slots *slots, struct pk_settings *settings)
{
	const struct request *request = slots->plan->request;

	settings->max_text = MAX(settings->max_text, (uint32_t)request->string_length);
	vec_each(slot, &slots->list)
		reserve_for(slot->value, request, settings);
	vec_each(key, &request->match)
		reserve_for(key, request, settings);
	vec_each(source, &request->state_sources)
		reserve_for(&source->mark.value, request, settings);
	if (settings->converters & PK_CONVERTS_FIELDS)
		settings->max_fetches += PK_MAX_FIELDS;
}

int late_values_check(const struct plan *plan, const struct reading *reading, const char *text)
{
	unsigned converters = pk_converter_of(reading->fetch.form);

	if (!plan->is_complete || reading->unreadable)
		return 0;
	vec_each(field, &reading->fields)
		converters |= PK_CONVERTS_FIELDS | pk_converter_of(field->fetch.form);
	if (!(converters & ~plan->settings.converters) && reading->fetch.max_length <= plan->settings.max_text)
		return 0;
	return fail_input_hint("name the library with -x", "it was loaded too late for %s", text);
}
