/* Adds the plan's classifier to our programs, and has the verifier judge it before anything is attached. */
#pragma once

#include "loader/classifier_join.h"
#include "plan/plan.h"

/* `btf` is that of our object. It does nothing for a plan without a classifier. Close `maps` even after a failure. */
int classifier_load(const struct plan *plan, const struct btf *btf, struct programs *programs,
		    struct classifier_maps *maps);
