/* What sdttrace, functrace and stateprof share, which is nearly everything. */
#pragma once

#include "cli/invocation.h"

/* Gives the exit status. */
int command_main(const struct command *command, int argc, char **argv);
