#include "attach/syscall_sites.h"

#include <bpf/bpf.h>
#include <errno.h>

int syscall_sites_add(struct attacher *attacher, int number, bool is_exit, uint32_t site, const char *what)
{
	enum program_kind kind = is_exit ? PROGRAM_SYS_EXIT : PROGRAM_SYS_ENTER;
	int table = attacher->loader->maps.syscalls;
	struct pk_syscall listed;
	__u32 *entries = is_exit ? listed.exits : listed.entries;
	size_t count = 0;

	if (bpf_map_lookup_elem(table, &number, &listed))
		return fail_to_attach(what, errno);
	while (count < PK_MAX_SITES_PER_SYSCALL && entries[count] != PK_SYSCALL_LIST_END)
		count++;
	if (count == PK_MAX_SITES_PER_SYSCALL)
		return fail_to_attach(what, E2BIG);
	entries[count] = PK_SYSCALL_ENTRY(site);
	if (bpf_map_update_elem(table, &number, &listed, BPF_ANY))
		return fail_to_attach(what, errno);
	if (attacher->loader->programs.shared[kind])
		return 0;
	return attach_tracepoint(attacher, kind, is_exit ? "sys_exit" : "sys_enter");
}
