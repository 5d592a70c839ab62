#include "follow/semaphore_copies.h"

#include <unistd.h>

#include "arch/arch.h"
#include "base/clock.h"

/* For each breakpoint. It never goes while another tracer has a uprobe on the same semaphore. */
#define LONGEST_REMOVAL_NS NS_PER_SECOND
#define PAUSE_US 2000

struct semaphore_copies semaphore_copies_count(pid_t pid, const struct plan_file *file, uint64_t offset)
{
	struct arena scratch = { 0 };
	mapping_list mappings = { 0 };
	struct semaphore_copies copies = { 0 };
	uint16_t value;

	(void)mappings_read(pid, &scratch, &mappings);
	vec_each(mapping, &mappings) {
		if (offset - mapping->offset >= mapping->end - mapping->start ||
		    !target_file_has_inode(file->target, mapping->id.inode))
			continue;
		copies.writable += mapping->is_writable;
		if (!process_read(pid, mapping->start + offset - mapping->offset, &value, sizeof(value)))
			continue;
		copies.zero += mapping->is_writable && !value;
		copies.probed += !mapping->is_writable && (uint8_t)value == arch_native()->breakpoint_first_byte;
	}
	arena_free(&scratch);
	return copies;
}

static size_t count_probed(pid_t pid, const struct plan_file *file)
{
	size_t probed = 0;

	vec_each(uprobe, &file->semaphore_uprobes)
		probed += semaphore_copies_count(pid, file, uprobe->offset).probed;
	return probed;
}

/*
 * Closing a link removes its breakpoints first, and then waits for held threads. The caller is holding one, so it
 * cannot wait for the close to end, and watches the process's memory instead.
 */
void semaphore_copies_await_removal(pid_t pid, const struct plan_file *file)
{
	uint64_t deadline = 0;

	for (size_t left, before = SIZE_MAX; (left = count_probed(pid, file)); before = left) {
		if (left < before)
			deadline = monotonic_ns() + LONGEST_REMOVAL_NS;
		else if (monotonic_ns() > deadline)
			return;
		usleep(PAUSE_US);
	}
}
