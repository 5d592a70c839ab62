/* The error for an option that getopt_long() refused. Its letters must start with ":" or "-:". */
#pragma once

#include <getopt.h>

int fail_bad_option(int code, char *const *argv, const struct option *options);
