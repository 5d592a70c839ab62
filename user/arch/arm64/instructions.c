#include "arch/arm64/instructions.h"

#define INSTRUCTION_SIZE 4
#define NOP 0xd503201f
#define ADRP_PAGE_SIZE 4096
#define GO_TEMPORARY 27
/* A stub's load of its slot can follow a landing pad. */
#define MAX_STUB_INSTRUCTIONS 3
/* In bytes: what a tail call can have between the load of its target and the jump. */
#define LONGEST_EPILOGUE 32

static uint64_t relative(uint64_t address, uint32_t word, unsigned first_bit, unsigned bits)
{
	return address + (int64_t)((int32_t)(word << (32 - first_bit - bits)) >> (32 - bits)) * 4;
}

static void decode_word(uint32_t word, struct instruction *instruction)
{
	static const struct {
		uint32_t mask, value;
		enum flow flow;
		uint8_t first_bit, bits;
	} forms[] = {
		{ 0xfc000000, 0x14000000, FLOW_JUMP, 0, 26 },	      /* b */
		{ 0xfc000000, 0x94000000, FLOW_CALL, 0, 26 },	      /* bl */
		{ 0xff000000, 0x54000000, FLOW_BRANCH, 5, 19 },	      /* b.cond */
		{ 0x7e000000, 0x34000000, FLOW_BRANCH, 5, 19 },	      /* cbz, cbnz */
		{ 0x7e000000, 0x36000000, FLOW_BRANCH, 5, 14 },	      /* tbz, tbnz */
		{ 0xfeff0000, 0xd61f0000, FLOW_INDIRECT_JUMP, 0, 0 }, /* br */
		{ 0xfeff0000, 0xd63f0000, FLOW_CALL, 0, 0 },	      /* blr */
		{ 0xffff0000, 0xd65f0000, FLOW_RETURN, 0, 0 },	      /* ret */
		{ 0xffe0001f, 0xd4200000, FLOW_TRAP, 0, 0 },	      /* brk */
		{ 0xffff0000, 0x00000000, FLOW_TRAP, 0, 0 },	      /* udf */
	};

	instruction->size = INSTRUCTION_SIZE;
	instruction->is_padding = word == NOP;
	/* str and stp of general registers, where the base is not sp */
	instruction->stores =
		((word & 0x3ec00000) == 0x38000000 || (word & 0x3e400000) == 0x28000000) && (word >> 5 & 31) != 31;
	instruction->reads_reference = (word & 0x3b000000) == 0x18000000; /* ldr of a literal */
	if (instruction->reads_reference || (word & 0x9f000000) == 0x10000000 /* adr */)
		instruction->reference = relative(instruction->address, word, 5, 19);
	for (size_t i = 0; i < COUNT_OF(forms); i++) {
		if ((word & forms[i].mask) != forms[i].value)
			continue;
		instruction->flow = forms[i].flow;
		if (forms[i].bits)
			instruction->target = relative(instruction->address, word, forms[i].first_bit, forms[i].bits);
	}
}

static bool decode(const struct code_reader *code, uint64_t address, struct instruction *instruction)
{
	uint32_t word;

	*instruction = (struct instruction){ .address = address };
	if (address % INSTRUCTION_SIZE || !code_read(code, address, &word, sizeof(word)))
		return false;
	decode_word(word, instruction);
	return true;
}

static bool is_nop(const struct code_reader *code, uint64_t address)
{
	uint32_t word;

	return code_read(code, address, &word, sizeof(word)) && word == NOP;
}

/* arm_probe_decode_insn() has the kernel simulate what depends on the program counter. */
static bool is_emulated(const struct code_reader *code, uint64_t address)
{
	struct instruction instruction;

	return decode(code, address, &instruction) && (instruction.flow != FLOW_NEXT || instruction.reference);
}

/*
 * The kernel can neither step nor simulate these: see aarch64_insn_is_steppable(). Which of the hints and of the newer
 * branches it refuses differs by version.
 */
static bool is_doubtful_for_uprobe(const struct code_reader *code, uint64_t address)
{
	static const struct {
		uint32_t mask, value;
	} forms[] = {
		{ 0xff000000, 0xd4000000 }, /* svc, brk and the other exceptions */
		{ 0xffc00000, 0xd5000000 }, /* hints, and the system registers */
		{ 0xfe000800, 0xd6000800 }, /* branches and returns that authenticate their target */
		{ 0xff000010, 0x54000010 }, /* bc.cond */
		{ 0x3f800000, 0x08000000 }, /* exclusive loads and stores */
		{ 0x3b000000, 0x18000000 }, /* loads of a literal */
		{ 0x3b200c00, 0x19000400 }, /* the memory copy and set instructions */
	};
	/* Markers and most entries are among the hints that every kernel takes: nop, paciasp, pacibsp and bti c. */
	static const uint32_t steppable[] = { NOP, 0xd503233f, 0xd503237f, 0xd503245f };
	uint32_t word;

	if (!code_read(code, address, &word, sizeof(word)))
		return false;
	for (size_t i = 0; i < COUNT_OF(steppable); i++)
		if (word == steppable[i])
			return false;
	for (size_t i = 0; i < COUNT_OF(forms); i++)
		if ((word & forms[i].mask) == forms[i].value)
			return true;
	return false;
}

/* For a switch, compilers add a table's entry to the address of a label. */
static struct jump_evidence examine_jump(const struct code_reader *code __attribute__((unused)),
					 const struct jump_context *context)
{
	struct jump_evidence evidence = { 0 };

	for (const struct instruction *at = jump_lookback(context, context->jump); at < context->jump; at++)
		evidence.is_local |= instruction_takes_label(at, context);
	return evidence;
}

/* The return address is in x30, which a leaf has no need to name. Nor does a small one touch the stack pointer. */
static bool keeps_to_stack(const struct code_reader *code, const struct instruction *instruction,
			   struct frame_slot return_address __attribute__((unused)),
			   bool precedes_return __attribute__((unused)))
{
	uint32_t word = 0;

	code_read(code, instruction->address, &word, sizeof(word));
	bool is_system_call = (word & 0xffe0001f) == 0xd4000001, sets_sp = (word & 0xbf80001f) == 0x9100001f;
	bool names_x30 = (word & 31) == 30 || (word >> 10 & 31) == 30 || (word >> 16 & 31) == 30;

	return instruction->flow != FLOW_NEXT || !(is_system_call || sets_sp || names_x30);
}

static uint64_t page_of(uint64_t address, uint32_t adrp)
{
	int64_t pages = (int64_t)((int32_t)(adrp << 8) >> 13) * 4 + (adrp >> 29 & 3);

	return address - address % ADRP_PAGE_SIZE + pages * ADRP_PAGE_SIZE;
}

uint64_t arm64_page_load_address(uint64_t address, uint32_t adrp, uint32_t ldr)
{
	return page_of(address, adrp) + (ldr >> 10 & 0xfff) * sizeof(uint64_t);
}

/* If the code at the address is `adrp xA, PAGE` and then `ldr xB, [xA, OFFSET]`, what it loads from; else 0. */
static uint64_t slot_loaded_at(const struct code_reader *code, uint64_t address)
{
	uint32_t words[2];

	if (address % INSTRUCTION_SIZE || !code_read(code, address, words, sizeof(words)) ||
	    (words[0] & 0x9f000000) != 0x90000000 || (words[1] & 0xffc00000) != 0xf9400000 ||
	    (words[0] & 0x1f) != (words[1] >> 5 & 0x1f))
		return 0;
	return arm64_page_load_address(address, words[0], words[1]);
}

static uint64_t stub_slot(const struct code_reader *code, uint64_t stub, uint64_t got __attribute__((unused)))
{
	struct instruction at;

	for (int i = 0; i < MAX_STUB_INSTRUCTIONS && decode(code, stub, &at) && at.flow == FLOW_NEXT;
	     i++, stub += at.size) {
		uint64_t slot = slot_loaded_at(code, stub);

		if (slot)
			return slot;
	}
	return 0;
}

/* Looks back for the instruction that fills the branch's register, and gives the address of the one before; or 0. */
static uint64_t pair_that_fills(const struct code_reader *code, const struct instruction *branch)
{
	uint32_t word, filler;

	if (!code_read(code, branch->address, &word, sizeof(word)))
		return 0;
	for (uint64_t at = branch->address - INSTRUCTION_SIZE; branch->address - at <= LONGEST_EPILOGUE;
	     at -= INSTRUCTION_SIZE)
		if (code_read(code, at, &filler, sizeof(filler)) && (filler & 0x1f) == (word >> 5 & 0x1f))
			return at - INSTRUCTION_SIZE;
	return 0;
}

static uint64_t likely_slot(const struct code_reader *code, const struct instruction *branch,
			    uint64_t got __attribute__((unused)))
{
	uint64_t pair = pair_that_fills(code, branch);

	return pair ? slot_loaded_at(code, pair) : 0;
}

/* Without optimisation, clang calls some functions by `adrp xA, PAGE; add xB, xA, OFFSET; blr xB`. */
static uint64_t likely_target(const struct code_reader *code, const struct instruction *branch)
{
	uint64_t pair = pair_that_fills(code, branch);
	uint32_t words[2];

	if (!pair || !code_read(code, pair, words, sizeof(words)) || (words[0] & 0x9f000000) != 0x90000000 ||
	    (words[1] & 0xffc00000) != 0x91000000 || (words[0] & 0x1f) != (words[1] >> 5 & 0x1f))
		return 0;
	return page_of(pair, words[0]) + (words[1] >> 10 & 0xfff);
}

/* Go's assembler builds an address or a constant in x27, and then uses it. */
static uint64_t end_of_go_restart(const struct code_reader *code, uint64_t address)
{
	struct instruction at;
	uint32_t word;

	while (decode(code, address, &at) && at.flow == FLOW_NEXT && !at.stores &&
	       code_read(code, address, &word, sizeof(word)) && (word & 0x1f) == GO_TEMPORARY)
		address += INSTRUCTION_SIZE;
	return address;
}

const struct instruction_set arm64_instructions = {
	.has_fixed_size = true,
	.decode = decode,
	.is_nop = is_nop,
	.is_emulated = is_emulated,
	.examine_jump = examine_jump,
	.keeps_to_stack = keeps_to_stack,
	.stub_slot = stub_slot,
	.likely_slot = likely_slot,
	.likely_target = likely_target,
	.end_of_go_restart = end_of_go_restart,
	.is_doubtful_for_uprobe = is_doubtful_for_uprobe,
};
