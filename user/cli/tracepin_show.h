/* tracepin show and tracepin metrics. */
#pragma once

#include "cli/tracepin_options.h"

int tracepin_show(struct tracepin_options *options);
