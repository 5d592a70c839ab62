/* One trace, from its plan to its report. */
#pragma once

#include "cli/invocation.h"

/* Gives the exit status, having printed any error. */
int session_run(struct invocation *invocation);
