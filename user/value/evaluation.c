#include "value/evaluation.h"

int evaluation_blame(struct evaluation *evaluation, const struct value_spec *value)
{
	if (!evaluation->has_caret)
		value_blame(value);
	evaluation->has_caret = true;
	return -1;
}
