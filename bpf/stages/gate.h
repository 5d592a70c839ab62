/*
 * The gate stage. A hit counts only while the switch (--start, --stop) is open, and a thread is inside the --within
 * function. A gate belongs to a thread or a goroutine, to a process or to the whole trace.
 */
#pragma once

#include "core/depth.h"
#include "core/pending_returns.h"
#include "core/thread.h"

/* Farther than this, a stack pointer is taken to be on another stack: a signal handler's or a coroutine's. */
#define SAME_STACK_REACH (64 * 1024)
#define MAX_GO_FRAMES 256

HASH(process_gates, __u32, struct pk_gate);

static __always_inline void add_process_gate(__u32 pid)
{
	struct pk_gate initial = { 0 };

	if (bpf_map_update_elem(&process_gates, &pid, &initial, BPF_NOEXIST) == -E2BIG)
		COUNT(untracked);
}

static __always_inline struct pk_gate *gate_of(struct thread *thread, __u32 pid)
{
	if (settings.gate_reach == PK_GATE_THREAD)
		return thread ? &thread->gate : NULL;
	if (settings.gate_reach == PK_GATE_GLOBAL)
		return &control.gate;
	return bpf_map_lookup_elem(&process_gates, &pid);
}

static __always_inline void leave_within(struct thread *thread, __u32 pid)
{
	struct pk_gate *gate = gate_of(thread, pid);

	if (thread->within_depth && gate)
		__sync_fetch_and_add(&gate->threads_within, -1);
	thread->within_depth = 0;
}

static __always_inline void flip_switch(struct pk_gate *gate, __u32 roles)
{
	bool is_open = gate->is_flipped != settings.switch_starts_open;
	/* A probe that is both the start and the stop toggles. */
	bool opens = (roles & PK_ROLE_GATE_START) && !(is_open && (roles & PK_ROLE_GATE_STOP));

	gate->is_flipped = opens != settings.switch_starts_open;
}

/* The low half of what is saved beside a frame pointer, or 0. */
static __always_inline __u32 return_address_of_frame(__u64 frame_pointer)
{
	__u32 low_half = 0;

	bpf_probe_read_user(&low_half, sizeof(low_half), (const __u64 *)frame_pointer + 1);
	return low_half;
}

/*
 * Handles an entry or a return of the --within function, and gives whether the outermost call has ended. Only that call
 * is tracked, so recursion needs no counter that a skipped return could unbalance.
 */
static __always_inline bool pass_within(struct scratch *scratch, const struct pk_site *site, struct thread *thread,
					struct pk_gate *gate)
{
	bool is_kernel = site->flags & PK_SITE_KERNEL;
	/*
	 * Kernel code moves between a task's stack and an interrupt's, so its depths have no order. And a kprobe sees
	 * the same depth in a function and in its tail callee, so compare the function too.
	 */
	bool is_outermost = is_kernel
				    ? scratch->depth == thread->within_depth && site->address == thread->within_function
				    : thread->within_is_kernel || scratch->depth >= thread->within_depth;

	if (site->roles & PK_ROLE_WITHIN_LEAVE) {
		if (!thread->within_depth || !is_outermost)
			return false;
		leave_within(thread, scratch->pid);
		return true;
	}
	if (!thread->within_depth || is_outermost) {
		if (!thread->within_depth)
			__sync_fetch_and_add(&gate->threads_within, 1);
		thread->within_depth = scratch->depth;
		thread->within_return =
			is_kernel ? 0 : return_address_of_call(scratch, address_of_depth(scratch, scratch->depth));
		if (is_in_goroutine(scratch)) {
			__u64 caller = scratch->registers[REG_FP];
			bool is_on_stack =
				caller >= scratch->goroutine.stack_low && caller < scratch->goroutine.stack_high;

			thread->within_caller = scratch->goroutine.stack_high - caller;
			thread->within_caller_return = is_on_stack ? return_address_of_frame(caller) : 0;
		}
		thread->within_function = site->address;
		thread->within_is_kernel = is_kernel;
	}
	return false;
}

/* Gives whether the hit ends the outermost call of the --within function, which is the root of a call graph. */
GLOBAL int pk_move_gates(struct scratch *scratch, struct pk_site *site)
{
	if (!scratch || !site || (!settings.has_switch && !settings.has_within))
		return false;
	if (settings.gate_reach == PK_GATE_PROCESS)
		add_process_gate(scratch->pid);
	struct thread *thread = find_or_add_owner(scratch);
	struct pk_gate *gate = gate_of(thread, scratch->pid);

	if (!thread || !gate)
		return false;
	if (settings.has_switch && (site->roles & (PK_ROLE_GATE_START | PK_ROLE_GATE_STOP))) {
		flip_switch(gate, site->roles);
		thread->switched_by_kernel = site->flags & PK_SITE_KERNEL;
	}
	if (settings.has_within && (site->roles & (PK_ROLE_WITHIN_ENTER | PK_ROLE_WITHIN_LEAVE)))
		return pass_within(scratch, site, thread, gate);
	return false;
}

#ifdef REG_LR
struct return_search {
	__u64 frame;
	__u32 address, trampoline;
};

static long is_return_address(__u32 index, struct return_search *search)
{
	__u32 low_half;

	return bpf_probe_read_user(&low_half, sizeof(low_half), (const __u64 *)search->frame - 1 - index) ||
	       low_half == search->address || low_half == search->trampoline;
}

/*
 * A call pushes nothing here, and each function chooses where to save its return address. But while the call lasts,
 * that address, or a uretprobe's in its place, is in the link register or between the stack pointer and the frame.
 */
GLOBAL int pk_has_lost_return_address(__u64 frame, __u32 address)
{
	if (!settings.has_within)
		return false;
	struct return_search search = { frame, address, return_trampoline() ?: address };
	__u32 link = kernel_word(user_registers() + REG_LR);
	__u64 words = (frame - kernel_word(user_registers() + REG_SP)) / sizeof(__u64);

	if (link == address || link == search.trampoline || words > SAME_STACK_REACH / sizeof(__u64))
		return false;
	/* The loop counts the step that ends it too, so it gets one to spare. */
	return (__u64)bpf_loop(words + 1, is_return_address, &search, 0) > words;
}

static __always_inline bool has_lost_return_address(const struct thread *thread, __u64 frame)
{
	return pk_has_lost_return_address(frame, thread->within_return);
}
#else
/*
 * Whether a later call has overwritten the return address of the --within call. A uretprobe also does that, twice: with
 * the trampoline's address at the entry, and by the trampoline's own pushes at the return. Neither counts.
 */
static __always_inline bool has_lost_return_address(const struct thread *thread, __u64 frame)
{
	__u32 found = return_address_at(frame);

	if (!thread->within_return || !found || found == thread->within_return)
		return false;
	__u64 trampoline = return_trampoline();

	return found != (__u32)trampoline && kernel_word(user_registers() + REG_IP) - trampoline >= PK_PAGE_SIZE;
}
#endif

struct go_frame_walk {
	struct scratch *scratch;
	__u64 goal, below; /* the last frame pointer before the goal */
};

/* Follows one frame pointer up the goroutine's stack. It leaves 0 for one that leads elsewhere. */
static long climb_go_frame(__u32 step __attribute__((unused)), struct go_frame_walk *walk)
{
	__u64 *pointer = &walk->scratch->goroutine.frame_pointer, below = *pointer;

	walk->below = below;
	bpf_probe_read_user(pointer, sizeof(*pointer), (const void *)below);
	if (*pointer <= below || *pointer >= walk->scratch->goroutine.stack_high)
		*pointer = 0;
	return !*pointer || *pointer >= walk->goal;
}

/*
 * After a recovered panic, later frames can leave the old return address as it was. But Go has frame pointers. While
 * the call lasts, its caller's frame keeps its own return address, and they lead to the call's frame, or straight to
 * its caller's if it has none.
 */
GLOBAL int pk_has_left_go_frame(struct scratch *scratch, __u64 frame, __u64 caller_from_top, __u32 caller_return,
				__u32 own_return)
{
	if (!scratch || !settings.state.follows_goroutines)
		return false;
	struct goroutine_scratch *goroutine = &scratch->goroutine;
	struct go_frame_walk walk = { scratch, .goal = frame - sizeof(__u64) };
	__u32 found = return_address_of_frame(goroutine->stack_high - caller_from_top);

	if (caller_return && found && found != caller_return)
		return true;
	goroutine->frame_pointer = kernel_word(user_registers() + REG_FP);
	if (goroutine->frame_pointer < goroutine->stack_low || goroutine->frame_pointer >= walk.goal)
		return false;
	bpf_loop(MAX_GO_FRAMES, climb_go_frame, &walk, 0);
	/* Where a call pushes nothing, the goal is the caller's frame, and the one below it must be the call's. */
	barrier_var(own_return); /* or clang may pass nothing for it, which the verifier refuses */
	if (!RETURN_ADDRESS_SIZE && goroutine->frame_pointer == walk.goal) {
		found = return_address_of_frame(walk.below);
		return found && found != own_return;
	}
	return goroutine->frame_pointer > walk.goal &&
	       goroutine->frame_pointer != goroutine->stack_high - caller_from_top;
}

/*
 * A longjmp, an exception or a panic leaves the function without returning. Then the stack is shallower than its frame,
 * or a later call has put another return address there.
 */
static __always_inline bool has_escaped(struct scratch *scratch, const struct thread *thread)
{
	__u64 frame = thread->within_is_kernel ? 0 : address_of_depth(scratch, thread->within_depth);

	if (!frame)
		return false;
	__u64 above = kernel_word(user_registers() + REG_SP) - frame;

	return (above > RETURN_ADDRESS_SIZE + CALLEE_POPPED && above < SAME_STACK_REACH) ||
	       has_lost_return_address(thread, frame) ||
	       (frame != thread->within_depth &&
		pk_has_left_go_frame(scratch, frame, thread->within_caller, thread->within_caller_return,
				     thread->within_return));
}

GLOBAL int pk_gate_is_open(struct scratch *scratch)
{
	if (!scratch || (!settings.has_switch && !settings.has_within))
		return true;
	struct thread *thread = find_owner(scratch);
	__u32 pid = scratch->pid;

	if (settings.has_within && thread && has_escaped(scratch, thread))
		leave_within(thread, pid);
	struct pk_gate *gate = gate_of(thread, pid);

	if (settings.has_within && !(gate && gate->threads_within))
		return false;
	return !settings.has_switch || (gate && gate->is_flipped) != settings.switch_starts_open;
}

/* Finds the hit's goroutine, and drops the record that an earlier one left in the same `g`. */
GLOBAL int pk_follow_goroutine(struct scratch *scratch)
{
	if (!scratch || !settings.state.go_count)
		return 0;
	pk_find_goroutine(scratch);
	__u64 key = owners_key(scratch);
	struct thread *thread = is_in_goroutine(scratch) ? bpf_map_lookup_elem(&threads, &key) : NULL;

	if (thread && is_of_ended_goroutine(scratch, thread)) {
		leave_within(thread, scratch->pid);
		bpf_map_delete_elem(&threads, &key);
	}
	return 0;
}

static long forget_if_of_process(void *map, __u64 *key, struct thread *thread, const __u32 *pid)
{
	if (*key >> GOROUTINE_KEY_PID_SHIFT == *pid) {
		leave_within(thread, *pid);
		bpf_map_delete_elem(map, key);
	}
	return 0;
}

/* Nothing tells of a goroutine's end, so the records stay until their process execs or exits. */
static __always_inline void forget_goroutines(__u32 pid)
{
	__u64 marker = goroutine_key(pid, 0);

	if (settings.state.follows_goroutines && bpf_map_lookup_elem(&threads, &marker))
		bpf_for_each_map_elem(&threads, forget_if_of_process, &pid, 0);
}
