#include "probe/user_site.h"

#include "base/error.h"
#include "binary/code/frame.h"

int check_runs_here(const struct target_file *file)
{
	if (file->elf->arch == arch_native() || file->elf->arch == arch_compat())
		return 0;
	return fail_input("%s is for another kind of machine: it can be listed, but not traced here", file->elf->path);
}

bool is_marker_address(struct placement *placement, struct target_file *file, uint64_t address)
{
	const uint64_t sought[] = { (uintptr_t)file, address };

	/* The file by itself is in the set once its markers are. */
	if (set_add(&placement->marker_addresses, &file, sizeof(void *))) {
		vec_each(marker, binary_markers(file->elf)) {
			const uint64_t key[] = { (uintptr_t)file, marker->address };

			set_add(&placement->marker_addresses, key, sizeof(key));
		}
	}
	return set_has(&placement->marker_addresses, sought, sizeof(sought));
}

static void set_frame_rule(struct pk_site *site, struct binary *elf, uint64_t address)
{
	struct frame_layout layout = code_frame_at(elf, address);

	if (layout.return_address.place == FRAME_IN_REGISTER)
		site->return_at = PK_FRAME_RULE_LINK_REGISTER;
	if (layout.return_address.place != FRAME_AT_SP || layout.return_address.offset < 0)
		return;
	site->return_at = layout.return_address.offset;
	if (layout.caller_frame_pointer.place == FRAME_AT_SP && layout.caller_frame_pointer.offset >= 0)
		site->saved_fp_at = layout.caller_frame_pointer.offset;
}

/* The kernel takes one semaphore for an instruction, so a function's probe there must name the marker's too. */
static uint64_t semaphore_at(const struct sites *sites, const struct point *point)
{
	each_site_at(number, sites, point, false) {
		const struct marker_site *marker = site_point(sites, number)->marker;

		if (marker && !binary_semaphore_page_is_shared(point->file->elf, marker))
			return marker->semaphore_offset;
	}
	return 0;
}

int add_uprobe(struct sites *sites, const struct point *point, uint64_t address, struct uprobe uprobe)
{
	if (!binary_is_code(point->file->elf, address) || !binary_offset_of(point->file->elf, address, &uprobe.offset))
		return fail_input("%s is not in the code of %s", point->name, point->file->elf->path);
	struct plan_file *file = sites_file(sites, point->file);

	vec_push(sites->arena, &file->uprobes, uprobe);
	return 0;
}

int place_at_address(struct placement *placement, uint32_t number, uint64_t address)
{
	const struct point *point = site_point(placement->sites, number);
	struct pk_site *site = site_numbered(placement->sites, number);

	site->address = address;
	if (!point->is_return && placement->takes_stacks)
		set_frame_rule(site, point->file->elf, address);
	return add_uprobe(placement->sites, point, address,
			  (struct uprobe){ .semaphore_offset = semaphore_at(placement->sites, point),
					   .site = number,
					   .is_return = point->is_return });
}

int place_at_point(struct placement *placement, uint32_t number)
{
	const struct point *point = site_point(placement->sites, number);

	/* A hook with no file is put in each process by whoever follows it. */
	if (!point->file)
		return 0;
	return check_runs_here(point->file) ? -1 : place_at_address(placement, number, point->address);
}
