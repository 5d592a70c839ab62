/*
 * The verifier removes dead code itself, but only after several passes over all of it, and each removal moves the rest.
 * So a feature would slow the start of traces that do not use it.
 *
 * Only calls change. One that cannot run becomes a call of a helper that does not exist, as libbpf does with a failed
 * relocation. If it could run after all, the verifier refuses the program; it is never skipped in silence.
 */
#include "loader/dead_functions.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

#define NO_SUCH_HELPER 0xdead

struct function {
	uint32_t start, end, new_start;
	bool is_live;
};

struct pruning {
	struct program_template *template;
	const struct constants *constants;
	struct function *functions;
	bool *is_live; /* for each instruction */
};

/* BTF's records of functions and of lines both start with the number of their instruction. */
static uint32_t *place_of(void *records, uint32_t size, uint32_t index)
{
	return (uint32_t *)((char *)records + (size_t)index * size);
}

/* A call, or the address of a callback. */
static bool names_a_function(const struct bpf_insn *step)
{
	return (step->code == (BPF_JMP | BPF_CALL) && step->src_reg == BPF_PSEUDO_CALL) ||
	       (step->code == (BPF_LD | BPF_IMM | BPF_DW) && step->src_reg == BPF_PSEUDO_FUNC);
}

static struct function *function_at(const struct pruning *pruning, uint32_t at)
{
	struct function *function = pruning->functions;

	while (at >= function->end && function + 1 < pruning->functions + pruning->template->function_count)
		function++;
	return function;
}

static void visit(struct pruning *pruning, struct function *function)
{
	const struct bpf_insn *code = pruning->template->code;

	if (function->is_live)
		return;
	function->is_live = true;
	mark_live_code(code + function->start, function->end - function->start, pruning->constants,
		       pruning->is_live + function->start);
	for (uint32_t at = function->start; at < function->end; at++)
		if (pruning->is_live[at] && names_a_function(&code[at]))
			visit(pruning, function_at(pruning, at + 1 + code[at].imm));
}

static void move_code(const struct pruning *pruning, const struct function *function)
{
	struct bpf_insn *code = pruning->template->code;

	for (uint32_t from = function->start, to = function->new_start; from < function->end; from++, to++) {
		code[to] = code[from];
		if (!names_a_function(&code[to]))
			continue;
		if (pruning->is_live[from]) {
			code[to].imm = (int32_t)(function_at(pruning, from + 1 + code[to].imm)->new_start - to - 1);
		} else {
			code[to].src_reg = 0;
			code[to].imm = NO_SUCH_HELPER;
		}
	}
}

/* Gives how many are left. */
static uint32_t move_records(const struct pruning *pruning, void *records, uint32_t size, uint32_t count)
{
	const struct function *function = pruning->functions;
	uint32_t kept = 0;

	for (uint32_t i = 0; i < count; i++) {
		uint32_t *place = place_of(records, size, i);

		if (*place >= function->end)
			function = function_at(pruning, *place);
		if (function->is_live) {
			*place -= function->start - function->new_start;
			memmove(place_of(records, size, kept++), place, size);
		}
	}
	return kept;
}

void remove_dead_functions(struct program_template *template, const struct constants *constants)
{
	uint32_t count = template->function_count, length = 0;

	if (count < 2)
		return;
	struct pruning pruning = { template, constants, xcalloc(count, sizeof(struct function)),
				   xcalloc(template->length, sizeof(bool)) };
	struct function *functions = pruning.functions;

	for (uint32_t i = count, end = (uint32_t) template->length; i--; end = functions[i].start)
		functions[i] =
			(struct function){ *place_of(template->functions, template->function_size, i), .end = end };
	visit(&pruning, functions);
	for (uint32_t i = 0; i < count; i++) {
		functions[i].new_start = length;
		length += functions[i].is_live ? functions[i].end - functions[i].start : 0;
	}
	for (uint32_t i = 0; i < count; i++)
		if (functions[i].is_live)
			move_code(&pruning, &functions[i]);
	template->line_count = move_records(&pruning, template->lines, template->line_size, template->line_count);
	template->function_count = move_records(&pruning, template->functions, template->function_size, count);
	template->length = length;
	free(pruning.is_live);
	free(functions);
}
