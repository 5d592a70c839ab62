/* Holds at the start of programs that a process in scope is likely to exec. */
#pragma once

#include "probe/sites.h"

/* Appends the programs that a launched command's words name, other than itself. */
void find_likely_programs(struct targets *targets, file_list *programs);
/* Has them wait at their start until their libraries are probed. */
void hold_likely_programs(struct sites *sites, struct targets *targets, const file_list *programs);
/* The same for the launched program, and for each that has probes, if it may exec itself from a second thread. */
void hold_restarting_programs(struct sites *sites, struct targets *targets);
