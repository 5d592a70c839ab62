#include "attach/kernel_probes.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "attach/kernel_links.h"
#include "attach/return_calibration.h"
#include "base/error.h"
#include "base/log.h"
#include "loader/features.h"

/* The tracepoints slow every system call on the machine, but are attached once, however many are traced. */
#define MOST_SYSCALLS_ONE_BY_ONE 8
/* fentry is the cheapest for each hit, but takes about 0.1 s for each function to detach. */
#define MOST_FUNCTIONS_BEFORE_MULTI 32
#define DEFAULT_MAX_FUNCTIONS 200

typedef VEC(const struct kernel_target *) target_list;

struct choice {
	struct attacher *attacher;
	struct arena arena;
	enum backend wish;
	int fentry_refusal, kprobe_refusal; /* an errno that holds for every function */
	size_t done, count;
};

static bool is_syscall(const struct kernel_target *target)
{
	return target->function->syscall_number != NOT_A_SYSCALL;
}

static bool allows(const struct choice *choice, enum backend backend)
{
	return choice->wish == BACKEND_AUTO || choice->wish == backend;
}

static int skip_function(struct attacher *attacher, const struct kernel_target *target, bool is_reported)
{
	vec_each(site, &target->sites)
		if (skip_site(attacher->skips, *site, is_reported && site == target->sites.items))
			return -1;
	return 0;
}

static const char *describe_refusal(int cause)
{
	switch (cause) {
	case EPERM:
		return geteuid() ? "refused to this user" : "refused by this kernel";
	case ENODATA:
		return "this kernel has no BTF of its own";
	case EOPNOTSUPP:
		return "not in this kernel";
	case EPROTO:
		return "this kernel does not tell which call a return belongs to";
	case EADDRNOTAVAIL:
		return "several functions have the name, and their addresses are hidden";
	case ENOEXEC:
	case EACCES:
		return "the kernel's verifier refused the BPF program, and -v shows why";
	case E2BIG:
	case EBUSY:
		return "other tracers have taken it";
	case KERNEL_ENOTSUPP:
	case EINVAL:
	case EILSEQ:
	case ENOENT:
	case ESRCH:
		return "the kernel does not allow a probe there";
	default:
		return strerror(cause);
	}
}

/* Gives NULL if it worked, and otherwise why not. */
static const char *try_fentry(struct choice *choice, const struct kernel_target *target, int *cause)
{
	if (!choice->fentry_refusal && !target->function->btf_id)
		return target->function->no_fentry_reason;
	*cause = choice->fentry_refusal ?: -link_with_fentry(choice->attacher, target);
	if (*cause == EPERM)
		choice->fentry_refusal = *cause;
	return *cause ? describe_refusal(*cause) : NULL;
}

/* Gives 0 or an errno. The program that reads misses is optional, as newer kernels report them anyway. */
static int load_kprobe_program(struct attacher *attacher, enum program_kind kind, enum program_kind misses_kind)
{
	if (programs_get(&attacher->loader->programs, kind) < 0)
		return ENOEXEC;
	attacher->misses_program = programs_get(&attacher->loader->programs, misses_kind);
	return 0;
}

static int prepare_kprobes(struct attacher *attacher)
{
	int refusal = -feature_kprobes();

	if (refusal == EOPNOTSUPP || refusal == EACCES || refusal == EPERM)
		return refusal == EACCES ? EPERM : refusal;
	return load_kprobe_program(attacher, PROGRAM_KPROBE, PROGRAM_KPROBE_MISSES);
}

static const char *try_kprobes(struct choice *choice, const struct kernel_target *target, int *cause)
{
	if (!choice->attacher->loader->programs.shared[PROGRAM_KPROBE] && !choice->kprobe_refusal)
		choice->kprobe_refusal = prepare_kprobes(choice->attacher);
	*cause = choice->kprobe_refusal ?: -link_with_kprobes(choice->attacher, target);
	return *cause ? describe_refusal(*cause) : NULL;
}

static bool has_no_backend(const struct choice *choice)
{
	return (choice->fentry_refusal || !allows(choice, BACKEND_FENTRY)) &&
	       (choice->kprobe_refusal || !allows(choice, BACKEND_KPROBE));
}

/* Whether something is to be counted that needs neither fentry nor kprobes. */
static bool traces_more_than_functions(const struct choice *choice)
{
	const struct request *request = choice->attacher->plan->request;

	vec_each(probe, &request->probes)
		if (probe->kind != PROBE_KERNEL_FUNCTION)
			return true;
	vec_each(target, &choice->attacher->plan->kernel_targets)
		if (is_syscall(target) && allows(choice, BACKEND_SYSCALL))
			return true;
	return false;
}

static int attach_one(struct choice *choice, const struct kernel_target *target)
{
	static const struct {
		enum backend backend;
		const char *name;
		const char *(*try)(struct choice *, const struct kernel_target *, int *);
	} ways[] = { { BACKEND_FENTRY, "fentry", try_fentry }, { BACKEND_KPROBE, "kprobes", try_kprobes } };
	const char *reasons = target->function->skip_reason ?: "";

	for (size_t i = 0; i < COUNT_OF(ways) && !target->function->skip_reason; i++) {
		int cause = 0;

		if (!allows(choice, ways[i].backend))
			continue;
		const char *reason = ways[i].try(choice, target, &cause);

		if (!reason)
			return 0;
		if (cause == EMFILE || cause == ENOMEM)
			return fail_to_attach(target->function->name, cause);
		reasons =
			arena_printf(&choice->arena, "%s%s%s: %s", reasons, *reasons ? "; " : "", ways[i].name, reason);
	}
	if (is_syscall(target) && allows(choice, BACKEND_SYSCALL)) {
		log_verbose("%s is traced through the syscall tracepoints (%s)", target->function->name, reasons);
		return link_with_tracepoints(choice->attacher, target);
	}
	error_set(STATUS_REFUSED, "cannot trace %s (%s)", target->function->name, reasons);
	if (choice->wish != BACKEND_AUTO)
		error_hint("leave out --backend, or see what this kernel can do with --check");
	else if (has_no_backend(choice))
		error_hint(
			"only system calls, such as sys_read, can be traced here; --check says what would change that");
	else
		error_hint("trace its caller, or a function that it calls");
	/* Where nothing else can be traced either, one error says so better than a list. */
	if (has_no_backend(choice) && !choice->attacher->backends && !traces_more_than_functions(choice))
		return -1;
	return skip_function(choice->attacher, target, true);
}

/* One function that the kernel refuses fails its whole link, so it is found by halving. */
static int attach_together(struct choice *choice, const struct kernel_target *const *targets, size_t count)
{
	if (!count || !attacher_goes_on(choice->attacher, choice->done, choice->count))
		return 0;
	int cause = -link_with_kprobe_multi(choice->attacher, targets, count);

	if (cause == EMFILE || cause == ENOMEM || cause == EPERM)
		return fail_to_attach("kernel functions with kprobe_multi", cause);
	if (cause && count > 1)
		return attach_together(choice, targets, count / 2) ||
				       attach_together(choice, targets + count / 2, count - count / 2)
			       ? -1
			       : 0;
	choice->done += count;
	if (!cause)
		return 0;
	if (is_syscall(*targets) && allows(choice, BACKEND_SYSCALL))
		return link_with_tracepoints(choice->attacher, *targets);
	error_set(STATUS_REFUSED, "cannot trace %s (kprobe_multi: %s)", (*targets)->function->name,
		  describe_refusal(cause));
	return skip_function(choice->attacher, *targets, true);
}

/* If no back end works here, the user needs to hear that, and not that the functions are too many. */
static bool can_attach_any(struct choice *choice)
{
	if (allows(choice, BACKEND_FENTRY) && !choice->fentry_refusal && feature_fentry() == -EPERM)
		choice->fentry_refusal = EPERM;
	if (allows(choice, BACKEND_KPROBE) && !choice->kprobe_refusal)
		choice->kprobe_refusal = prepare_kprobes(choice->attacher);
	return !has_no_backend(choice);
}

static int fail_too_many(const struct choice *choice, uint64_t limit)
{
	error_set(STATUS_BAD_INPUT, "%zu functions are too many to attach one by one: the limit is %" PRIu64,
		  choice->count, limit);
	return fail_hint("narrow the pattern, or allow the wait (about 0.1 s for each) with --max-functions %zu",
			 choice->count);
}

static bool has_return_with_role(const struct plan *plan, const target_list *targets, uint32_t roles)
{
	vec_each(target, targets)
		vec_each(site, &(*target)->sites)
			if ((plan->sites.items[*site].flags & PK_SITE_RETURN) &&
			    (plan->sites.items[*site].roles & roles))
				return true;
	return false;
}

/* Gives 0, or an errno if kprobe_multi is not to be used for these functions. */
static int check_kprobe_multi(const struct choice *choice, const target_list *targets, uint64_t limit)
{
	const struct plan *plan = choice->attacher->plan;
	bool pairs_returns =
		plan->settings.saved_words ||
		has_return_with_role(plan, targets, PK_ROLE_SPAN_END | PK_ROLE_WITHIN_LEAVE | PK_ROLE_PHASE_END);
	bool unwinds_returns = plan->settings.stacks != PK_STACKS_NONE &&
			       has_return_with_role(plan, targets, PK_ROLE_EVENT | PK_ROLE_SPAN_START);
	bool has_stacks = true;
	int refusal = -feature_kprobe_multi();

	if (!refusal && (pairs_returns || unwinds_returns))
		refusal = return_calibration_run(choice->attacher->loader, &has_stacks);
	if (refusal || !unwinds_returns || has_stacks)
		return refusal;
	if (choice->wish != BACKEND_KPROBE_MULTI && targets->count <= limit)
		return EOPNOTSUPP;
	log_warning("this kernel cannot unwind its stack from a kprobe_multi return, so those stacks lack the kernel's "
		    "callers and are marked as truncated; use --span, or --backend fentry");
	return 0;
}

static int attach_functions(struct choice *choice, const target_list *targets)
{
	struct attacher *attacher = choice->attacher;
	uint64_t limit = attacher->plan->request->max_functions ?: DEFAULT_MAX_FUNCTIONS;
	bool wants_multi = choice->wish == BACKEND_KPROBE_MULTI ||
			   (targets->count > MOST_FUNCTIONS_BEFORE_MULTI && allows(choice, BACKEND_KPROBE));
	int multi_refusal = wants_multi ? check_kprobe_multi(choice, targets, limit) : 0;

	choice->count = targets->count;
	if (wants_multi && !multi_refusal)
		return load_kprobe_program(attacher, PROGRAM_KPROBE_MULTI, PROGRAM_KPROBE_MULTI_MISSES)
			       ? -1
			       : attach_together(choice, targets->items, targets->count);
	if (choice->wish == BACKEND_KPROBE_MULTI)
		return fail_system_hint(multi_refusal == EPROTO
						? "leave out --backend"
						: "it needs a kernel built with CONFIG_FPROBE; leave out --backend",
					"cannot use kprobe_multi: %s", describe_refusal(multi_refusal));
	if (targets->count > limit && can_attach_any(choice))
		return fail_too_many(choice, limit);
	vec_each(target, targets)
		if (attacher_goes_on(attacher, choice->done++, choice->count) && attach_one(choice, *target))
			return -1;
	return 0;
}

static int sort_out(struct choice *choice, const struct kernel_target *target, bool prefers_tracepoints,
		    target_list *functions)
{
	if (is_syscall(target) && allows(choice, BACKEND_SYSCALL) &&
	    (prefers_tracepoints || target->function->skip_reason))
		return link_with_tracepoints(choice->attacher, target);
	if (choice->wish == BACKEND_SYSCALL)
		return fail_input_hint("leave out --backend",
				       "--backend syscall cannot trace %s: it is not a system call",
				       target->function->name);
	if (target->function->skip_reason)
		return attach_one(choice, target);
	if (target->function->is_only_countable && !choice->attacher->plan->settings.only_counts) {
		error_set(STATUS_REFUSED, "cannot trace %s (unsafe: the tracer itself calls it, unless it only counts)",
			  target->function->name);
		error_hint("use -c with no filter, gate, key or span");
		return skip_function(choice->attacher, target, true);
	}
	vec_push(&choice->arena, functions, target);
	return 0;
}

static int attach_all(struct choice *choice)
{
	struct attacher *attacher = choice->attacher;
	target_list functions = { 0 };
	size_t syscalls = 0;

	vec_each(target, &attacher->plan->kernel_targets)
		syscalls += is_syscall(target);
	vec_each(target, &attacher->plan->kernel_targets)
		if (sort_out(choice, target, choice->wish == BACKEND_SYSCALL || syscalls > MOST_SYSCALLS_ONE_BY_ONE,
			     &functions))
			return -1;
	return functions.count ? attach_functions(choice, &functions) : 0;
}

int kernel_probes_attach(struct attacher *attacher)
{
	struct choice choice = { .attacher = attacher,
				 .wish = attacher->plan->request->backend,
				 .fentry_refusal = feature_btf() ? ENODATA : 0 };
	int failed = attach_all(&choice);

	arena_free(&choice.arena);
	return failed;
}

uint64_t kernel_probes_missed(const struct attacher *attacher)
{
	uint64_t missed = 0;

	vec_each(link, &attacher->links)
		if (link->is_kprobe)
			missed += kprobe_link_misses(link->descriptor, attacher->misses_program);
	return missed;
}
