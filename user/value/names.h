/* What the names in a value stand for: built-in values, arguments, local variables and globals. */
#pragma once

#include "value/evaluation.h"

/* For a leaf of the tree that is not a number. */
int evaluate_name(struct evaluation *evaluation, const struct value_spec *value, struct access *access);
bool names_a_value(struct evaluation *evaluation, const char *name);
/* Begins at an argument of the scope's point. */
int access_argument(struct evaluation *evaluation, const struct argument *argument, const char *text,
		    struct access *access);

/* The size of a pointer at the scope's point, or in the target if the point is in no program. */
unsigned scope_pointer_size(const struct value_scope *scope);
/* An object with no value, for access_constant() to stand beside. */
struct access scope_blank(const struct evaluation *evaluation);
