/* --check: what this kernel and this user can do, and what would enable the rest. */
#pragma once

#include "cli/invocation.h"

int check_machine(const struct invocation *invocation);
