/* The tracer's side of --pin. */
#pragma once

#include "attach/attacher.h"
#include "store/pin/meta.h"

struct pin;

/* What only the tracer knows. */
struct pin_progress {
	uint64_t kernel_missed, unheld;
	uint64_t time_ns; /* up to which the trace has counted */
};

/* Claims the folder, before anything is loaded. It then listens to the schema. NULL, with an error. */
struct pin *pin_claim(const struct plan *plan, struct live_schema *schema);
/* Makes the result maps with their BTF and pins them, for an object that has been opened but not loaded. */
int pin_make_maps(struct pin *pin, const struct loader *loader, struct targets *targets);
/* Tells readers that the trace has begun. `scope` says in words what it covers. */
int pin_publish(struct pin *pin, const struct loader *loader, const char *scope);
const pin_file_list *pin_files(const struct pin *pin);

/* Whether it is time for pin_note_progress(). */
bool pin_is_stale(const struct pin *pin);
void pin_note_progress(struct pin *pin, struct pin_progress progress);
void pin_note_stop(struct pin *pin, struct pin_progress progress);
/* Pins the attacher's links, and what readers need, so that the trace goes on without a tracer. */
int pin_detach(struct pin *pin, const struct attacher *attacher);

void pin_keep(struct pin *pin);
/* Takes the pins away again, unless pin_keep() was called. Takes NULL too. */
void pin_close(struct pin *pin);
