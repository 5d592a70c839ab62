/* Phases: a thread's state is the innermost pair of probes that it is between. */
#pragma once

#include "state/source.h"

/* Every --phase and --phases together are one source. */
plan_source plan_phases;
