/* The end of -d, which comes on time whatever the tracer is then blocked in. */
#pragma once

#include "engine/engine.h"

/* Stops the engine's counting after that long. A delay of 0 calls it off. */
void stop_counting_after(struct engine *engine, uint64_t delay_ns);
