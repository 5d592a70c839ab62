/* Marks: a thread's state is a value that a probe last saw. */
#pragma once

#include "state/source.h"

plan_source plan_mark;
/* A mark that is no part of the state, and that each of these sets. Gives its number, or -1. */
int plan_value_mark(struct state_context *context, const struct mark_spec *marks, size_t count);
