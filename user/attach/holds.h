/*
 * A hold keeps a thread of the target at a probe until the tracer has probed the code that its process has just loaded.
 * The thread takes a ticket, sends a control event, and waits in a sleepable BPF program until we hand the ticket back.
 *
 * So a held thread is still inside the kernel's uprobe handler, and the kernel waits for handlers to finish:
 *
 * - Before Linux 6.12, handler_chain() keeps the uprobe's register_rwsem for reading, and uprobe_register() needs it
 * for writing. Making a link on that instruction waits for the held thread.
 * - Closing a link waits for an RCU Tasks Trace grace period, which every sleepable program delays. So it waits for all
 *   held threads, wherever they are held.
 *
 * The held thread is waiting for us at the same time. To break that deadlock, we give holds a deadline around each such
 * call. BPF counts each hold that is cut short, and the user is warned that hits may be missing.
 */
#pragma once

#include <linux/types.h>
#include <stdint.h>

#include "records.h"

/* Every hold ends at that time on the monotonic clock, until holds_clear_deadline(). */
static inline void holds_set_deadline(volatile struct pk_control *control, uint64_t deadline_ns)
{
	control->holds_end_ns = deadline_ns;
}

static inline void holds_clear_deadline(volatile struct pk_control *control)
{
	control->holds_end_ns = 0;
}

/* Lets the thread go on. BPF stops holding threads when the tracer seems stuck, so this also turns holds on again. */
static inline void holds_release(volatile struct pk_control *control, uint32_t ticket)
{
	control->released_tickets[ticket % PK_HOLD_SLOTS] = ticket;
	control->holds_are_off = false;
}
