/* What a debug register's trap does before it becomes a hit. */
#pragma once

#include "watchpoints/cells.h"

/*
 * Gives whether the cell is still at that address. A perf event can be out of date: it was inherited from another
 * thread, or a pointer has changed. Then, and at each store to a pointer, user space may have events to move.
 */
GLOBAL int pk_cell_is_at(__u32 number, __u64 address)
{
	struct scratch *scratch = settings.cell_count ? claim_scratch(0, current_ids()) : NULL;

	if (!scratch)
		return false;
	bool is_there = address_of_cell(scratch, number) == address;

	if (!is_there || !cell_numbered(number)->site_count) {
		pk_read_cells(scratch, (__u64)current_task());
		__u32 unwatched = unwatched_cells(&scratch->watch.cells, false);

		if (unwatched)
			tell_of_thread(PK_CONTROL_WATCH_MOVE, current_task(), unwatched);
	}
	release_scratch(scratch);
	return is_there;
}

/*
 * Gives the cell's number if a watched variable was stored to, and otherwise -1. The last value is kept even for a thread
 * out of scope. It is a function of its own, so that the stages do not run on top of its stack.
 */
GLOBAL int pk_take_trap(__u64 kernel_context, struct store *store)
{
	if (!store || !settings.cell_count)
		return -1;
	struct bpf_perf_event_data_kern *data = (struct bpf_perf_event_data_kern *)kernel_context;
	struct perf_event___breakpoint *event = BPF_CORE_READ(data, event);
	__u64 address = BPF_CORE_READ(event, attr.bp_addr);
	__u32 number = PK_MARKED_CELL(BPF_CORE_READ(event, attr.sig_data));
	const volatile struct pk_cell *cell = cell_numbered(number);
	bool may_move = cell->is_thread_local || cell->is_behind_pointer || !cell->site_count;

	__sync_fetch_and_add(&control.watch.traps, 1);
	if ((may_move && !pk_cell_is_at(number, address)) || !cell->site_count)
		return -1;
	read_store(store, cell, address, BPF_CORE_READ(event, attr.config));
	return (int)number;
}

static __always_inline void take_store(struct scratch *scratch, const struct store *store)
{
	scratch->registers[PK_STORED_VALUE] = store->value;
	scratch->registers[PK_PREVIOUS_VALUE] = store->previous;
	scratch->missing_registers = (store->has_value ? 0 : 1ULL << PK_STORED_VALUE) |
				     (store->has_previous ? 0 : 1ULL << PK_PREVIOUS_VALUE);
	scratch->depth = kernel_word(user_registers() + REG_SP);
}
