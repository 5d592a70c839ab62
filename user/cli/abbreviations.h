/*
 * getopt_long() takes any unique prefix of an option's name, so a new option can break a script that used one: --ti
 * meant --tid until --time was added. An exact match wins over prefixes, so each such prefix is listed as a name.
 */
#pragma once

#include <getopt.h>

#include "base/memory.h"

/* Gives the options, and after them those prefixes. `released` has the first release's names, each between spaces. */
const struct option *with_released_abbreviations(const struct option *options, const char *released,
						 struct arena *arena);
