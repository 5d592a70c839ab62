/* Holds at the start of programs that a process in scope is likely to exec. */
#pragma once

struct planner;

/* Has the launched program, and each that has probes, wait for its libraries to be probed, if it may exec itself from a
 * second thread. */
void hold_restarting_programs(struct planner *planner);
