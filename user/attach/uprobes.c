/* Attaches the probes of one file, for one process or for any: in one link where the kernel can, else one by one. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "attach/attach_helper.h"
#include "attach/slow_links.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/log.h"
#include "binary/code/code.h"
#include "binary/elf/symbols.h"
#include "engine/parts.h"
#include "follow/overwrites.h"
#include "loader/features.h"
#include "loader/uprobe_multi.h"

/* The kernel's own ENOTSUPP, which leaks out of it. */
#define KERNEL_ENOTSUPP 524
#define LONGEST_LINKING_NS NS_PER_SECOND
/* The upper half of a cookie is the only pid for which the program acts, and no process has this one. */
#define NO_PROCESS UINT32_MAX

struct attachment {
	struct engine *engine;
	struct uprobe_target target;
	char path[32];
	int program;
	bool uses_multi, is_return;
	VEC(uint64_t) offsets, semaphore_offsets, cookies;
	struct arena *arena;
	descriptor_list *links;
};

static bool is_about_one_instruction(int cause)
{
	return cause == KERNEL_ENOTSUPP || cause == ENOEXEC || cause == EINVAL || cause == EILSEQ;
}

static bool was_refused(struct engine *engine, const struct target_file *file, uint64_t offset, bool marks)
{
	const uint64_t key[] = { (uintptr_t)file, offset };
	bool was = hashmap_get(&engine->refused_instructions, key, sizeof(key));

	if (marks)
		*hashmap_slot(&engine->refused_instructions, key, sizeof(key)) = engine;
	return was;
}

static int skip_instruction(struct engine *engine, struct target_file *file, uint64_t offset, uint32_t site, int cause)
{
	struct binary *elf = file->elf;
	uint64_t address = 0;

	binary_address_of(elf, offset, &address);
	const struct symbol *function = binary_function_at(elf, address);
	bool was_known = was_refused(engine, file, offset, true);

	error_set(STATUS_REFUSED, "the kernel cannot probe %#" PRIx64 " (%s) in %s: %s", address,
		  function ? function->name : "no symbol", elf->path,
		  cause == EINVAL ? "another tracer may have a probe there, with a different semaphore"
				  : "it does not support that instruction");
	error_hint(cause == EINVAL ? "stop the other tracer" : "probe a later instruction with FUNC+OFFSET");
	return skip_site(engine, site, !was_known);
}

struct range {
	const struct attachment *attachment;
	size_t first, count;
};

static int make_link(void *argument)
{
	const struct range *range = argument;
	const struct attachment *attachment = range->attachment;
	size_t first = range->first;
	struct uprobe_batch batch = {
		.path = attachment->path,
		.offsets = attachment->offsets.items + first,
		.semaphore_offsets = attachment->semaphore_offsets.items + first,
		.cookies = attachment->cookies.items + first,
		.count = (uint32_t)range->count,
		.is_return = attachment->is_return,
		.pid = attachment->target.pid,
	};

	if (attachment->uses_multi)
		return uprobe_multi_link(attachment->program, &batch);
	int event = perf_open_uprobe(batch.path, *batch.offsets, *batch.semaphore_offsets, batch.is_return,
				     batch.pid ? attachment->target.anchor : -1);

	/* Taking a program off an event waits for every held thread, so one that needs none has none unless pinned. */
	if (attachment->target.only_installs && !attachment->engine->request->detaches)
		return event;
	return attach_to_perf_event(attachment->program, event, *batch.cookies);
}

/* One instruction that the kernel refuses fails its whole link, so it is found by halving. */
static int attach_range(struct attachment *attachment, size_t first, size_t count)
{
	volatile struct pk_control *control = attachment->engine->control;

	/* Before Linux 6.12 a held thread locks its uprobe, so it and a link there would wait for each other. */
	control->holds_end_ns = monotonic_ns() + LONGEST_LINKING_NS;
	int link = attach_helper_call(make_link, &(struct range){ attachment, first, count });

	control->holds_end_ns = 0;
	if (link >= 0) {
		vec_push(attachment->arena, attachment->links, link);
		attachment->engine->slow_links += !attachment->uses_multi;
	}
	if (link >= 0 || (link == -ESRCH && attachment->target.pid))
		return 0;
	if (link == -EACCES && !attachment->uses_multi)
		return fail_system_hint(
			"run it with sudo, or add CAP_SYS_ADMIN; from Linux 6.6, CAP_BPF and CAP_PERFMON will do",
			"not permitted to probe %s: this kernel wants CAP_SYS_ADMIN for that",
			attachment->target.file->elf->path);
	if (!is_about_one_instruction(-link))
		return fail_to_attach(attachment->target.file->elf->path, -link);
	if (count == 1)
		return skip_instruction(attachment->engine, attachment->target.file, attachment->offsets.items[first],
					(uint32_t)attachment->cookies.items[first], -link);
	if (attach_range(attachment, first, count / 2))
		return -1;
	return attach_range(attachment, first + count / 2, count - count / 2);
}

static int attach_side(struct attachment attachment, const uprobe_list *uprobes, bool is_return)
{
	struct arena scratch = { 0 };
	uint64_t only_pid = attachment.target.only_installs ? NO_PROCESS : (uint32_t)attachment.target.pid;
	int failed = 0;

	attachment.is_return = is_return;
	/* At one instruction the kernel runs the newest probe first, and sites are to run in their order. */
	for (size_t i = uprobes->count; i-- > 0;) {
		const struct uprobe *uprobe = &uprobes->items[i];

		if (uprobe->is_return != is_return)
			continue;
		if (was_refused(attachment.engine, attachment.target.file, uprobe->offset, false)) {
			failed |= skip_site(attachment.engine, uprobe->site, false);
			continue;
		}
		vec_push(&scratch, &attachment.offsets, uprobe->offset);
		vec_push(&scratch, &attachment.semaphore_offsets, uprobe->semaphore_offset);
		vec_push(&scratch, &attachment.cookies, only_pid << 32 | uprobe->site);
	}
	size_t count = attachment.offsets.count, step = attachment.uses_multi ? count : 1;

	for (size_t i = 0; i < count && !failed && attach_goes_on(attachment.engine, i, count); i += step)
		failed = attach_range(&attachment, i, step);
	arena_free(&scratch);
	return failed;
}

bool uprobes_use_multi(struct uprobe_target target)
{
	/* A uprobe_multi link finds a process's memory through its main thread. */
	return target.pid ? target.anchor == target.pid && feature_uprobe_multi_covers_threads()
			  : feature_uprobe_multi() == 0;
}

int uprobes_attach(struct engine *engine, struct uprobe_target target, const uprobe_list *uprobes, struct arena *arena,
		   descriptor_list *links)
{
	struct attachment attachment = { .engine = engine, .target = target, .arena = arena, .links = links };

	if (overwrites_forbid(engine->overwrites, target.file))
		return 0;
	attachment.uses_multi = uprobes_use_multi(target);
	if (!attachment.uses_multi && slow_links_check(engine->request, uprobes->count))
		return -1;
	attachment.program =
		programs_get(&engine->programs, attachment.uses_multi ? PROGRAM_UPROBE_MULTI : PROGRAM_UPROBE);
	if (attachment.program < 0)
		return -1;
	/* The very file that was read, whatever has become of its name. */
	snprintf(attachment.path, sizeof(attachment.path), "/proc/self/fd/%d", target.file->elf->fd);
	engine->backends |= USES_UPROBES;
	return attach_side(attachment, uprobes, true) || attach_side(attachment, uprobes, false) ? -1 : 0;
}

void uprobes_close_now(struct engine *engine, descriptor_list *links)
{
	/* Closing a link waits for every held thread, and those wait for us. */
	engine->control->holds_end_ns = monotonic_ns();
	link_reaper_add_all(engine->reaper, links);
	link_reaper_wait(engine->reaper);
	engine->control->holds_end_ns = 0;
}

/*
 * The kernel looks at an instruction only once a process maps it, and by then has no one to tell of a refusal. So we
 * map the file and probe it in ourselves.
 */
static int try_in_tracer(struct engine *engine, struct target_file *file, const uprobe_list *uprobes)
{
	struct arena scratch = { 0 };
	descriptor_list links = { 0 };
	struct stat status;

	if (fstat(file->elf->fd, &status))
		return fail_to_attach(file->elf->path, errno);
	void *mapping = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, file->elf->fd, 0);

	if (mapping == MAP_FAILED)
		return fail_to_attach(file->elf->path, errno);
	int failed = uprobes_attach(engine, (struct uprobe_target){ file, getpid(), getpid(), true }, uprobes, &scratch,
				    &links);

	munmap(mapping, (size_t)status.st_size);
	link_reaper_add_all(engine->reaper, &links);
	arena_free(&scratch);
	return failed;
}

int uprobes_try_doubtful(struct engine *engine, const struct plan_file *file)
{
	struct arena scratch = { 0 };
	uprobe_list doubtful = { 0 };
	uint64_t address;
	int failed = 0;

	vec_each(uprobe, &file->uprobes) {
		if (failed || !binary_address_of(file->target->elf, uprobe->offset, &address) ||
		    !code_is_doubtful_for_uprobe(file->target->elf, address))
			continue;
		/* In us, the kernel would decode 32-bit code as 64-bit code, and keep that for every process. */
		if (file->target->elf->machine == MACHINE_I386)
			failed = skip_instruction(engine, file->target, uprobe->offset, uprobe->site, KERNEL_ENOTSUPP);
		else
			vec_push(&scratch, &doubtful, *uprobe);
	}
	if (!failed && doubtful.count)
		failed = try_in_tracer(engine, file->target, &doubtful);
	arena_free(&scratch);
	return failed;
}

static bool is_untouched(const struct plan_file *file, uint64_t offset)
{
	uint64_t address, bias, stored, running;

	return binary_address_of(file->target->elf, offset, &address) &&
	       binary_read(file->target->elf, address, &stored, sizeof(stored)) &&
	       mapped_file_load_bias(&file->target->first, file->target->elf, &bias) &&
	       process_read(file->target->first.pid, bias + address, &running, sizeof(running)) && running == stored;
}

/* Overlayfs leads every name of a file to its copy once it has been written to, but a process keeps the original. */
void uprobes_check_they_took(struct engine *engine, const struct plan_file *file)
{
	vec_each(uprobe, &file->uprobes) {
		if (was_refused(engine, file->target, uprobe->offset, false))
			continue;
		if (file->target->first.pid && is_untouched(file, uprobe->offset))
			log_warning("the probes in %s did not reach process %d, so its hits are missing: the file has "
				    "changed "
				    "since it was loaded, as on overlayfs after a chmod; restart that process",
				    file->target->elf->path, file->target->first.pid);
		return;
	}
}
