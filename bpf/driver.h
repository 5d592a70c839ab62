/*
 * The driver: the one place that calls the stages. No stage calls another. A hit goes through
 *
 *     scope -> [bookkeeping] -> gate -> values -> state -> filter -> stack -> sink
 *
 * The start of a span skips the filter, and its event is stored in place of going to the sink. Bookkeeping is what a
 * hit does for later ones, even behind a closed gate: it saves arguments, moves gates, ends a span, and sets phases and
 * marks. The end of a span takes the stored event back, and that goes through
 *
 *     values (those of the end) -> filter -> sink
 *
 * The driver is inlined in each entry point, so it takes none of the verifier's eight call frames. Two kinds of
 * constant specialise it: the settings, by which the verifier removes what a trace does not use, and the `variant`
 * (include/variants.h), by which the compiler does.
 */
#pragma once

#include "core/sched.h"
#include "find_sleepers.h"
#include "stack/stack.h"
#include "stages/entry_arguments.h"
#include "stages/filter.h"
#include "stages/gate.h"
#include "stages/scope.h"
#include "stages/sink.h"
#include "stages/span.h"
#include "stages/state.h"
#include "stages/values.h"
#include "unfinished.h"
#include "variants.h"

static __always_inline bool uses(const enum pk_variant variant, const enum pk_feature feature)
{
	return (variant & feature) && pk_needs(&settings, feature);
}

/* The verifier checks inlined code anew at each round of a loop, so only short lists can afford it. */
static __always_inline bool inlines(const enum pk_variant variant)
{
	return !(variant & PK_FEATURE_LONG_LISTS);
}

struct hit {
	struct ids ids;
	struct pk_site *site;
	struct scratch *scratch;
	bool is_in_scope; /* if not, all that it can do is end a span */
};

static __always_inline bool counts(const struct hit *hit)
{
	return !settings.has_ends_anywhere || hit->is_in_scope;
}

static __always_inline bool ends_anywhere(__u32 site_number)
{
	const struct pk_site *site = settings.has_ends_anywhere ? element(&sites, site_number) : NULL;

	return site && (site->flags & PK_SITE_ENDS_ANYWHERE);
}

static __always_inline bool claim_hit(struct hit *hit, __u32 site)
{
	hit->site = element(&sites, site);
	if (!hit->site)
		return false;
	if (settings.has_return_probes && is_return_probe(hit->site))
		watch_return_limit();
	if (settings.only_counts) {
		count_by_probe(hit->site->probe);
		return false;
	}
	hit->scratch = claim_scratch(site, hit->ids);
	return hit->scratch != NULL;
}

/* Gives whether the entry point should now fill in the scratch's registers, and then call run_stages(). */
static __always_inline bool begin_hit(struct hit *hit, __u64 cookie)
{
	__u32 only_pid = cookie >> 32;

	if (!control.is_live)
		return false;
	hit->ids = current_ids();
	/* A link for one process also fires in a vfork child, which may have a link of its own. */
	if (only_pid && only_pid != hit->ids.pid)
		return false;
	hit->is_in_scope = in_scope(hit->ids);
	return (hit->is_in_scope || ends_anywhere((__u32)cookie)) && claim_hit(hit, (__u32)cookie);
}

/*
 * The same for a hit that is about another task, as a wakeup is about the task that it wakes. The scope, the ids and
 * the name are that task's. Its memory and its stack are out of reach. This needs settings.has_subjects.
 */
static __always_inline bool begin_hit_for(struct hit *hit, __u32 site, struct task_struct *subject)
{
	if (!control.is_live)
		return false;
	hit->ids = (struct ids){ pid_of(subject), tid_of(subject) };
	hit->is_in_scope = has_scope_bit(hit->ids) && (!settings.cgroup_id || pk_task_in_cgroup((__u64)subject));
	if (!(hit->is_in_scope || ends_anywhere(site)) || !claim_hit(hit, site))
		return false;
	if (subject != current_task())
		act_for_sleeper(hit->scratch, subject);
	return true;
}

static __always_inline bool is_about_another(const struct scratch *scratch)
{
	return settings.has_subjects && scratch->sleeper;
}

/* The stages for the event of a span that has ended. */
static __always_inline void finish_span(const struct hit *hit, const enum pk_variant variant, struct pk_event *event,
					__u64 end_ns, bool is_root)
{
	set_duration(event, end_ns);
	fill_values(hit->scratch, event, &hit->site->end_values, inlines(variant));
	/* In a call graph only the root is filtered, and user space applies its verdict to the calls under it. */
	bool passes = (settings.has_graph && !is_root) || passes_filter(hit->scratch, event, inlines(variant));

	if (settings.has_graph && is_root)
		event->flags |= passes ? PK_EVENT_ROOT : PK_EVENT_ROOT | PK_EVENT_REJECTED;
	if (passes || settings.has_graph)
		sink(hit->scratch, event, inlines(variant));
}

static __always_inline bool needs_depth(const enum pk_variant variant)
{
	return uses(variant, PK_FEATURE_SPANS) || (uses(variant, PK_FEATURE_GATES) && settings.has_within) ||
	       (uses(variant, PK_FEATURE_STATE) && settings.has_phases);
}

static __always_inline void do_bookkeeping(const struct hit *hit, const enum pk_variant variant, struct pk_event *event)
{
	struct scratch *scratch = hit->scratch;
	struct pk_site *site = hit->site;
	bool ends_root = false;

	if (needs_depth(variant) && (site->flags & PK_SITE_GO))
		scratch->depth = go_depth(scratch);
	carry_arguments(scratch, site);
	if (settings.has_images && (site->roles & PK_ROLE_IMAGE_LOADED))
		note_image(scratch, site);
	if (uses(variant, PK_FEATURE_GATES) && (site->roles & PK_GATE_ROLES) && counts(hit))
		ends_root = pk_move_gates(scratch, site);
	if (uses(variant, PK_FEATURE_SPANS) && (site->roles & PK_ROLE_RESTART_CLOCK))
		pk_restart_clock(scratch, site);
	if (uses(variant, PK_FEATURE_SPANS) && (site->roles & PK_ROLE_SPAN_END) &&
	    end_span(scratch, site, event, counts(hit))) {
		if (settings.unfinished != PK_UNFINISHED_ONLY)
			finish_span(hit, variant, event, scratch->span.hit_ns, ends_root);
		if (uses(variant, PK_FEATURE_UNFINISHED))
			release_snapshot(event);
	}
	if (uses(variant, PK_FEATURE_STATE) && counts(hit))
		update_state(scratch, site);
}

/* The stages before the stack is taken. Gives whether the event goes on. */
static __always_inline bool build_event(const struct hit *hit, const enum pk_variant variant, struct pk_event *event)
{
	struct scratch *scratch = hit->scratch;
	struct pk_site *site = hit->site;

	if (!is_own_hit(scratch, site))
		return false;
	if ((uses(variant, PK_FEATURE_GATES) || uses(variant, PK_FEATURE_STATE)) && settings.state.go_count)
		pk_follow_goroutine(scratch);
	do_bookkeeping(hit, variant, event);
	if (!(site->roles & (PK_ROLE_EVENT | PK_ROLE_SPAN_START)) || !counts(hit))
		return false;
	clear_event(event);
	if (uses(variant, PK_FEATURE_GATES) && !pk_gate_is_open(scratch)) {
		if (uses(variant, PK_FEATURE_SPANS) && (site->roles & PK_ROLE_SPAN_START) &&
		    !(site->flags & PK_SITE_OFF_CPU))
			pk_start_span(scratch, site, true);
		return false;
	}
	event->probe = site->probe;
	event->view = site->view;
	fill_values(scratch, event, &site->values, inlines(variant));
	if (uses(variant, PK_FEATURE_STATE))
		pk_fill_state(scratch);
	return (site->roles & PK_ROLE_SPAN_START) || passes_filter(scratch, event, inlines(variant));
}

/* The stages after it. */
static __always_inline void deliver_event(const struct hit *hit, const enum pk_variant variant, struct pk_event *event)
{
	struct task_struct *task = (struct task_struct *)hit->scratch->sleeper;

	if (settings.streams)
		note_origin(hit->scratch, event);
	if (settings.streams && is_about_another(hit->scratch))
		bpf_core_read(event->comm, PK_COMM_SIZE, &task->comm);
	if (uses(variant, PK_FEATURE_WAITS) && (hit->site->flags & PK_SITE_OFF_CPU)) {
		start_wait(hit->scratch, hit->scratch->switch_ns, BPF_ANY);
	} else if (uses(variant, PK_FEATURE_SPANS) && (hit->site->roles & PK_ROLE_SPAN_START)) {
		pk_start_span(hit->scratch, hit->site, false);
	} else {
		if (settings.streams)
			event->time_ns = bpf_ktime_get_ns();
		sink(hit->scratch, event, inlines(variant));
	}
}

static __always_inline void run_stages_keeping_scratch(const struct hit *hit, const enum pk_variant variant,
						       void *context, bool wants_kernel_frames)
{
	struct pk_event *event = event_of(hit->scratch);

	if (event && build_event(hit, variant, event)) {
		if (uses(variant, PK_FEATURE_STACKS) && !is_about_another(hit->scratch)) {
			walk_in_kernel(context, hit->scratch, wants_kernel_frames);
			pk_fill_stack(hit->scratch);
		}
		deliver_event(hit, variant, event);
	}
	if (uses(variant, PK_FEATURE_UNFINISHED))
		report_abandoned(hit->scratch);
	if (settings.has_subjects)
		hit->scratch->sleeper = 0;
}

/* Takes a hit from begin_hit() to its end. `context` is the entry point's argument. */
static __always_inline void run_stages(const struct hit *hit, const enum pk_variant variant, void *context,
				       bool wants_kernel_frames)
{
	run_stages_keeping_scratch(hit, variant, context, wants_kernel_frames);
	release_scratch(hit->scratch);
}
