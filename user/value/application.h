/* The values that --app defines, and its names for numbers. */
#pragma once

#include "lang/application.h"
#include "value/evaluation.h"

/* NULL if there is none of that name here. One definition sees no other, but for marks. */
const struct application_value *application_value_at(const struct evaluation *evaluation, const char *name);
int evaluate_application_value(struct evaluation *evaluation, const struct application_value *value,
			       struct access *access);
/* Gives an argument that is a number the names that the application has for it. */
void name_argument(const struct evaluation *evaluation, struct access *access);
