/* What the functions of lang/functions.c do. */
#pragma once

#include "value/evaluate.h"

/* A function that gives text ends the object's fetch, which then has PK_FETCH_TEXT. */
int evaluate_call(struct evaluation *evaluation, const struct value_spec *call, struct access *result);
/* Ends the fetch of a pointer or an array as text. `call` has the length, if there is one, and may be NULL. */
int read_as_text(struct evaluation *evaluation, const struct value_spec *call, struct access *access);
