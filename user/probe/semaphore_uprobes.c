/*
 * lld and mold can put the semaphores in the same page of the file as RELRO. The kernel's update_ref_ctr() raises a
 * semaphore in the first writable mapping of its page, which is the wrong one until the loader has made RELRO
 * read-only. So such a marker is attached without its semaphore. Once a process has been relocated, it gets a second
 * uprobe, which only raises the semaphore. That goes on the semaphore's own read-only copy, which never
 * runs.
 */
#include "probe/semaphore_uprobes.h"

#include <unistd.h>

#include "base/error.h"
#include "probe/hook.h"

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

static bool is_taken(const struct plan_file *file, uint64_t offset)
{
	vec_each(uprobe, &file->semaphore_uprobes)
		if (uprobe->offset == offset)
			return true;
	return false;
}

/*
 * arm64's breakpoint is as wide as two semaphores, so a neighbour may have taken this one's place. Another semaphore's
 * then serves. No other data does: as it removes a uprobe, the kernel restores every copy that looks like a breakpoint.
 */
static uint64_t free_place(const struct plan_file *file, uint64_t semaphore)
{
	struct binary *elf = file->target->elf;
	uint64_t aligned = -(uint64_t)elf->arch->breakpoint_size;

	if (!is_taken(file, semaphore & aligned))
		return semaphore & aligned;
	vec_each(other, binary_markers(elf))
		if (other->semaphore_offset && has_page(other->semaphore_offset, 1, semaphore / getpagesize()) &&
		    !is_taken(file, other->semaphore_offset & aligned))
			return other->semaphore_offset & aligned;
	return 0;
}

int add_semaphore_uprobe(struct sites *sites, uint32_t site, const struct marker_site *marker)
{
	struct plan_file *file = sites_file(sites, site_point(sites, site)->file);

	vec_each(uprobe, &file->semaphore_uprobes)
		if (uprobe->semaphore_offset == marker->semaphore_offset)
			return 0;
	uint64_t place = free_place(file, marker->semaphore_offset);

	if (!place)
		return fail_system_hint(
			"trace fewer markers, or link the file with -z separate-loadable-segments",
			"only %zu of the semaphores in %s can be raised at once, as its linker put them "
			"in a page that is mapped twice",
			file->semaphore_uprobes.count, file->target->elf->path);
	if (!file->semaphore_uprobes.count)
		file->relocated_site = hook_init(sites, file->target, PK_ROLE_HOLD);
	if (file->before_exec_site == NO_SITE && is_mapped_read_only(file->target, marker->semaphore_offset)) {
		file->before_exec_site = hook_anywhere(sites);
		file->before_unload_site = hook_anywhere(sites);
	}
	vec_push(sites->arena, &file->semaphore_uprobes,
		 (struct uprobe){ place, marker->semaphore_offset, site, false });
	return 0;
}
