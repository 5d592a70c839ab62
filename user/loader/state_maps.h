/* The maps that only classifiers and tags use. */
#pragma once

#include "tables.h"

struct probekit_bpf;

/* Call it once the scratches have been sized. */
void state_maps_size(struct probekit_bpf *object, const struct pk_settings *settings);
