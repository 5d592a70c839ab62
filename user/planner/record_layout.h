/* The part of the schema that says how to decode the records that BPF sends. */
#pragma once

#include "plan/plan.h"

struct record_layout record_layout_of(const struct pk_settings *settings);
