/* Works a request out into a plan, with no bpf() call. It owns the plan's memory, and the files that it has opened. */
#pragma once

#include "plan/plan.h"

struct planner;

/* NULL, with an error. Nothing has then been attached or launched. */
struct planner *planner_new(const struct request *request);
/* Takes NULL too. */
void planner_free(struct planner *planner);

const struct plan *planner_plan(const struct planner *planner);
/* The processes in scope as the trace began, and every file that has been opened. */
struct targets *planner_targets(struct planner *planner);

/* While it watches for files: plans what is new in a process. Sites, fetches, probes and files are only ever added. */
int planner_look_at_process(struct planner *planner, pid_t pid);
/* Fails if a marker that was waited for has never turned up. */
int planner_check_all_found(const struct planner *planner);
/* `unmatched` has a bit for each row of the filter that compared the state, and never matched. */
void planner_warn_of_unseen_states(const struct planner *planner, uint64_t unmatched);
