#include "attach/kernel_links.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "attach/syscall_sites.h"
#include "base/text.h"

#define MODULE_NAME_SIZE 64

static bool is_return(const struct attacher *attacher, uint32_t site)
{
	return attacher->plan->sites.items[site].flags & PK_SITE_RETURN;
}

/* A probe on a return that never comes would hold its trampoline, or one of few return slots, for ever. */
static bool needs_probe(const struct attacher *attacher, const struct kernel_target *target, uint32_t site)
{
	return !target->function->never_returns || !is_return(attacher, site);
}

/* Gives the links to the attacher if `result` is no error, and otherwise closes them. */
static int keep_or_undo(struct attacher *attacher, struct link_set *links, int result, enum backend_in_use backend)
{
	if (result < 0) {
		link_set_undo(links);
		return result;
	}
	vec_each(link, links)
		link->is_kprobe = backend != USES_FENTRY;
	attacher->slow_links += links->count;
	attacher->backends |= backend;
	link_set_move(links, &attacher->links);
	return 0;
}

static int add_link(struct link_set *links, int link)
{
	if (link >= 0)
		link_set_add(links, (struct link){ .descriptor = link });
	return link;
}

static int open_module_btf(const char *module)
{
	for (uint32_t id = 0; bpf_btf_get_next_id(id, &id) == 0;) {
		char name[MODULE_NAME_SIZE] = "";
		struct bpf_btf_info info = { .name = (uintptr_t)name, .name_len = sizeof(name) };
		uint32_t size = sizeof(info);
		int btf = bpf_btf_get_fd_by_id(id);

		if (btf < 0)
			continue;
		if (bpf_obj_get_info_by_fd(btf, &info, &size) == 0 && info.kernel_btf && text_equals(name, module))
			return btf;
		close(btf);
	}
	return -ENOENT;
}

/* At one function the kernel runs the newest probe first, so each of these attaches the last site first. */
int link_with_fentry(struct attacher *attacher, const struct kernel_target *target)
{
	struct link_set links = { 0 };
	int module_btf = target->function->module ? open_module_btf(target->function->module) : 0;
	int result = module_btf;

	for (size_t i = target->sites.count; i-- > 0 && result >= 0;) {
		uint32_t site = target->sites.items[i];
		bool is_exit = is_return(attacher, site);
		LIBBPF_OPTS(bpf_link_create_opts, options, .tracing.cookie = site);

		if (!needs_probe(attacher, target, site))
			continue;
		result = programs_load_for_function(&attacher->loader->programs,
						    is_exit ? PROGRAM_FEXIT : PROGRAM_FENTRY, target->function->btf_id,
						    module_btf);
		if (result >= 0)
			result = add_link(
				&links,
				bpf_link_create(result, 0, is_exit ? BPF_TRACE_FEXIT : BPF_TRACE_FENTRY, &options));
	}
	if (module_btf > 0)
		close(module_btf);
	return keep_or_undo(attacher, &links, result, USES_FENTRY);
}

static int open_kprobe(const struct kernel_function *function, bool is_exit)
{
	if (function->copies > 1)
		return function->address ? perf_open_kprobe(NULL, function->address, is_exit) : -EADDRNOTAVAIL;
	if (!function->module)
		return perf_open_kprobe(function->symbol, 0, is_exit);
	char *name = xasprintf("%s:%s", function->module, function->symbol);
	int event = perf_open_kprobe(name, 0, is_exit);

	free(name);
	return event;
}

int link_with_kprobes(struct attacher *attacher, const struct kernel_target *target)
{
	struct link_set links = { 0 };
	int result = 0;

	for (size_t i = target->sites.count; i-- > 0 && result >= 0;) {
		uint32_t site = target->sites.items[i];

		if (!needs_probe(attacher, target, site))
			continue;
		int event = open_kprobe(target->function, is_return(attacher, site));

		result = add_link(&links,
				  attach_to_perf_event(attacher->loader->programs.shared[PROGRAM_KPROBE], event, site));
	}
	return keep_or_undo(attacher, &links, result, USES_KPROBES);
}

/* The function's Nth site at its entry or at its return; -1 if it has fewer. */
static int64_t site_in_layer(const struct attacher *attacher, const struct kernel_target *target, bool is_exit,
			     size_t layer)
{
	vec_each(site, &target->sites)
		if (is_return(attacher, *site) == is_exit && needs_probe(attacher, target, *site) && !layer--)
			return *site;
	return -1;
}

/* A link has one cookie for a function, so a function's second site needs a second link. */
static int link_layer(struct attacher *attacher, const struct kernel_target *const *targets, size_t count, bool is_exit,
		      size_t layer, struct link_set *links)
{
	struct arena scratch = { 0 };
	unsigned long *addresses = arena_array(&scratch, count, sizeof(*addresses));
	const char **symbols = arena_array(&scratch, count, sizeof(*symbols));
	__u64 *cookies = arena_array(&scratch, count, sizeof(*cookies));
	LIBBPF_OPTS(bpf_link_create_opts, options,
		    .kprobe_multi = { .flags = is_exit ? BPF_F_KPROBE_MULTI_RETURN : 0, .cookies = cookies });
	uint32_t used = 0;
	int result = 0;

	for (size_t i = 0; i < count; i++) {
		int64_t site = site_in_layer(attacher, targets[i], is_exit, layer);

		if (site < 0)
			continue;
		if (!targets[i]->function->address && targets[i]->function->copies > 1)
			result = -EADDRNOTAVAIL;
		addresses[used] = targets[i]->function->address;
		symbols[used] = targets[i]->function->symbol;
		cookies[used++] = (uint64_t)site;
	}
	options.kprobe_multi.cnt = used;
	if (addresses[0])
		options.kprobe_multi.addrs = addresses;
	else
		options.kprobe_multi.syms = symbols;
	if (used && !result)
		result = add_link(links, bpf_link_create(attacher->loader->programs.shared[PROGRAM_KPROBE_MULTI], 0,
							 BPF_TRACE_KPROBE_MULTI, &options));
	arena_free(&scratch);
	return result;
}

int link_with_kprobe_multi(struct attacher *attacher, const struct kernel_target *const *targets, size_t count)
{
	struct link_set links = { 0 };
	size_t layers = 0;
	int result = 0;

	for (size_t i = 0; i < count; i++)
		if (targets[i]->sites.count > layers)
			layers = targets[i]->sites.count;
	while (layers-- > 0)
		for (int is_exit = 0; is_exit <= 1 && result >= 0; is_exit++)
			result = link_layer(attacher, targets, count, is_exit, layers, &links);
	return keep_or_undo(attacher, &links, result, USES_KPROBE_MULTI);
}

int link_with_tracepoints(struct attacher *attacher, const struct kernel_target *target)
{
	vec_each(site, &target->sites)
		if (syscall_sites_add(attacher, target->function->syscall_number, is_return(attacher, *site), *site,
				      target->function->name))
			return -1;
	attacher->backends |= USES_SYSCALL_TRACEPOINTS;
	return 0;
}

/* The kernel's struct bpf_link_info, as far as the counts of misses that Linux 6.7 added. */
struct link_info {
	uint32_t type, id, program;
	union {
		struct {
			uint64_t addresses, count_and_flags, missed;
		} multi;
		struct {
			uint64_t type, name, name_length_and_offset, address, missed;
		} single;
	};
};

uint64_t kprobe_link_misses(int link, int misses_program)
{
	struct link_info info = { 0 };
	uint32_t size = sizeof(info);

	if (bpf_obj_get_info_by_fd(link, &info, &size))
		return 0;
	bool is_multi = info.type == BPF_LINK_TYPE_KPROBE_MULTI;
	uint64_t told = is_multi ? info.multi.missed : info.single.missed, descriptor = (uint64_t)link;
	LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = &descriptor, .ctx_size_in = sizeof(descriptor));

	/* An older kernel leaves the count at zero. */
	if (told || bpf_prog_test_run_opts(misses_program, &run))
		return told;
	return run.retval;
}
