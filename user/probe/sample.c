#include "probe/sample.h"

#define NAMING_HINT "A sample has pid, tid, cpu, uid, comm, state and stack"

/* There is one point of each kind. */
static struct place place_of(const struct point *point)
{
	return (struct place){ .file = point->kind };
}

static void describe_wait(const struct point *point __attribute__((unused)), struct pk_site *site)
{
	site->flags |= PK_SITE_OFF_CPU;
}

const struct probe_kind sample_kind = { .naming_hint = NAMING_HINT, .place_of = place_of };
const struct probe_kind off_cpu_kind = { .naming_hint = NAMING_HINT,
					 .place_of = place_of,
					 .describe_site = describe_wait };
