/* Markers that fire only while the semaphore of another is raised too. */
#include "base/text.h"
#include "plan/planner.h"

/* The companion's own site would trap at every line of Python; the file's start-up code runs at most once. */
void raise_companion(struct planner *planner, uint32_t site, const struct marker_site *marker)
{
	struct target_file *file = planner->drafts.items[site].point.file;
	const char *companion = marker_companion(marker->provider, marker->name);

	if (!companion)
		return;
	vec_each(other, elf_markers(file->elf)) {
		if (!other->semaphore_offset || !text_equals(other->provider, marker->provider) ||
		    !text_equals(other->name, companion))
			continue;
		if (elf_semaphore_page_is_shared(file->elf, other)) {
			add_carrier(planner, site, other);
			return;
		}
		int64_t host = site_at_init(planner, file, 0);

		if (host >= 0)
			planner->drafts.items[host].point.marker = other;
		return;
	}
}
