/* The stages in order: scope, gate, values, state, span, filter, sink. Every entry point runs these. */
#pragma once

#include "off_cpu.h"
#include "open_calls.h"
#include "stack.h"
#include "state.h"

static __always_inline bool needs_depth(void)
{
	return settings.has_spans || settings.has_within || settings.has_phases;
}

/* What a hit does besides being an event. */
static __always_inline void play_side_roles(struct frame *frame, struct pk_site *site, struct pk_event *event)
{
	frame->ends_root = false;
	if (needs_depth() && (site->flags & PK_SITE_GO))
		frame->depth = go_depth(frame);
	if (settings.has_images && (site->roles & PK_ROLE_IMAGE_LOADED))
		note_image(frame, site);
	if ((settings.has_switch || settings.has_within) && (site->roles & PK_GATE_ROLES))
		pk_move_gates(frame, site);
	if (settings.has_spans && (site->roles & PK_ROLE_RESTART_CLOCK))
		pk_restart_clock(frame, site);
	if (settings.has_spans && (site->roles & PK_ROLE_SPAN_END)) {
		__u64 now = bpf_ktime_get_ns();

		if (end_span(frame, site, event))
			pk_finish_span(frame, site, now);
	}
	if (settings.has_phases && (site->roles & PK_ROLE_PHASE_END))
		pk_end_phase(frame, site->ended_phase, site->flags);
	if (settings.has_phases && (site->roles & PK_ROLE_PHASE_START))
		pk_start_phase(frame, site->started_phase, site->flags);
	if (settings.has_marks && (site->roles & PK_ROLE_MARK))
		pk_set_mark(frame, site);
}

/* The stages before the stack is taken. Gives whether the hit goes on. */
STAGE int pk_admit(struct frame *frame, struct pk_site *site)
{
	if (!frame || !site || settings.only_counts)
		return false;
	struct pk_event *event = event_of(frame);

	if (!event || !is_own_hit(frame, site))
		return false;
	play_side_roles(frame, site, event);
	if (!(site->roles & (PK_ROLE_EVENT | PK_ROLE_SPAN_START)))
		return false;
	clear_event(event);
	if ((settings.has_switch || settings.has_within) && !pk_gate_is_open(frame->pid)) {
		if (settings.has_spans && (site->roles & PK_ROLE_SPAN_START) && !(site->flags & PK_SITE_OFF_CPU))
			pk_start_span(frame, site, true);
		return false;
	}
	event->probe = site->probe;
	event->view = site->view;
	if (settings.max_fetches && site->values.count)
		pk_fill_slots(frame, site->values.first, site->values.count);
	if (settings.part_count)
		pk_fill_state(frame);
	return !settings.test_count || (site->roles & PK_ROLE_SPAN_START) || pk_passes_filter(frame);
}

static __always_inline void note_origin(const struct frame *frame, struct pk_event *event)
{
	const __u32 *comm = (const __u32 *)bpf_get_current_task_btf()->comm;

	event->pid = frame->pid;
	event->tid = frame->tid;
	event->cpu = bpf_get_smp_processor_id();
#pragma unroll
	for (__u32 i = 0; i < PK_COMM_SIZE / sizeof(*comm); i++)
		((__u32 *)event->comm)[i] = comm[i];
}

/* The stages after it. */
STAGE int pk_deliver(struct frame *frame, struct pk_site *site)
{
	if (!frame || !site || settings.only_counts)
		return 0;
	struct pk_event *event = event_of(frame);

	if (!event)
		return 0;
	if (settings.stacks != PK_STACKS_NONE)
		pk_fill_stack(frame);
	if (settings.streams)
		note_origin(frame, event);
	if (settings.has_off_cpu && (site->flags & PK_SITE_OFF_CPU)) {
		start_wait(frame, frame->switch_ns, BPF_ANY);
		return 0;
	}
	if (settings.has_spans && (site->roles & PK_ROLE_SPAN_START))
		return pk_start_span(frame, site, false);
	if (settings.streams)
		event->time_ns = bpf_ktime_get_ns();
	return pk_sink(frame);
}

/* The same stages for a thread that has been off the CPU since before the trace. Its kernel stack is out of reach. */
static __always_inline void start_sleepers_wait(struct frame *frame, const struct pk_sleeper *sleeper, __u64 since)
{
	struct probekit_stack_head *stack = element(&scratch_stacks, frame->number);

	if (!pk_admit(frame, element(&sites, settings.off_cpu_site)) || lacks_copy(frame))
		return;
	if (settings.stacks != PK_STACKS_NONE && stack) {
		stack->kernel_count = stack->user_count = 0;
		pk_fill_stack(frame);
	}
	if (lacks_copy(frame) || !is_still_off_cpu(sleeper))
		return;
	/* A thread that has run meanwhile has started a wait of its own, or is running. */
	if (start_wait(frame, since, BPF_NOEXIST) && is_on_cpu(task_of(frame)))
		drop_wait(sleeper->tid);
}

struct hit {
	struct ids ids;
	struct pk_site *site;
	struct frame *frame;
};

/* Gives whether the entry point should now fill in the frame's registers, and then call finish_hit(). */
static __always_inline bool begin_hit(struct hit *hit, __u64 cookie)
{
	__u32 only_pid = cookie >> 32;

	if (!control.is_live)
		return false;
	hit->ids = current_ids();
	/* A link for one process also fires in a vfork child, which may have a link of its own. */
	if ((only_pid && only_pid != hit->ids.pid) || !in_scope(hit->ids))
		return false;
	hit->site = element(&sites, (__u32)cookie);
	if (!hit->site)
		return false;
	if (settings.has_return_probes && is_return_probe(hit->site))
		watch_return_limit();
	if (settings.only_counts) {
		count_by_probe(hit->site->probe);
		return false;
	}
	hit->frame = claim_frame((__u32)cookie, hit->ids);
	return hit->frame != NULL;
}

static __always_inline void finish_hit(struct hit *hit, void *context, bool wants_kernel_frames)
{
	if (pk_admit(hit->frame, hit->site)) {
		if (settings.stacks != PK_STACKS_NONE)
			walk_in_kernel(context, hit->frame, wants_kernel_frames);
		pk_deliver(hit->frame, hit->site);
	}
	release_frame(hit->frame);
}
