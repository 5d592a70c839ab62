/* What the functions of lang/functions.c do. */
#pragma once

#include "value/evaluate.h"

/* A function that gives text ends the object's fetch, which then has PK_FETCH_TEXT. */
int evaluate_call(struct evaluation *evaluation, const struct value_spec *call, struct access *result);
/* The enum pk_converter that BPF needs for it whatever the types, or 0. */
unsigned converter_of_call(const struct value_spec *call);
