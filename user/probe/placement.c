#include "probe/placement.h"

#include "base/error.h"
#include "base/log.h"
#include "probe/entry_arguments.h"

void placement_free(struct placement *placement)
{
	returns_free(&placement->returns);
	set_free(&placement->marker_addresses);
}

int check_point(const struct point *point)
{
	const char *obstacle = point->kind->obstacle ? point->kind->obstacle(point) : NULL;

	return obstacle ? fail_input_hint("choose another probe", "cannot trace %s: %s", point->name, obstacle) : 0;
}

int check_return_of(struct placement *placement, const struct point *point, bool steers)
{
	return point->kind->check_return ? point->kind->check_return(placement, point, steers) : 0;
}

static void tell_of_tail_calls(struct placement *placement)
{
	const char *callee = placement->first_callee ?: "another function";

	if (placement->tail_callers == 1)
		log_line("%s ends in a tail call, so each call of %s is slowed too; --returns kernel avoids that, at a "
			 "risk.",
			 placement->first_tail_caller, callee);
	else if (placement->tail_callers)
		log_line("%s and %zu more end in tail calls, so each call of %s and the like is slowed too.",
			 placement->first_tail_caller, placement->tail_callers - 1, callee);
	placement->tail_callers = 0;
}

static void warn_of_single_steps(struct placement *placement)
{
	string_list *names = &placement->stepped_spans;

	vec_each(name, names)
		log_verbose("%s: its durations include a single step", *name);
	if (names->count && placement->shows_durations)
		log_warning(
			"durations of %s%s include the kernel's single step of the probed instruction, which can take "
			"over 10 us",
			names->items[0],
			names->count > 1 ? arena_printf(placement->sites->arena, " and %zu more (-v lists them)",
							names->count - 1)
					 : "");
	names->count = 0;
}

int place_sites(struct placement *placement)
{
	struct sites *sites = placement->sites;
	size_t planned_count = sites->drafts.count;

	for (uint32_t number = (uint32_t)placement->placed_count; number < planned_count; number++) {
		const struct probe_kind *kind = site_point(sites, number)->kind;

		if (save_entry_arguments(sites, number) || (kind->prepare && kind->prepare(placement, number)))
			return -1;
	}
	tell_of_tail_calls(placement);
	while (placement->placed_count < sites->drafts.count) {
		uint32_t number = (uint32_t)placement->placed_count++;
		const struct probe_kind *kind = site_point(sites, number)->kind;

		if (kind->place && kind->place(placement, number))
			return -1;
	}
	warn_of_single_steps(placement);
	return 0;
}
