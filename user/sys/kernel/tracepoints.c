#include "sys/kernel/tracepoints.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/match.h"
#include "base/text.h"
#include "sys/kernel/syscalls.h"
#include "sys/kernel/tracefs.h"

#define ENTER_PREFIX "sys_enter_"
#define EXIT_PREFIX "sys_exit_"

static void find_system_call(struct tracepoint *tracepoint)
{
	tracepoint->is_syscall_exit = text_starts_with(tracepoint->name, EXIT_PREFIX);
	const char *prefix = tracepoint->is_syscall_exit ? EXIT_PREFIX : ENTER_PREFIX;

	/* rt_sigreturn wipes its number, so the kernel's event never fires at its exit. Ours must not either. */
	if (!text_starts_with(tracepoint->name, prefix) || text_equals(tracepoint->name, EXIT_PREFIX "rt_sigreturn"))
		return;
	const char *name = tracepoint->name + strlen(prefix);
	const struct syscall *call = syscall_named(name);

	if (call && text_equals(call->kernel_name, name))
		tracepoint->syscall_number = call->number;
}

static struct tracepoint read_tracepoint(int events, const char *group, const char *name, struct arena *arena)
{
	struct tracepoint tracepoint = { group, name, .syscall_number = NOT_A_SYSCALL };
	const char *text = tracefs_read_format(events, group, name, arena);

	if (!text)
		tracepoint.obstacle = arena_printf(arena, "its format cannot be read: %s", strerror(errno));
	else if (text_equals(group, "ftrace"))
		tracepoint.obstacle = "it is one of ftrace's own records, not a tracepoint";
	else if (text_equals(group, "synthetic") || text_starts_with(group, "user_events"))
		tracepoint.obstacle = "it was made at run time, and the kernel runs no BPF program for such events";
	else if (!event_format_parse(text, group, arena, &tracepoint.format))
		tracepoint.obstacle = "its format cannot be parsed";
	else if (event_format_field(&tracepoint.format, "__probe_ip") ||
		 event_format_field(&tracepoint.format, "__probe_func"))
		tracepoint.obstacle = "it is another tool's kprobe or uprobe; name its function instead";
	else if (text_equals(group, "syscalls"))
		find_system_call(&tracepoint);
	return tracepoint;
}

static int fail_no_tracepoint(int events, const string_list *groups, const char *group_glob, const char *name_glob,
			      struct arena *arena)
{
	struct near_matches near = { .wanted = arena_printf(arena, "%s:%s", group_glob, name_glob) };
	const char *elsewhere = NULL, *listed = "*";

	vec_each(group, groups) {
		string_list names = { 0 };

		tracefs_list(events, *group, arena, &names);
		listed = glob_matches(group_glob, *group) ? group_glob : listed;
		vec_each(name, &names) {
			const char *whole = arena_printf(arena, "%s:%s", *group, *name);

			near_matches_offer(&near, whole);
			elsewhere = text_equals(*name, name_glob) ? whole : elsewhere;
		}
	}
	error_set(STATUS_BAD_INPUT, "this kernel has no tracepoint %s", near.wanted);
	return fail_hint("%sList them with: functrace -l 'tracepoint:%s:*'",
			 elsewhere ? arena_printf(arena, "did you mean %s?  ", elsewhere)
				   : near_matches_question(&near, arena),
			 listed);
}

int tracepoints_find(const char *group_glob, const char *name_glob, struct arena *arena, tracepoint_list *found)
{
	int events = tracefs_open_events();
	size_t count_before = found->count;
	string_list groups = { 0 };

	if (events < 0)
		return -1;
	tracefs_list(events, ".", arena, &groups);
	vec_each(group, &groups) {
		string_list names = { 0 };

		if (glob_matches(group_glob, *group))
			tracefs_list(events, *group, arena, &names);
		vec_each(name, &names)
			if (glob_matches(name_glob, *name))
				vec_push(arena, found, read_tracepoint(events, *group, *name, arena));
	}
	int failed =
		found->count > count_before ? 0 : fail_no_tracepoint(events, &groups, group_glob, name_glob, arena);

	close(events);
	return failed;
}

void tracepoint_find_sibling(struct kernel_catalogue *catalogue, const struct tracepoint *known, const char *name,
			     struct arena *arena, tracepoint_list *found)
{
	if (!known->group) {
		(void)raw_tracepoints_find(catalogue, known->module ?: "vmlinux", name, arena, found);
		return;
	}
	int events = tracefs_open_events();

	if (events < 0)
		return;
	struct tracepoint sibling = read_tracepoint(events, known->group, name, arena);

	if (!sibling.obstacle)
		vec_push(arena, found, sibling);
	close(events);
}

bool tracepoint_group_exists(const char *glob)
{
	int events = tracefs_open_events();
	struct arena scratch = { 0 };
	string_list groups = { 0 };
	bool exists = false;

	if (events < 0)
		return false;
	tracefs_list(events, ".", &scratch, &groups);
	vec_each(group, &groups)
		exists |= glob_matches(glob, *group);
	arena_free(&scratch);
	close(events);
	return exists;
}

/*
 * BPF's maps take their locks with interrupts off, and call nothing while they hold them. That leaves the tracepoints
 * of the locking code itself, and those that an NMI handler can reach. A raw one has no group, so these are names.
 */
bool tracepoint_may_fire_under_lock(const struct tracepoint *tracepoint)
{
	static const char *const names[] = {
		"contention_*", "lock_*",     "irq_disable", "irq_enable", "preempt_*",	    "nmi_*",   "*_msr",
		"rdpmc",	"ipi_*",      "rcu_*",	     "mce_*",	   "page_fault_k*", "console", "error_report_*",
		"tlb_flush",	"irq_work_*", "xen_*",	     "hyperv_*",   "csd_*",
	};

	for (size_t i = 0; i < COUNT_OF(names); i++)
		if (glob_matches(names[i], tracepoint->name))
			return true;
	return false;
}
