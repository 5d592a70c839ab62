/* --tag: a label that the program already carries, in Go's pprof labels or in OpenTelemetry's thread context. */
#pragma once

#include "state/source.h"

plan_source plan_tag;
