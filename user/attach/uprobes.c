#include "attach/uprobes.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "attach/attach_helper.h"
#include "attach/holds.h"
#include "attach/slow_links.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/log.h"
#include "binary/code/decode.h"
#include "binary/elf/symbols.h"
#include "loader/features.h"
#include "loader/uprobe_multi.h"

#define LONGEST_LINKING_NS NS_PER_SECOND
/* The upper half of a cookie is the one pid that the program acts for. With this one, it acts for none. */
#define NO_PROCESS UINT32_MAX

struct attachment {
	struct uprobes *uprobes;
	struct uprobe_target target;
	char path[32];
	int program;
	bool uses_multi, is_return;
	VEC(uint64_t) offsets, semaphore_offsets, cookies;
	struct link_set *links;
};

void uprobes_free(struct uprobes *uprobes)
{
	set_free(&uprobes->refused_instructions);
	set_free(&uprobes->forbidden_files);
}

void uprobes_set_forbidden(struct uprobes *uprobes, const struct target_file *file, bool is_forbidden)
{
	if (is_forbidden)
		set_add(&uprobes->forbidden_files, &file, sizeof(void *));
	else
		set_remove(&uprobes->forbidden_files, &file, sizeof(void *));
}

static bool is_about_one_instruction(int cause)
{
	return cause == KERNEL_ENOTSUPP || cause == ENOEXEC || cause == EINVAL || cause == EILSEQ;
}

static bool was_refused(const struct uprobes *uprobes, const struct target_file *file, uint64_t offset)
{
	const uint64_t key[] = { (uintptr_t)file, offset };

	return set_has(&uprobes->refused_instructions, key, sizeof(key));
}

/* False if it was known already. */
static bool add_refusal(struct uprobes *uprobes, const struct target_file *file, uint64_t offset)
{
	const uint64_t key[] = { (uintptr_t)file, offset };

	return set_add(&uprobes->refused_instructions, key, sizeof(key));
}

static int skip_instruction(struct uprobes *uprobes, struct target_file *file, uint64_t offset, uint32_t site,
			    int cause)
{
	struct binary *elf = file->elf;
	uint64_t address = 0;

	binary_address_of(elf, offset, &address);
	const struct symbol *function = binary_function_at(elf, address);
	bool is_new = add_refusal(uprobes, file, offset);
	/* arm64 gives EINVAL for an instruction that it cannot step, too. */
	bool is_taken = cause == EINVAL && !code_is_doubtful_for_uprobe(elf, address);

	error_set(STATUS_REFUSED, "the kernel cannot probe %#" PRIx64 " (%s) in %s: %s", address,
		  function ? function->name : "no symbol", elf->path,
		  cause == EFAULT ? "on a five-byte nop, this version could overwrite the function's variables"
		  : is_taken	  ? "another tracer may have a probe there, with a different semaphore"
				  : "it does not support that instruction");
	error_hint(is_taken ? "stop the other tracer" : "probe a later instruction with FUNC+OFFSET");
	return skip_site(uprobes->attacher->skips, site, is_new);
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
				     batch.pid ? attachment->target.attach_tid : -1);

	/* Detaching a program waits for every held thread. So leave the event bare, unless it is to be pinned. */
	if (attachment->target.only_installs && !attachment->uprobes->attacher->plan->request->detaches)
		return event;
	return attach_to_perf_event(attachment->program, event, *batch.cookies);
}

/* One instruction that the kernel refuses fails its whole link, so it is found by halving. */
static int attach_range(struct attachment *attachment, size_t first, size_t count)
{
	struct attacher *attacher = attachment->uprobes->attacher;

	/* A thread that is held at this instruction can block the link: see attach/holds.h. */
	holds_set_deadline(attacher->loader->control, monotonic_ns() + LONGEST_LINKING_NS);
	int link = attach_helper_call(make_link, &(struct range){ attachment, first, count });

	holds_clear_deadline(attacher->loader->control);
	if (link >= 0) {
		link_set_add(attachment->links, (struct link){ .descriptor = link });
		attacher->slow_links += !attachment->uses_multi;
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
		return skip_instruction(attachment->uprobes, attachment->target.file, attachment->offsets.items[first],
					(uint32_t)attachment->cookies.items[first], -link);
	if (attach_range(attachment, first, count / 2))
		return -1;
	return attach_range(attachment, first + count / 2, count - count / 2);
}

static int attach_side(struct attachment attachment, const uprobe_list *list, bool is_return)
{
	struct attacher *attacher = attachment.uprobes->attacher;
	struct arena scratch = { 0 };
	uint64_t only_pid = attachment.target.only_installs ? NO_PROCESS : (uint32_t)attachment.target.pid;
	int failed = 0;

	attachment.is_return = is_return;
	/* At one instruction the kernel runs the newest probe first, and sites are to run in their order. */
	for (size_t i = list->count; i-- > 0;) {
		const struct uprobe *uprobe = &list->items[i];

		if (uprobe->is_return != is_return)
			continue;
		if (was_refused(attachment.uprobes, attachment.target.file, uprobe->offset)) {
			failed |= skip_site(attacher->skips, uprobe->site, false);
			continue;
		}
		vec_push(&scratch, &attachment.offsets, uprobe->offset);
		vec_push(&scratch, &attachment.semaphore_offsets, uprobe->semaphore_offset);
		vec_push(&scratch, &attachment.cookies, only_pid << 32 | uprobe->site);
	}
	size_t count = attachment.offsets.count, step = attachment.uses_multi ? count : 1;

	for (size_t i = 0; i < count && !failed && attacher_goes_on(attacher, i, count); i += step)
		failed = attach_range(&attachment, i, step);
	arena_free(&scratch);
	return failed;
}

bool uprobes_use_multi(struct uprobe_target target)
{
	/* A uprobe_multi link finds a process's memory through its main thread. */
	return target.pid ? target.attach_tid == target.pid && feature_uprobe_multi_covers_threads()
			  : feature_uprobe_multi() == 0;
}

int uprobes_attach(struct uprobes *uprobes, struct uprobe_target target, const uprobe_list *list,
		   struct link_set *links)
{
	struct attacher *attacher = uprobes->attacher;
	struct attachment attachment = { .uprobes = uprobes, .target = target, .links = links };

	if (set_has(&uprobes->forbidden_files, &target.file, sizeof(void *)))
		return 0;
	attachment.uses_multi = uprobes_use_multi(target);
	if (!attachment.uses_multi && slow_links_check(attacher->plan->request, list->count))
		return -1;
	attachment.program = programs_get(&attacher->loader->programs,
					  attachment.uses_multi ? PROGRAM_UPROBE_MULTI : PROGRAM_UPROBE);
	if (attachment.program < 0)
		return -1;
	/* The very file that was read, whatever has become of its name. */
	snprintf(attachment.path, sizeof(attachment.path), "/proc/self/fd/%d", target.file->elf->fd);
	attacher->backends |= USES_UPROBES;
	return attach_side(attachment, list, true) || attach_side(attachment, list, false) ? -1 : 0;
}

/*
 * The kernel looks at an instruction only once a process maps it, and by then has no one to tell of a refusal. So we
 * map the file and probe it in ourselves.
 */
static int try_in_tracer(struct uprobes *uprobes, struct target_file *file, const uprobe_list *list)
{
	struct link_set links = { 0 };
	struct stat status;

	if (fstat(file->elf->fd, &status))
		return fail_to_attach(file->elf->path, errno);
	void *mapping = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, file->elf->fd, 0);

	if (mapping == MAP_FAILED)
		return fail_to_attach(file->elf->path, errno);
	int failed = uprobes_attach(uprobes, (struct uprobe_target){ file, getpid(), getpid(), true }, list, &links);

	munmap(mapping, (size_t)status.st_size);
	link_set_close(&links, uprobes->cleanup);
	return failed;
}

/* A function that calls no other may keep its variables just below the stack pointer. At its entry it has none yet. */
static bool may_overwrite_variables(struct binary *file, uint64_t address)
{
	static const uint8_t nop5[] = { 0x0f, 0x1f, 0x44, 0, 0 };
	uint8_t bytes[sizeof(nop5)];

	if (!binary_read(file, address, bytes, sizeof(bytes)) || memcmp(bytes, nop5, sizeof(nop5)) != 0 ||
	    file->arch != arch_native() || !feature_uprobes_call_from_nop5())
		return false;
	const struct symbol *function = binary_function_at(file, address);

	return !function || function->address != address;
}

int uprobes_try_doubtful(struct uprobes *uprobes, const struct plan_file *file)
{
	struct arena scratch = { 0 };
	uprobe_list doubtful = { 0 };
	uint64_t address;
	int failed = 0;

	vec_each(uprobe, &file->uprobes) {
		if (failed || !binary_address_of(file->target->elf, uprobe->offset, &address))
			continue;
		if (may_overwrite_variables(file->target->elf, address))
			failed = skip_instruction(uprobes, file->target, uprobe->offset, uprobe->site, EFAULT);
		if (!code_is_doubtful_for_uprobe(file->target->elf, address))
			continue;
		/* In our process the kernel would decode 32-bit code as 64-bit, and reuse that for all others. */
		if (file->target->elf->arch != arch_native())
			failed = skip_instruction(uprobes, file->target, uprobe->offset, uprobe->site, KERNEL_ENOTSUPP);
		else
			vec_push(&scratch, &doubtful, *uprobe);
	}
	if (!failed && doubtful.count)
		failed = try_in_tracer(uprobes, file->target, &doubtful);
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

/*
 * When a file on overlayfs is changed, even by chmod, it is copied to the upper layer. Probes then go on the copy,
 * while a process that was running keeps the original mapped.
 */
void uprobes_check_installed(const struct uprobes *uprobes, const struct plan_file *file)
{
	vec_each(uprobe, &file->uprobes) {
		if (was_refused(uprobes, file->target, uprobe->offset))
			continue;
		if (file->target->first.pid && is_untouched(file, uprobe->offset))
			log_warning("the probes in %s did not reach process %d, so its hits are missing: the file has "
				    "changed since it was loaded, as on overlayfs after a chmod; restart that process",
				    file->target->elf->path, file->target->first.pid);
		return;
	}
}
