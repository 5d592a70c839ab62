/* Semaphores that a marker's own probe cannot raise. */
#pragma once

#include "probe/sites.h"

int add_semaphore_uprobe(struct sites *sites, uint32_t site, const struct marker_site *marker);
