/*
 * The user's classifier. user/loader/classifier_join.c puts its code in the place of pk_classify(). The sample is
 * the only pointer that it gets, and its code may name no map but its own, so it can reach nothing else of ours. Its
 * reads of user memory, and its calls of bpf_loop(), become calls of the functions here.
 */
#pragma once

#include "core/fetch.h"
#include "stages/state/space.h"

/* Called by the user's code alone, so the compiler must keep them whole, and assume nothing of their arguments. */
#define FOR_CLASSIFIER static __noinline __attribute__((used))

/*
 * A classifier's reads are not given the scratch, so these go by the running task. Unless they are volatile, clang
 * splits them into variables whose BTF Linux 6.1 refuses.
 */
static volatile struct {
	__u64 task;
	__u32 scratch;
} acting_for_sleeper;

static volatile struct {
	__u64 task, address;
} last_failed_read;

static __always_inline const void *classifiers_memory(__u64 address, __u64 size)
{
	if (!settings.has_off_cpu || acting_for_sleeper.task != bpf_get_current_task())
		return (const void *)address;
	const struct scratch *scratch = element(&scratches, acting_for_sleeper.scratch);

	return scratch ? user_memory(scratch, address, size) : NULL;
}

static __always_inline long note_if_failed(long result, const void *address)
{
	if (result < 0) {
		last_failed_read.task = bpf_get_current_task();
		last_failed_read.address = (__u64)address;
	}
	return result;
}

FOR_CLASSIFIER long pk_read_for_classifier(void *to, __u64 size, __u64 address)
{
	const void *from = classifiers_memory(address, size);

	return bpf_probe_read_user(to, size, from) ? note_if_failed(bpf_copy_from_user(to, size, from), from) : 0;
}

FOR_CLASSIFIER long pk_read_string_for_classifier(void *to, __u64 size, __u64 address)
{
	const void *from = classifiers_memory(address, size);
	long copied = bpf_probe_read_user_str(to, size, from);

	if (copied < 0 && fault_in((__u64)from)) {
		copied = bpf_probe_read_user_str(to, size, from);
		if (copied < 0 && fault_in((__u64)from + size - 1))
			copied = bpf_probe_read_user_str(to, size, from);
	}
	/* Linux 6.1 and 6.12 leave the terminator out of the count when the string is empty. */
	return note_if_failed(copied, from) ?: size != 0;
}

static volatile __u64 loops_cut_short;

/* The kernel allows millions of rounds, which would stall the target, and at a sample its whole CPU. */
FOR_CLASSIFIER long pk_loop_for_classifier(__u32 rounds, void *callback, void *context, __u64 flags)
{
	long done = bpf_loop(rounds > PROBEKIT_MAX_LOOP_ROUNDS ? PROBEKIT_MAX_LOOP_ROUNDS + 1 : rounds, callback,
			     context, flags);

	if (done > PROBEKIT_MAX_LOOP_ROUNDS)
		__sync_fetch_and_add(&loops_cut_short, 1);
	return done;
}

/* It is weak, so that the compiler assumes nothing of what it does. Its calls keep those three in each program. */
GLOBAL __weak int pk_classify(struct probekit_sample *sample)
{
	if (!sample || !settings.state.has_classifier)
		return PROBEKIT_UNKNOWN;
	return (int)(pk_read_for_classifier(sample->state, 1, 0) + pk_read_string_for_classifier(sample->state, 1, 0) +
		     pk_loop_for_classifier(0, NULL, NULL, 0));
}

static __noinline __attribute__((used)) int pk_call_classifier(void)
{
	struct state_space *space = element(&state_spaces, 0);

	return space ? pk_classify(&space->sample) : 0;
}

/* Never run. It shows what the verifier makes of the classifier, with the least room that any program leaves it. */
SEC("template") int pk_try_classifier(const void *arguments __attribute__((unused)))
{
	volatile __u64 used_by_callers[24];

	used_by_callers[0] = 0;
	asm volatile("" : : "r"(used_by_callers));
	return pk_call_classifier() & 0;
}

GLOBAL int pk_prepare_sample(struct scratch *scratch)
{
	struct state_space *space = scratch && settings.state.has_classifier ? space_of(scratch) : NULL;

	if (!space)
		return 0;
	for (__u32 i = 0; i < settings.state.variable_count && i < PROBEKIT_MAX_VARIABLES; i++) {
		struct pk_fetch *fetch = element(&fetches, settings.state.variables[i]);
		__u64 is_found = ~(__s64)pk_fetch(scratch, fetch) >> 63;

		/* Without a branch, which would double the verifier's paths at each variable. */
		space->sample.addresses[i] = scratch->fetch.word & is_found;
	}
	space->sample.pid = scratch->pid;
	space->sample.tid = scratch->tid;
	space->sample.time_ns = bpf_ktime_get_ns();
	space->sample.stored_text = 0;
	space->sample.state[0] = '\0';
	return 0;
}

/* Leaves the outcome in the hit's space. */
static __always_inline void run_classifier(struct scratch *scratch)
{
	struct state_space *space = space_of(scratch);

	if (!space)
		return;
	space->verdict = PROBEKIT_UNKNOWN;
	if (is_for_sleeper(scratch)) {
		/* Only the tracer's own thread has copies of another task's memory, as it starts the waits. */
		if (!settings.has_off_cpu || scratch->site != settings.off_cpu_site ||
		    settings.state.classifier_asks_about_task)
			return;
		acting_for_sleeper.scratch = scratch->number;
		acting_for_sleeper.task = bpf_get_current_task();
	}
	pk_prepare_sample(scratch);
	__u64 cut_before = loops_cut_short;
	int verdict = pk_classify(&space->sample);

	/* Another CPU's loop can make this one unknown too, which errs on the safe side. */
	space->verdict = loops_cut_short == cut_before ? verdict : PROBEKIT_UNKNOWN;
	if (is_for_sleeper(scratch))
		acting_for_sleeper.task = 0;
	if (last_failed_read.task == bpf_get_current_task()) {
		scratch->memory.failed_address = last_failed_read.address;
		last_failed_read.task = 0;
	}
}
