/* Steps from a frame to its caller's, over a copy of a thread's registers and stack. */
#pragma once

#include "snapshot.h"
#include "symbolize/unwind_rule.h"

struct unwinder {
	const struct pk_snapshot *snapshot;
	const struct arch *arch;
	uint64_t pc;
	uint64_t registers[UNWIND_REGISTERS];
	uint32_t known;	  /* a bit for each register */
	bool is_on_chain; /* the last step was by frame pointer */
};

enum unwind_result {
	UNWIND_STEPPED,
	UNWIND_OUTERMOST, /* there is no caller */
	UNWIND_LOST,
};

void unwinder_start(struct unwinder *unwinder, const struct pk_snapshot *snapshot);
enum unwind_result unwind_by_rule(struct unwinder *unwinder, const struct unwind_rule *rule);
enum unwind_result unwind_by_frame_pointer(struct unwinder *unwinder);
/* From code that has just been called, and has not touched the stack. */
enum unwind_result unwind_from_entry(struct unwinder *unwinder);
