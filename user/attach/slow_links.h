/* Links that the kernel removes one at a time: how many uprobes of that kind are allowed, and the wait at the end. */
#pragma once

#include "attach/link_reaper.h"
#include "plan/plan.h"

/* Fails if that many uprobes, each with a link of its own, are more than the user allows. */
int slow_links_check(const struct request *request, size_t uprobes);
/* The same for all that the plan starts with on this kernel. */
int slow_links_check_plan(const struct plan *plan, size_t running);
/* Waits for the link reaper, and says how far it has come if that takes long. */
void slow_links_await(struct link_reaper *reaper);
