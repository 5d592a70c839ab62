/*
 * The table is wrong wherever assembly has loaded the stack pointer, and Go flags such functions (SPWRITE). Its own
 * traceback knows some by name, and stops at the rest. We do the same, but only from the instruction that loads it.
 */
#include "binary/unwind/go_rows.h"

#include <sys/param.h>

#include "arch/unwinding.h"
#include "base/text.h"
#include "binary/go/pc_table.h"
#include "binary/go/runtime.h"
#include "binary/unwind/signal_rows.h"

#define FLAG_TOP_FRAME 1
#define FLAG_WRITES_SP 2
#define MAX_TRAMPOLINE_SIZE 32

struct reading {
	struct binary *file;
	struct unwind_rows *rows;
	struct arch_unwinding unwinding;
	struct step_decoder *decoder; /* or NULL */
	bool knows_runtime;
};

static const struct special_function {
	const char *name;
	enum pk_rule_kind after_switch; /* PK_RULE_NOT_CODE if it is like any other in that */
	uint8_t flags;
	bool has_caller; /* though it is flagged as the top frame */
} special_functions[] = {
	{ "runtime.systemstack", .after_switch = PK_RULE_GO_SYSTEM_CALLER },
	{ "runtime.asmcgocall", .after_switch = PK_RULE_GO_SYSTEM_CALLER },
	{ "runtime.morestack", .after_switch = PK_RULE_GO_MORESTACK },
	{ "runtime.cgocallback", .after_switch = PK_RULE_GO_CALLBACK },
	{ "runtime.mcall", .after_switch = PK_RULE_OUTERMOST },
	{ "runtime.schedule", .flags = PK_RULE_LEAVES_GOROUTINE },
	/* A signal handler makes it look as if the interrupted code had called these. */
	{ "runtime.asyncPreempt", .flags = PK_RULE_INTERRUPTS },
	{ "runtime.sigpanic0", .flags = PK_RULE_INTERRUPTS },
	{ "runtime.sigpanic", .flags = PK_RULE_INTERRUPTS },
	{ "runtime.sigtramp", .has_caller = true },
};

static struct special_function special_facts(const struct go_function *function)
{
	for (size_t i = 0; i < COUNT_OF(special_functions) && !function->is_wrapper; i++)
		if (text_equals(function->name, special_functions[i].name))
			return special_functions[i];
	return (struct special_function){ 0 };
}

/* Go saves no register for its caller but the frame pointer. */
static struct pk_unwind_rule rule_for_frame(const struct arch *arch, int32_t frame_size, uint8_t flags)
{
	int word = arch->word_size;
	struct pk_unwind_rule rule =
		rule_after_call(arch, arch->registers.sp, frame_size + (arch->has_link_register ? 0 : word));

	rule.flags = flags;
	rule.saved[PK_FOLLOWED_SPARE] = saved_at(PK_SAVED_LOST, 0);
	if (frame_size && arch->has_link_register)
		rule.return_address = saved_at(PK_SAVED_AT_CFA, -frame_size);
	if (frame_size)
		rule.saved[PK_FOLLOWED_FP] =
			saved_at(PK_SAVED_AT_CFA, arch->has_link_register ? -frame_size - word : -2 * word);
	if (word == sizeof(uint32_t))
		rule.saved[PK_FOLLOWED_FP] = saved_at(PK_SAVED_LOST, 0);
	return rule;
}

/* How far a function that loads the stack pointer has got, in the order of its instructions. */
struct switch_state {
	enum pk_rule_kind kind; /* for the instructions that run on the other stack */
	bool has_switched;
	bool has_linked_frame; /* the frame pointer points to it */
};

static struct pk_unwind_rule rule_in_switcher(const struct reading *reading, const struct switch_state *state,
					      int32_t frame_size)
{
	const struct arch *arch = reading->file->arch;
	struct pk_unwind_rule rule = rule_for_frame(arch, frame_size, 0);

	if (!state->has_switched)
		return rule;
	if (state->kind == PK_RULE_OUTERMOST)
		return rule_of_kind(PK_RULE_OUTERMOST);
	if (state->kind && reading->knows_runtime) {
		rule.kind = state->kind;
		return rule;
	}
	if (state->kind || !state->has_linked_frame)
		return rule_of_kind(PK_RULE_UNKNOWN);
	/* As in the functions that call the vDSO. */
	rule.base = arch->registers.fp;
	rule.cfa_offset = 2 * arch->word_size;
	return rule;
}

static void follow_step(struct switch_state *state, const struct stack_step *step, int32_t frame_size)
{
	bool pops_frame = step->loaded == PK_FOLLOWED_FP && state->has_linked_frame;

	if (step->fp_change == FP_FROM_SP)
		state->has_linked_frame = frame_size > 0;
	if (step->sp_change == SP_IS_LOST)
		state->has_switched = state->kind != PK_RULE_GO_CALLBACK || !state->has_switched;
	if (pops_frame)
		state->has_switched = false;
	/* What follows the first return is the path for a caller that was on the system stack already. */
	if (step->flow == FLOW_RETURN && state->kind == PK_RULE_GO_SYSTEM_CALLER)
		*state = (struct switch_state){ .has_linked_frame = state->has_linked_frame };
	/* And in the functions that call the vDSO, it is the system call that is made where there is none. */
	else if (step->flow == FLOW_RETURN && !state->kind)
		state->has_switched = true;
}

static void add_switcher(struct reading *reading, const struct go_function *function, struct go_pc_cursor sizes,
			 enum pk_rule_kind kind)
{
	struct switch_state state = { .kind = kind };
	struct stack_step step;

	if (!reading->decoder) {
		unwind_rows_add(reading->rows, function->address, function->address + function->size,
				rule_of_kind(kind == PK_RULE_OUTERMOST ? kind : PK_RULE_UNKNOWN));
		return;
	}
	while (go_pc_next(&sizes)) {
		for (uint64_t at = sizes.start; at < MIN(sizes.end, function->address + function->size);
		     at += step.size) {
			reading->unwinding.decode(reading->decoder, at, &step);
			unwind_rows_add(reading->rows, at, at + step.size,
					rule_in_switcher(reading, &state, sizes.value));
			follow_step(&state, &step, sizes.value);
		}
	}
}

static void add_function(struct reading *reading, const struct go_function *function)
{
	struct binary *file = reading->file;
	struct go_pc_cursor sizes = go_pc_begin(file, function, go_record_of(file, function).stack_sizes);
	struct special_function special = special_facts(function);
	uint64_t start = function->address, end = start + function->size;

	if (text_starts_with(function->name, "runtime.sigreturn") && !function->is_wrapper)
		signal_rows_add(file, (struct address_range){ start - 1, MIN(end, start + MAX_TRAMPOLINE_SIZE) },
				reading->rows);
	else if ((function->flags & FLAG_TOP_FRAME) && !special.has_caller)
		unwind_rows_add(reading->rows, start, end, rule_of_kind(PK_RULE_OUTERMOST));
	else if (function->flags & FLAG_WRITES_SP)
		add_switcher(reading, function, sizes, special.after_switch);
	else
		while (go_pc_next(&sizes) && sizes.start < end && sizes.value >= 0 && sizes.value < INT32_MAX / 2)
			unwind_rows_add(reading->rows, sizes.start, MIN(sizes.end, end),
					rule_for_frame(file->arch, sizes.value, special.flags));
}

void go_rows_add(struct binary *file, struct unwind_rows *rows)
{
	const struct go_table *table = go_table_of(file);
	struct reading reading = { file, rows, .unwinding = arch_unwinding(file->arch) };
	struct pk_go_runtime runtime;

	if (!table->functions.count)
		return;
	reading.knows_runtime = go_runtime_read(file, &runtime) == 0 && runtime.slot_kind != PK_GO_SLOT_NONE;
	if (reading.unwinding.open_decoder)
		reading.decoder = reading.unwinding.open_decoder(&file->code);
	vec_each(function, &table->functions)
		if (!function->is_foreign)
			add_function(&reading, function);
	if (reading.decoder)
		reading.unwinding.close_decoder(reading.decoder);
}
