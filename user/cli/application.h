/* --app: finds the program, reads what the application file says of it, and adds that to the request. */
#pragma once

#include "cli/invocation.h"

/* Call it once the scope is settled. Without --app, stateprof only suggests one that knows the program. */
int application_settle(struct invocation *invocation);
