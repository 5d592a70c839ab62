/* Takes a pinned trace away. What else is in its folder stays, and the folder with it. */
#pragma once

#include "store/pin/folder.h"

/* Returns once the kernel has taken the probes out, and so lowered their semaphores. */
int pin_remove(const char *path);
/* For the tracer that has claimed the folder, and still holds all that is pinned there. */
void pin_undo(const struct pin_folder *folder);
