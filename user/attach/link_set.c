#include "attach/link_set.h"

#include <stdlib.h>
#include <unistd.h>

#include "attach/holds.h"
#include "base/clock.h"
#include "base/file.h"
#include "loader/features.h"

void link_set_add(struct link_set *set, struct link link)
{
	if (set->count == set->capacity) {
		set->capacity = set->capacity ? 2 * set->capacity : 4;
		set->items = xreallocarray(set->items, set->capacity, sizeof(*set->items));
	}
	set->items[set->count++] = link;
}

static void forget_all(struct link_set *set)
{
	free(set->items);
	*set = (struct link_set){ 0 };
}

void link_set_move(struct link_set *set, struct link_set *to)
{
	vec_each(link, set)
		link_set_add(to, *link);
	forget_all(set);
}

void link_set_close(struct link_set *set, struct link_cleanup *cleanup)
{
	vec_each(link, set)
		link_reaper_add(cleanup->reaper, link->descriptor);
	forget_all(set);
}

void link_set_close_now(struct link_set *set, struct link_cleanup *cleanup)
{
	/* Closing a link waits for every held thread, and those wait for us. */
	holds_set_deadline(cleanup->loader->control, monotonic_ns());
	link_set_close(set, cleanup);
	link_reaper_wait(cleanup->reaper);
	holds_clear_deadline(cleanup->loader->control);
}

/*
 * Without uprobe_multi a link is a perf event. While one is being closed, the kernel waits for every held thread and
 * lets no other be opened, so we could not make the links that those threads are waiting for. In such a trace, retired
 * links stay open until there are too many.
 */
void link_set_retire(struct link_set *set, struct link_cleanup *cleanup)
{
	bool stalls_holds = cleanup->loader->plan->settings.has_holds && !feature_uprobe_multi_covers_threads();

	link_set_move(set, &cleanup->retired);
	if (!stalls_holds || cleanup->retired.count > MAX_RETIRED_LINKS || !descriptors_are_left(2 * SPARE_DESCRIPTORS))
		link_set_close(&cleanup->retired, cleanup);
}

void link_set_undo(struct link_set *set)
{
	while (set->count)
		close(set->items[--set->count].descriptor);
	forget_all(set);
}

int link_set_pin(const struct link_set *set, int (*pin)(void *context, struct link link), void *context)
{
	vec_each(link, set)
		if (pin(context, *link))
			return -1;
	return 0;
}
