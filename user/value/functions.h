/* What the functions of lang/functions.c do. */
#pragma once

#include "value/evaluation.h"

/* `result` starts as the first operand. A function that gives text ends its fetch, which then has PK_FETCH_TEXT. */
int apply_function(struct evaluation *evaluation, const struct call *call, struct access *result);
/* The enum pk_converter that BPF needs for it whatever the types, or 0. */
unsigned converter_of_call(const struct value_spec *call);
