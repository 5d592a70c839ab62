#include "binary/unwind/inferred_rows.h"

#include <stdlib.h>
#include <sys/param.h>

#include "arch/unwinding.h"
#include "binary/code/frame.h"
#include "binary/code/ranges.h"
#include "binary/elf/dynamic.h"
#include "binary/elf/symbols.h"
#include "binary/unwind/frame_flow.h"
#include "binary/unwind/signal_rows.h"

/* This much takes about a second. A file with more has no rules on purpose, as V8's built-ins, and keeps frame
 * pointers. */
#define MAX_INFERRED_BYTES (1U << 20)
/* For a signal trampoline, in code that is not followed. The vDSO is smaller than this. */
#define MAX_SEARCHED_GAP (16U << 10)
/* Reading symbols costs more than the start-up code that every file has is worth. */
#define LEAST_GAP_FOR_SYMBOLS 1024
#define SIGNAL_TRAMPOLINE_REACH 12

struct inference {
	struct binary *file;
	struct unwind_rows *rows;
	struct arch_unwinding unwinding;
	struct step_decoder *decoder;
};

static bool is_padding(const struct binary *file, struct address_range gap)
{
	const char *padding = arch_unwinding(file->arch).padding_bytes;
	size_t size;
	const uint8_t *bytes = binary_bytes_at(file, gap.start, &size);

	/* strchr() finds the zero at the end too. */
	for (size_t i = 0; bytes && i < MIN(size, gap.end - gap.start); i++)
		if (!strchr(padding, bytes[i]))
			return false;
	return true;
}

uint64_t inferred_rows_work(const struct binary *file, const range_list *gaps)
{
	uint64_t bytes = 0;

	vec_each(gap, gaps)
		bytes += is_padding(file, *gap) ? 0 : gap->end - gap->start;
	return bytes;
}

static struct frame_flow decode_gap(const struct inference *inference, struct address_range gap)
{
	struct frame_flow flow = { .word_size = inference->file->arch->word_size };
	size_t capacity = 0;

	for (uint64_t address = gap.start; address < gap.end; address += flow.steps[flow.count++].step.size) {
		if (flow.count == capacity) {
			capacity += (gap.end - address) / 4 + 1;
			flow.steps = xreallocarray(flow.steps, capacity, sizeof(*flow.steps));
		}
		flow.steps[flow.count] = (struct flow_step){ 0 };
		inference->unwinding.decode(inference->decoder, address, &flow.steps[flow.count].step);
	}
	return flow;
}

/* Each stub starts after a jump. The first may be the one that lazy binding jumps to, having pushed a number. */
static void mark_stubs(const struct frame_flow *flow)
{
	int32_t depth = flow->word_size * (flow->steps->step.growth ? 2 : 1);

	array_each(at, flow->steps, flow->count) {
		at->is_entry = true;
		at->before = (struct frame_state){ depth, .is_reached = true };
		depth = at->step.flow >= FLOW_JUMP ? flow->word_size : depth + at->step.growth;
	}
}

static void mark_entries(struct binary *file, const struct frame_flow *flow, struct address_range gap)
{
	struct flow_step *start = frame_flow_at(flow, file->header.e_entry);

	array_each(at, flow->steps, flow->count) {
		struct flow_step *target = at->step.target ? frame_flow_at(flow, at->step.target) : NULL;

		if (target) {
			target->is_entry |= at->step.flow == FLOW_CALL;
			target->is_referenced |= at->step.flow == FLOW_NEXT;
		}
	}
	/* A library may name any code as its entry point, though nothing ever starts there. */
	if (start && (file->header.e_type == ET_EXEC || binary_interpreter(file) || binary_is_loader(file))) {
		start->is_entry = true;
		start->before = (struct frame_state){ .is_reached = true, .is_outermost = true };
	}
	if (gap.end - gap.start < LEAST_GAP_FOR_SYMBOLS)
		return;
	const symbol_list *symbols = binary_symbols(file);

	for (size_t i = vec_count_up_to(symbols, address, gap.start - 1);
	     i < symbols->count && symbols->items[i].address < gap.end; i++) {
		const struct symbol *symbol = &symbols->items[i];
		struct flow_step *named = frame_flow_at(flow, symbol->address);

		if (named && symbol->kind == SYMBOL_FUNCTION && !code_names_a_part(symbol->name))
			named->is_entry = true;
	}
}

static struct pk_unwind_rule rule_of_state(const struct arch *arch, const struct frame_state *state)
{
	if (state->is_outermost || (!state->sp_depth && !state->fp_depth))
		return rule_of_kind(state->is_outermost ? PK_RULE_OUTERMOST : PK_RULE_UNKNOWN);
	struct pk_unwind_rule rule = state->sp_depth ? rule_after_call(arch, arch->registers.sp, state->sp_depth)
						     : rule_after_call(arch, arch->registers.fp, state->fp_depth);

	for (int i = 0; i < PK_FOLLOWED_REGISTERS; i++)
		if (state->saved[i] != SAVED_NOWHERE)
			rule.saved[i] = state->saved[i] == SAVED_LOST ? saved_at(PK_SAVED_LOST, 0)
								      : saved_at(PK_SAVED_AT_CFA, -state->saved[i]);
	return rule;
}

/* Adds the rows of the next signal trampoline from that step on, and gives its range. It is empty if there is none. */
static struct address_range add_next_trampoline(const struct inference *inference, const struct frame_flow *flow,
						const struct flow_step *at)
{
	struct address_range found = { 0 };

	for (; at < flow->steps + flow->count && !found.end; at++) {
		struct address_range near = { at->step.address - SIGNAL_TRAMPOLINE_REACH,
					      at->step.address + at->step.size + 1 };

		if (at->step.is_syscall)
			found = signal_rows_add(inference->file, near, inference->rows);
	}
	return found;
}

static void add_steps(const struct inference *inference, const struct frame_flow *flow)
{
	struct address_range trampoline = add_next_trampoline(inference, flow, flow->steps);

	array_each(at, flow->steps, flow->count) {
		uint64_t start = at->step.address, end = start + at->step.size;

		if (trampoline.end && start >= trampoline.end)
			trampoline = add_next_trampoline(inference, flow, at);
		if (at->before.is_reached || !at->step.is_padding)
			unwind_rows_add(inference->rows, start, trampoline.end ? MIN(end, trampoline.start) : end,
					rule_of_state(inference->file->arch, &at->before));
	}
}

static void add_gap(const struct inference *inference, struct address_range gap)
{
	struct frame_flow flow = decode_gap(inference, gap);

	if (!flow.count)
		return;
	if (code_in_plt(inference->file, gap.start)) {
		mark_stubs(&flow);
	} else {
		mark_entries(inference->file, &flow, gap);
		frame_flow_solve(&flow);
	}
	add_steps(inference, &flow);
	free(flow.steps);
}

static void add_by_frame_pointer(const struct binary *file, struct address_range gap, struct unwind_rows *rows)
{
	struct address_range trampoline = { 0 };

	if (gap.end - gap.start <= MAX_SEARCHED_GAP)
		trampoline = signal_rows_add(file, gap, rows);
	if (!trampoline.end)
		trampoline = (struct address_range){ gap.end, gap.end };
	if (gap.start < trampoline.start)
		unwind_rows_add(rows, gap.start, trampoline.start, rule_of_kind(PK_RULE_FRAME_POINTER));
	if (trampoline.end < gap.end)
		unwind_rows_add(rows, trampoline.end, gap.end, rule_of_kind(PK_RULE_FRAME_POINTER));
}

void inferred_rows_add(struct binary *file, const range_list *gaps, struct unwind_rows *rows)
{
	struct inference inference = { file, rows, .unwinding = arch_unwinding(file->arch) };
	uint64_t budget = MAX_INFERRED_BYTES;

	if (inference.unwinding.open_decoder)
		inference.decoder = inference.unwinding.open_decoder(&file->code);
	vec_each(gap, gaps) {
		if (is_padding(file, *gap))
			continue;
		if (inference.decoder && gap->end - gap->start <= budget) {
			budget -= gap->end - gap->start;
			add_gap(&inference, *gap);
		} else if (code_in_plt(file, gap->start) && file->arch->has_link_register) {
			unwind_rows_add(rows, gap->start, gap->end,
					rule_after_call(file->arch, file->arch->registers.sp, 0));
		} else {
			add_by_frame_pointer(file, *gap, rows);
		}
	}
	if (inference.decoder)
		inference.unwinding.close_decoder(inference.decoder);
}
