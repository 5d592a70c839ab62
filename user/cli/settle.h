/* What options imply, and which of them cannot go together. */
#pragma once

#include "cli/invocation.h"

/* Adds what the options imply, and refuses those that contradict each other. */
int invocation_settle(struct invocation *invocation);
