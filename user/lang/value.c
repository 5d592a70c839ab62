/* Questions about a value's tree. value_parser.c builds it. */
#include "lang/value.h"

#include "base/error.h"
#include "base/text.h"
#include "lang/caret.h"

bool value_uses(const struct value_spec *value, enum value_source source)
{
	return value && (value->source == source || value_uses(value->operands[0], source) ||
			 value_uses(value->operands[1], source));
}

bool value_is_after(const struct value_spec *value)
{
	return value->source == VALUE_CALL && text_equals(value->name, "after");
}

bool value_is_text(const struct value_spec *value)
{
	return value->is_string || value->source == VALUE_COMM || value->source == VALUE_STATE;
}

bool value_may_be_text(const struct value_spec *value)
{
	return value_is_text(value) || value->source == VALUE_NAMED || (value->operands[0] && !value->cast.size);
}

const char *value_column_name(const struct value_spec *value)
{
	return value->column_name ?: value->text;
}

int value_blame(const struct value_spec *value)
{
	struct arena arena = { 0 };

	if (!value->whole)
		return -1;
	const char *error = arena_strdup(&arena, error_text());
	int length = first_line_length(error);

	filter_fail_at(value->whole, value->caret, "%.*s", length, error);
	error_restore(STATUS_BAD_INPUT, arena_printf(&arena, "%s%s", error_text(), error + length));
	arena_free(&arena);
	return -1;
}
