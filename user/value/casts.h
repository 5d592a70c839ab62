/* Casts, and the types that they name. */
#pragma once

#include "value/evaluation.h"

int apply_cast(struct evaluation *evaluation, const struct type_spec *spec, struct access *access);
bool names_a_type(struct evaluation *evaluation, const char *name);
/* Gives a struct that was only declared its definition from --types, if that has one. */
void complete_type(struct evaluation *evaluation, struct access *access);
