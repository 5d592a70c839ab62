/*
 * Which goroutine a thread is working for. Go's runtime keeps the running `g` in a thread-local slot. That may be the
 * thread's own `g0`, as in a call to C or a signal handler, so we go through the thread's `m` to `m.curg`. Go's own
 * profiler does the same, in sigprof().
 */
#pragma once

#include "core/bases.h"

/* A `g` starts with the bounds of its stack. */
#define G_STACK_LOW 0
#define G_STACK_HIGH 8

static __always_inline bool load_pointer(struct scratch *scratch, __u64 address)
{
	return pk_load(scratch, address, sizeof(__u64), true);
}

static __always_inline const volatile struct pk_go_runtime *go_runtime(__u64 number)
{
	return &settings.state.go[at_most(number, PK_MAX_RUNTIMES - 1)];
}

/* Leaves the running `g`, or 0, in scratch->memory.word. It follows pk_find_image(). */
static __always_inline bool load_running_g(struct scratch *scratch, const volatile struct pk_go_runtime *runtime)
{
	__u64 thread = thread_pointer(task_of(scratch), false), slot = runtime->g_slot;

	if (runtime->slot_kind == PK_GO_SLOT_IN_GOT) {
		if (!load_pointer(scratch, scratch->fetch.base + slot))
			return false;
		slot = scratch->memory.word;
	}
	scratch->memory.word = 0;
	if (thread && runtime->slot_kind != PK_GO_SLOT_NONE)
		return load_pointer(scratch, thread + slot);
#ifdef __TARGET_ARCH_arm64
	/* Without cgo there are no thread-locals, and no C code that could use the register for something else. */
	if (runtime->slot_kind == PK_GO_SLOT_NONE)
		scratch->memory.word = kernel_word(user_registers_of(scratch) + REG_GOROUTINE);
#endif
	return true;
}

static __always_inline enum goroutine_search read_goroutine(struct scratch *scratch,
							    const volatile struct pk_go_runtime *runtime)
{
	struct goroutine_scratch *found = &scratch->goroutine;

	if (!load_running_g(scratch, runtime) ||
	    (scratch->memory.word && !load_pointer(scratch, scratch->memory.word + runtime->g_m)) ||
	    (scratch->memory.word && !load_pointer(scratch, scratch->memory.word + runtime->m_curg)))
		return GOROUTINE_UNREADABLE;
	found->address = scratch->memory.word;
	if (!found->address)
		return GOROUTINE_NONE;
	if (!settings.state.follows_goroutines)
		return GOROUTINE_FOUND;
	if (!load_pointer(scratch, found->address + runtime->g_goid))
		return GOROUTINE_UNREADABLE;
	found->id = scratch->memory.word;
	found->stack_low = load_pointer(scratch, found->address + G_STACK_LOW) ? scratch->memory.word : 0;
	found->stack_high = load_pointer(scratch, found->address + G_STACK_HIGH) ? scratch->memory.word : 0;
	return GOROUTINE_FOUND;
}

/* Fills in scratch->goroutine. */
GLOBAL int pk_find_goroutine(struct scratch *scratch)
{
	if (!scratch || !settings.state.go_count)
		return 0;
	scratch->goroutine.search = GOROUTINE_NOT_GO;
	for (__u32 i = 0; i < settings.state.go_count; i++) {
		if (pk_find_image(scratch, go_runtime(i)->image)) {
			scratch->goroutine.runtime = i;
			scratch->goroutine.search = read_goroutine(scratch, go_runtime(i));
			break;
		}
	}
	return 0;
}

/* Whether the hit's marks, phases and gates are a goroutine's, and not the thread's. */
static __always_inline bool is_in_goroutine(const struct scratch *scratch)
{
	return settings.state.follows_goroutines && scratch->goroutine.search == GOROUTINE_FOUND;
}

static __always_inline bool has_lost_goroutine(const struct scratch *scratch)
{
	return settings.state.follows_goroutines && scratch->goroutine.search == GOROUTINE_UNREADABLE;
}
