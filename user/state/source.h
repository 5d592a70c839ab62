/*
 * A source of state. Each is a file with one function, which state/state.c calls for each of its options. That adds the
 * source's parts to the text, and the probes that set them, if any, to the uses. bpf/stages/state.h writes each kind of
 * part.
 */
#pragma once

#include "probe/placement.h"
#include "probe/use.h"
#include "state/text.h"
#include "value/site_values.h"

/* What a source plans with. */
struct state_context {
	struct finder *finder;
	struct sites *sites;
	struct placement *placement;
	struct values *values;
	use_list *uses;
	struct state_text text;
};

typedef int plan_source(struct state_context *context, const struct state_source *source);
