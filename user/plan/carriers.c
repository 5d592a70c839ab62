/* Semaphores that a marker's own probe cannot raise. */
#include "plan/planner.h"

/*
 * Where the semaphore shares its page with data that becomes read-only, the kernel raises it rightly only in a process
 * that has been relocated. A probe for all processes cannot wait for that, so the markers go without their semaphore.
 * It rides instead on a probe of its own, in the dead copy of itself that the read-only page holds.
 */
void add_carrier(struct planner *planner, uint32_t site, const struct marker_site *marker)
{
	struct target_file *file = planner->drafts.items[site].point.file;

	vec_each(carrier, &file->carriers)
		if (carrier->offset == marker->semaphore_offset)
			return;
	if (!file->carriers.count)
		file->relocated_site = (uint32_t)site_at_init(planner, file, PK_ROLE_HOLD);
	note_file(planner, file);
	vec_push(planner->arena, &file->carriers,
		 (struct uprobe){ marker->semaphore_offset, marker->semaphore_offset, site, false });
}
