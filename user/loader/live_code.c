/* Constant propagation over registers. What passes through the stack, or through a call, counts as unknown. */
#include "loader/live_code.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

enum knowledge {
	UNKNOWN,
	NUMBER,
	IN_CONSTANTS, /* a pointer, at that offset */
};

struct registers {
	uint64_t values[MAX_BPF_REG];
	uint8_t known[MAX_BPF_REG];
};

struct analysis {
	const struct bpf_insn *code;
	size_t length;
	const struct constants *constants;
	bool *is_live, *is_pending;
	struct registers *before; /* each instruction */
	size_t first_pending;
};

static void set(struct registers *registers, unsigned number, enum knowledge known, uint64_t value)
{
	registers->known[number] = known;
	registers->values[number] = value;
}

/* A register stays known only if it is the same on every way to the instruction. */
static void reach(struct analysis *analysis, size_t at, const struct registers *registers)
{
	if (at >= analysis->length)
		return;
	struct registers *before = &analysis->before[at];
	bool has_changed = !analysis->is_live[at];

	if (has_changed)
		*before = *registers;
	for (unsigned i = 0; analysis->is_live[at] && i < MAX_BPF_REG; i++) {
		if (before->known[i] &&
		    (before->known[i] != registers->known[i] || before->values[i] != registers->values[i])) {
			before->known[i] = UNKNOWN;
			has_changed = true;
		}
	}
	analysis->is_live[at] = true;
	analysis->is_pending[at] |= has_changed;
	if (has_changed && at < analysis->first_pending)
		analysis->first_pending = at;
}

/* False unless the instruction's second operand is a known number. */
static bool source_of(const struct bpf_insn *step, const struct registers *registers, uint64_t *value)
{
	bool is_immediate = BPF_SRC(step->code) == BPF_K;

	*value = is_immediate ? (uint64_t)(int64_t)step->imm : registers->values[step->src_reg];
	return is_immediate || registers->known[step->src_reg] == NUMBER;
}

/* Settings are only copied, masked and combined before they are tested. */
static void compute(const struct bpf_insn *step, struct registers *registers)
{
	uint64_t mask = BPF_CLASS(step->code) == BPF_ALU ? UINT32_MAX : UINT64_MAX;
	uint64_t left = registers->values[step->dst_reg], right = 0;
	bool has_right = !step->off && source_of(step, registers, &right);
	bool has_both = has_right && registers->known[step->dst_reg] == NUMBER;

	if (step->code == (BPF_ALU64 | BPF_MOV | BPF_X) && !step->off)
		set(registers, step->dst_reg, registers->known[step->src_reg], registers->values[step->src_reg]);
	else if (BPF_OP(step->code) == BPF_MOV && has_right)
		set(registers, step->dst_reg, NUMBER, right & mask);
	else if (BPF_OP(step->code) == BPF_AND && has_both)
		set(registers, step->dst_reg, NUMBER, left & right & mask);
	else if (BPF_OP(step->code) == BPF_OR && has_both)
		set(registers, step->dst_reg, NUMBER, (left | right) & mask);
	else
		set(registers, step->dst_reg, UNKNOWN, 0);
}

static void load(const struct bpf_insn *step, const struct constants *constants, struct registers *registers)
{
	unsigned code = BPF_SIZE(step->code);
	size_t size = code == BPF_B ? 1 : code == BPF_H ? 2 : code == BPF_W ? 4 : 8;
	uint64_t offset = registers->values[step->src_reg] + step->off, value = 0;
	bool is_constant = BPF_MODE(step->code) == BPF_MEM && registers->known[step->src_reg] == IN_CONSTANTS &&
			   offset < constants->size && size <= constants->size - offset;

	if (is_constant)
		memcpy(&value, (const char *)constants->bytes + offset, size);
	set(registers, step->dst_reg, is_constant ? NUMBER : UNKNOWN, value);
}

/* False if a conditional jump can go either way. */
static bool decide(const struct bpf_insn *step, const struct registers *registers, bool *is_taken)
{
	uint64_t mask = BPF_CLASS(step->code) == BPF_JMP32 ? UINT32_MAX : UINT64_MAX;
	uint64_t left = registers->values[step->dst_reg] & mask, right;
	unsigned test = BPF_OP(step->code);

	if (registers->known[step->dst_reg] != NUMBER || !source_of(step, registers, &right))
		return false;
	right &= mask;
	if (test == BPF_JEQ || test == BPF_JNE)
		*is_taken = (left == right) == (test == BPF_JEQ);
	else if (test == BPF_JGT || test == BPF_JLE)
		*is_taken = (left > right) == (test == BPF_JGT);
	else if (test == BPF_JLT || test == BPF_JGE)
		*is_taken = (left < right) == (test == BPF_JLT);
	else
		return false;
	return true;
}

static void jump(struct analysis *analysis, size_t at, struct registers *registers)
{
	const struct bpf_insn *step = &analysis->code[at];
	bool is_taken = false;

	if (BPF_OP(step->code) == BPF_CALL) {
		memset(registers->known, UNKNOWN, BPF_REG_6);
		reach(analysis, at + 1, registers);
	} else if (BPF_OP(step->code) == BPF_JA) {
		reach(analysis, at + 1 + (BPF_CLASS(step->code) == BPF_JMP32 ? step->imm : step->off), registers);
	} else if (BPF_OP(step->code) != BPF_EXIT) {
		bool is_decided = decide(step, registers, &is_taken);

		if (!is_decided || is_taken)
			reach(analysis, at + 1 + step->off, registers);
		if (!is_decided || !is_taken)
			reach(analysis, at + 1, registers);
	}
}

static void follow(struct analysis *analysis, size_t at)
{
	const struct bpf_insn *step = &analysis->code[at];
	struct registers registers = analysis->before[at];
	unsigned class = BPF_CLASS(step->code);

	/* The verifier will refuse it. */
	if (step->dst_reg >= MAX_BPF_REG || step->src_reg >= MAX_BPF_REG)
		return;
	if (class == BPF_JMP || class == BPF_JMP32) {
		jump(analysis, at, &registers);
		return;
	}
	if (class == BPF_ALU || class == BPF_ALU64) {
		compute(step, &registers);
	} else if (class == BPF_LDX) {
		load(step, analysis->constants, &registers);
	} else if (step->code == (BPF_LD | BPF_IMM | BPF_DW) && ++at < analysis->length) {
		bool is_constants = step->src_reg == BPF_PSEUDO_MAP_VALUE && step->imm == analysis->constants->map;

		set(&registers, step->dst_reg, is_constants ? IN_CONSTANTS : UNKNOWN, (uint32_t)step[1].imm);
	} else if (class == BPF_LD || BPF_MODE(step->code) == BPF_ATOMIC) {
		memset(registers.known, UNKNOWN, sizeof(registers.known));
	}
	reach(analysis, at + 1, &registers);
}

void mark_live_code(const struct bpf_insn *code, size_t length, const struct constants *constants, bool *is_live)
{
	struct analysis analysis = { code,
				     length,
				     constants,
				     is_live,
				     xcalloc(length, sizeof(bool)),
				     xcalloc(length, sizeof(struct registers)),
				     0 };

	memset(is_live, false, length);
	reach(&analysis, 0, &(struct registers){ 0 });
	while (analysis.first_pending < length) {
		size_t at = analysis.first_pending++;

		if (analysis.is_pending[at]) {
			analysis.is_pending[at] = false;
			follow(&analysis, at);
		}
	}
	free(analysis.is_pending);
	free(analysis.before);
}
