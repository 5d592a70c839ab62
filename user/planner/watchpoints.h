/* Turns the variable of each watchpoint into cells: the words of the target that take a debug register. */
#pragma once

#include "probe/sites.h"
#include "probe/use.h"

/* Call it before the uses are sought. It also adds the holds at which a thread gets its debug registers. */
int plan_watchpoints(struct finder *finder, struct sites *sites, const use_list *uses);
