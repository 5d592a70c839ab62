/* Semaphores that a marker's own probe cannot raise. */
#include "probe/semaphore_uprobes.h"

#include <unistd.h>

#include "planner/planner.h"

const struct reload_sites *plan_reload_sites(const struct plan *plan, const struct target_file *file)
{
	vec_each(sites, &plan->reload_sites)
		if (sites->file == file)
			return sites;
	return NULL;
}

static bool has_page(uint64_t start, uint64_t size, uint64_t page)
{
	uint64_t page_size = getpagesize();

	return size && start / page_size <= page && page <= (start + size - 1) / page_size;
}

/* Whether loading the file leaves that byte in a mapping that was never writable, which is where uprobes go. */
static bool is_mapped_read_only(const struct target_file *file, uint64_t offset)
{
	uint64_t page = offset / getpagesize();
	/* The loader maps a whole library first, and what no segment replaces stays behind as a gap. */
	bool is_in_gap = file->is_library;

	vec_each(segment, &file->elf->segments) {
		if (segment->p_type != PT_LOAD)
			continue;
		if (!(segment->p_flags & PF_W) && has_page(segment->p_offset, segment->p_filesz, page))
			return true;
		is_in_gap &= !has_page(segment->p_vaddr, segment->p_memsz, page);
	}
	return is_in_gap;
}

static uint32_t new_hold_site(struct planner *planner)
{
	return site_for(planner, &(struct point){ .kind = POINT_MARKER, .name = "" }, PK_ROLE_HOLD, PK_ROLE_HOLD);
}

/*
 * lld and mold can put the semaphores in the same page of the file as RELRO. The kernel's update_ref_ctr() raises a
 * semaphore in the first writable mapping of its page, which is the wrong one until the loader has made RELRO
 * read-only. So such a marker is attached without its semaphore. Once a process has been relocated, it gets a second
 * uprobe, the carrier, which only raises the semaphore. That goes on the semaphore's own read-only copy, which never
 * runs.
 */
void add_carrier(struct planner *planner, uint32_t site, const struct marker_site *marker)
{
	struct target_file *file = planner->drafts.items[site].point.file;

	vec_each(carrier, &file->carriers)
		if (carrier->offset == marker->semaphore_offset)
			return;
	if (!file->carriers.count)
		file->relocated_site = (uint32_t)site_at_init(planner, file, PK_ROLE_HOLD);
	if (!plan_reload_sites(planner->plan, file) && is_mapped_read_only(file, marker->semaphore_offset)) {
		struct reload_sites sites = { .file = file, .before_exec = new_hold_site(planner) };

		sites.before_unload = new_hold_site(planner);
		vec_push(planner->arena, &planner->plan->reload_sites, sites);
	}
	note_file(planner, file);
	vec_push(planner->arena, &file->carriers,
		 (struct uprobe){ marker->semaphore_offset, marker->semaphore_offset, site, false });
}
