/* The end of a session under --detach. */
#pragma once

#include "cli/target_end.h"
#include "engine/engine.h"

/* Serves a command that has just been released until its semaphores are up, and then detaches. */
int detach_once_prepared(struct engine *engine, struct target_end *end);
