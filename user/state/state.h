/* Plans the value `state` from its sources. */
#pragma once

#include "state/source.h"

int state_plan(struct state_context *context, bool is_used);
void state_free(struct state_context *context);
