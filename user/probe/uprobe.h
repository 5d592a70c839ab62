/* User functions: their entries, their returns, and instructions within them. */
#pragma once

#include "probe/kind.h"

extern const struct probe_kind uprobe_kind;
