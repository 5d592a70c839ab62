/* The tracer's side of --pin. Without that option the engine's pin is NULL, and each of these does nothing. */
#pragma once

#include "engine/engine.h"

/* Claims the folder, before anything is loaded. */
int pin_claim(struct engine *engine);
/* Makes the result maps with their BTF and pins them, for the object that has been sized but not loaded. */
int pin_make_maps(struct engine *engine);
/* Writes the probes, keys and labels again, as the plan now has them. */
int pin_describe(struct engine *engine);
/* Brings up to date what only the tracer knows. It is cheap enough to call often. */
void pin_refresh(struct engine *engine);
void pin_note_stop(struct engine *engine);
/* Takes the pins away again, unless engine_keep_pins() was called. */
void pin_close(struct engine *engine);
