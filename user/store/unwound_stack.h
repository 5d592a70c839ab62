/* Reads a stack that BPF has unwound by tables, which it stores in several parts if it is deep. */
#pragma once

#include "records.h"
#include "symbolize/symbolizer.h"

/* `stacks` is the map that `outermost` is from. NULL if that is only an inner part of other stacks. */
const struct stack *unwound_stack_name(struct symbolizer *symbolizer, int stacks,
				       const struct pk_walked_stack *outermost);
