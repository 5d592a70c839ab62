/* SDT/USDT markers. */
#pragma once

#include "probe/kind.h"

extern const struct probe_kind usdt_kind;
