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

/* These two are functions of their own, so that the stages do not run on top of their stack. */
GLOBAL int pk_identify_store(__u64 kernel_context, struct store *store)
{
	if (!store || !settings.cell_count)
		return 0;
	struct bpf_perf_event_data_kern *data = (struct bpf_perf_event_data_kern *)kernel_context;
	struct perf_event___breakpoint *event = BPF_CORE_READ(data, event);

	store->address = BPF_CORE_READ(event, attr.bp_addr);
	store->shared = BPF_CORE_READ(event, attr.config);
	store->cell = PK_MARKED_CELL(BPF_CORE_READ(event, attr.sig_data));
	__sync_fetch_and_add(&control.watch.traps, 1);
	return 0;
}

GLOBAL int pk_read_store(struct store *store)
{
	if (store && settings.cell_count)
		read_store(store, cell_numbered(store->cell), store->address, store->shared);
	return 0;
}

/* Gives the cell if a watched variable was stored to. The last value is kept even for a thread out of scope. */
static __always_inline const volatile struct pk_cell *take_trap(const void *context, struct store *store)
{
	/* The verifier redirects loads from the context, but a helper reads the kernel's own struct. */
	pk_identify_store(kernel_word(&context), store);
	const volatile struct pk_cell *cell = cell_numbered(store->cell);
	bool may_move = cell->is_thread_local || cell->is_behind_pointer || !cell->site_count;

	/* Also where the pointer has left, as it may come back. */
	if (cell->site_count)
		pk_read_store(store);
	return (!may_move || pk_cell_is_at(store->cell, store->address)) && cell->site_count ? cell : NULL;
}

static __always_inline void take_store(struct scratch *scratch, const struct store *store)
{
	scratch->registers[PK_STORED_VALUE] = store->value;
	scratch->registers[PK_PREVIOUS_VALUE] = store->previous;
	scratch->missing_registers = (store->has_value ? 0 : 1ULL << PK_STORED_VALUE) |
				     (store->has_previous ? 0 : 1ULL << PK_PREVIOUS_VALUE);
	scratch->depth = kernel_word(user_registers() + REG_SP);
}
