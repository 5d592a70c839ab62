/* The probes that keep an application's marks. Only those that the trace's values use are attached. */
#pragma once

#include "state/source.h"

int plan_application_marks(struct state_context *context);
