#include "loader/uprobe_multi.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "loader/programs.h"

/* The link_create part of union bpf_attr, as Linux 6.6 has it. */
struct link_attributes {
	uint32_t program, target, attach_type, link_flags;
	uint64_t path, offsets, semaphore_offsets, cookies;
	uint32_t count, is_return, pid, padding;
};

int uprobe_multi_link(int program, const struct uprobe_batch *batch)
{
	struct link_attributes attributes = {
		.program = (uint32_t)program,
		.attach_type = ATTACH_UPROBE_MULTI,
		.path = (uintptr_t)batch->path,
		.offsets = (uintptr_t)batch->offsets,
		.semaphore_offsets = (uintptr_t)batch->semaphore_offsets,
		.cookies = (uintptr_t)batch->cookies,
		.count = batch->count,
		.is_return = batch->is_return,
		.pid = (uint32_t)batch->pid,
	};
	int link = (int)syscall(SYS_bpf, BPF_LINK_CREATE, &attributes, sizeof(attributes));

	return link < 0 ? -errno : link;
}
