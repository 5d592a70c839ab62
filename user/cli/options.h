/* The options of the three tracing commands. */
#pragma once

#include "cli/invocation.h"

/* Fills an invocation whose `command` is set. Nothing is looked up. */
int options_parse(struct invocation *invocation, int argc, char **argv);
