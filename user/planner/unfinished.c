#include "planner/unfinished.h"

static struct place place_of(const struct point *point)
{
	return (struct place){ .file = point->kind };
}

/* It has no arguments and no result, and nothing is attached for it. */
static const struct probe_kind missing_end_kind = { .naming_hint = "", .place_of = place_of };

int plan_unfinished_end(struct values *values)
{
	struct plan *plan = values->sites->plan;
	struct point end = { .kind = &missing_end_kind, .name = "an unfinished span" };
	const char *errors[PK_MAX_SLOTS] = { 0 };

	if (!plan->request->unfinished || first_site_at(values->sites, &end, false) != NO_SITE)
		return 0;
	plan->unfinished_site = site_for(values->sites, &end, 0, 0);
	/* It goes without saying that the values of a real end cannot be read here, so that draws no warning. */
	vec_each(slot, &values->slots->list)
		errors[slot - values->slots->list.items] = slot->first_error;
	int failed = plan_end_values(values, plan->unfinished_site, &end);

	vec_each(slot, &values->slots->list)
		slot->first_error = errors[slot - values->slots->list.items];
	return failed;
}
