/* BPF keeps a bit for each process that descends from the target, even after its parent has gone and /proc forgets. */
#pragma once

#include "engine/engine.h"

/* For a command that only times a trace of the whole machine or a cgroup: its descendants get the bit too. */
void scope_mark_process(struct engine *engine, pid_t pid);
/* A bit outlasts its process, until a fork reuses the pid. It needs no lock. */
bool scope_is_marked(const struct engine *engine, pid_t pid);
