/* Puts a classifier's code into one of our programs. */
#pragma once

#include "loader/classifier_relocation.h"
#include "loader/programs.h"

struct btf;

/* `btf` is that of our object. Gives where the classifier's code starts, or 0 if the program has no use for it. */
size_t classifier_join(struct program_template *template, const struct relocated_classifier *classifier,
		       const struct btf *btf, struct arena *arena);
