/* Decides whether a trace takes Python frames, and lists the interpreters that it can know of beforehand. */
#pragma once

#include "plan/plan.h"
#include "target/targets.h"

/* Sets settings.has_python, and fills plan->interpreters. Call it once settings.stacks is chosen. */
void plan_python(struct plan *plan, struct targets *targets);
