/* Works out a value's tree at one place: gives each part a type, and the fetch and steps that BPF will run for it. */
#pragma once

#include "value/evaluation.h"

struct evaluation evaluation_begin(const struct value_scope *scope);
/* For a whole value. An error has a caret. */
int evaluate_whole(struct evaluation *evaluation, const struct value_spec *value, struct access *access);
/* For a part of one. */
int evaluate(struct evaluation *evaluation, const struct value_spec *value, struct access *access);
