#include "symbolize/kernel_stack.h"

#include <string.h>
#include <sys/param.h>

#include "base/match.h"
#include "base/text.h"

/* The call that ftrace patches into a function ends within this many bytes of its start, and no other call does. */
#define MAX_PATCH_SITE_OFFSET 16

static const char *const tracer_functions[] = {
	"bpf_prog_????????????????*",
	"bpf_trampoline_*",
	"bpf_get_stack*",
	"__bpf_get_stack*",
	"bpf_trace_run*",
	"bpf_prog_run_array*",
	"bpf_overflow_handler*",
	"__bpf_trace_*",
	"__traceiter_*",
	"trace_call_bpf*",
	"perf_trace_*",
	"perf_tp_event*",
	"perf_swevent_*",
	"__perf_event_overflow*",
	"kprobe_*",
	"kretprobe_*",
	"__kretprobe_*",
	"opt_pre_handler*",
	"optimized_callback*",
	"aggr_pre_handler*",
	"fprobe_*",
	"__fprobe_*",
	"rethook_*",
	"arch_rethook_*",
	"ftrace_*call*",
	"ftrace_*trampoline*",
	"ftrace_ops_*",
	"arch_ftrace_ops_*",
	"ftrace_graph_*",
	"ftrace_return_to_handler*",
	"function_graph_enter*",
	"return_to_handler*",
	"uprobe_*",
	"uretprobe_*",
	"__uprobe_*",
	"handler_chain*",
	"handle_swbp*",
};

/* All that is under one of these is the trap that a user probe takes. */
static const char *const uprobe_traps[] = { "uprobe_notify_resume*", "uprobe_handle_trampoline*", "*_sys_uretprobe",
					    "*_sys_uprobe" };

/* These call the tracepoints of system calls, and run only while something is attached there. */
static const char *const tracepoint_callers[] = { "syscall_trace_enter*", "syscall_exit_to_user_mode*",
						  "syscall_exit_work*", "trace_syscall_*" };

static bool is_among(const struct frame *frame, const char *const *patterns, size_t count)
{
	for (size_t i = 0; frame->function && i < count; i++)
		if (glob_matches(patterns[i], frame->function))
			return true;
	return false;
}

size_t kernel_stack_tracer_frames(const struct frame *frames, size_t count)
{
	size_t dropped = 0;

	for (size_t i = 0; i < count; i++) {
		if (is_among(&frames[i], uprobe_traps, COUNT_OF(uprobe_traps)))
			return count;
		if (is_among(&frames[i], tracer_functions, COUNT_OF(tracer_functions)) ||
		    (dropped && is_among(&frames[i], tracepoint_callers, COUNT_OF(tracepoint_callers))))
			dropped = i + 1;
		else if (frames[i].function) /* trampolines are made at run time, and may have no name */
			break;
	}
	return dropped;
}

/* A wait's stack is taken from the scheduler's tracepoint. A sample's starts where it interrupted. */
static size_t frames_that_took_wait(const struct frame *frames, size_t count)
{
	size_t tracer = 0;

	while (tracer < count && is_among(&frames[tracer], tracer_functions, COUNT_OF(tracer_functions)))
		tracer++;
	return tracer < count && text_starts_with(frames[tracer].function ?: "", "__schedule") ? tracer : 0;
}

/* With fexit, a function's entry calls a trampoline, which calls the rest of it: so the function shows twice. */
static size_t drop_trampolines(struct frame *frames, size_t count)
{
	size_t kept = 0;

	for (size_t i = 0; i < count; i++) {
		if (!text_starts_with(frames[i].function ?: "", "bpf_trampoline_"))
			frames[kept++] = frames[i];
		else if (kept && i + 1 < count && frames[i + 1].function &&
			 text_equals(frames[i + 1].function, frames[kept - 1].function ?: ""))
			i++;
	}
	return kept;
}

/* BPF puts the traced function's own address first. No return address is at the very start of a function. */
static bool is_traced_function(const struct frame *frame)
{
	return frame->function && !frame->offset;
}

static bool is_at_patch_site(const struct frame *frame, const struct frame *function)
{
	return frame->function == function->function && frame->offset <= MAX_PATCH_SITE_OFFSET;
}

/* Gives the frame that the stack is to start at, having moved the traced function there if the unwinder missed it. */
static size_t skip_to_traced_function(struct frame *frames, size_t count)
{
	if (!count || !is_traced_function(frames))
		return kernel_stack_tracer_frames(frames, count);
	size_t caller = 1 + kernel_stack_tracer_frames(frames + 1, count - 1);

	if (caller < count && is_at_patch_site(&frames[caller], frames))
		return caller;
	frames[caller - 1] = frames[0];
	return caller - 1;
}

bool kernel_stack_lacks_callers(const struct frame *frames, size_t count)
{
	return count == 1 && is_traced_function(frames);
}

size_t kernel_stack_name(struct kernel_symbols *symbols, const struct probekit_stack_head *head, bool is_for_profile,
			 struct frame *frames)
{
	size_t count = MIN(head->kernel_count, PROBEKIT_MAX_KERNEL_FRAMES);
	struct kernel_symbol symbol;

	for (size_t i = 0; i < count; i++) {
		frames[i] = (struct frame){ .file = "[kernel]", .offset = head->kernel[i], .is_kernel = true };
		if (kernel_symbols_find(symbols, head->kernel[i] - (i > 0), &symbol)) {
			frames[i].function = symbol.name;
			frames[i].offset -= symbol.address;
		}
	}
	size_t dropped = is_for_profile ? frames_that_took_wait(frames, count) : skip_to_traced_function(frames, count);
	memmove(frames, frames + dropped, (count - dropped) * sizeof(*frames));
	return drop_trampolines(frames, count - dropped);
}
