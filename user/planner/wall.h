/* The settings of a profile that come from --wall, and from the values that describe a thread. */
#pragma once

#include "value/slots.h"

int derive_wall(struct plan *plan, const struct slots *slots);
