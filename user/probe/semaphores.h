/* The semaphores that a marker needs raised, beyond what its own probe does. */
#pragma once

#include "probe/placement.h"

/* For a site in user space, which need not have a marker. Fails where the marker is known to harm the program. */
int raise_semaphores(struct placement *placement, uint32_t site);
