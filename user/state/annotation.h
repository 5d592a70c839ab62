/* The variables that a program itself declares to be its state, with <probekit/state.h>. */
#pragma once

#include "state/source.h"

/* Watches every annotation of the target. */
int plan_annotations(struct state_context *context);
