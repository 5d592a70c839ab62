/* What sdttrace, functrace and stateprof share, which is nearly everything. */
#pragma once

#include "lang/probe.h"

struct command {
	const char *name;
	const char *help;	  /* the examples and the command's own options */
	enum bare_word bare_word; /* what a probe without a prefix is */
	bool samples;
};

/* Gives the exit status. */
int command_main(const struct command *command, int argc, char **argv);
