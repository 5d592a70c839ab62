#include "arch/x86/resolver.h"

#include "arch/x86/decode.h"
#include "base/set.h"
#include "base/text.h"

#define MAX_INSTRUCTIONS 20000
#define MAX_CALL_DEPTH 3

static const x86_reg i386_registers[] = { X86_REG_EAX, X86_REG_ECX, X86_REG_EDX, X86_REG_EBX,
					  X86_REG_ESP, X86_REG_EBP, X86_REG_ESI, X86_REG_EDI };

struct path {
	uint64_t address;
	unsigned depth;
	bool may_return_loaded;			  /* rax may hold a pointer from memory whose address is not known */
	uint32_t known[COUNT_OF(i386_registers)]; /* in the order of their encoding; 0 where unknown */
};

struct walk {
	const struct code_reader *code;
	const struct resolver_visitor *visitor;
	struct arena arena;
	VEC(struct path) pending;
	struct set visited;
};

static uint32_t *known_value(struct path *path, unsigned name)
{
	for (size_t i = 0; i < COUNT_OF(i386_registers); i++)
		if (i386_registers[i] == name)
			return &path->known[i];
	return NULL;
}

/* Without its index; 0 if it is not constant. `path` is past the instruction. */
static uint64_t address_in(const struct walk *walk, struct path *path, const x86_op_mem *memory)
{
	const uint32_t *base = known_value(path, memory->base);

	if (memory->segment != X86_REG_INVALID)
		return 0;
	if (memory->base == X86_REG_RIP)
		return path->address + memory->disp;
	if (memory->base == X86_REG_INVALID)
		return walk->visitor->has_fixed_addresses ? memory->disp : 0;
	return base && *base ? (uint32_t)(*base + memory->disp) : 0;
}

static void follow_data(struct walk *walk, struct path *path, const cs_insn *instruction)
{
	const cs_x86 *x86 = &instruction->detail->x86;
	const cs_x86_op *target = &x86->operands[0], *source = &x86->operands[1];
	bool is_move = instruction->id == X86_INS_MOV || instruction->id == X86_INS_MOVABS ||
		       text_starts_with(instruction->mnemonic, "cmov");

	if (x86->op_count != 2)
		return;
	uint64_t address = source->type == X86_OP_MEM ? address_in(walk, path, &source->mem) : 0;
	uint32_t *known = target->type == X86_OP_REG ? known_value(path, target->reg) : NULL;

	if (address && instruction->id == X86_INS_LEA)
		walk->visitor->takes_address(walk->visitor->context, address);
	else if (address && is_move && source->size == walk->code->arch->word_size)
		walk->visitor->loads_pointer(walk->visitor->context, address, source->mem.index != X86_REG_INVALID);
	else if (is_move && source->type == X86_OP_IMM && walk->visitor->has_fixed_addresses)
		walk->visitor->takes_address(walk->visitor->context, source->imm);
	if (target->type == X86_OP_REG && target->reg == X86_REG_RAX && (target->access & CS_AC_WRITE) &&
	    !text_starts_with(instruction->mnemonic, "cmov") && instruction->id != X86_INS_TEST)
		path->may_return_loaded = is_move && source->type == X86_OP_MEM && !address &&
					  source->mem.index == X86_REG_INVALID &&
					  source->mem.segment == X86_REG_INVALID;
	if (!known || !(target->access & CS_AC_WRITE))
		return;
	const uint32_t *copied = source->type == X86_OP_REG ? known_value(path, source->reg) : NULL;

	if (*known && instruction->id == X86_INS_ADD && source->type == X86_OP_IMM)
		*known += source->imm;
	else
		*known = instruction->id == X86_INS_MOV && copied ? *copied : 0;
}

/* i386 code learns its own address by calling "mov (%esp), %reg; ret", or a "pop %reg" that comes next. */
static bool learns_own_address(const struct walk *walk, struct path *path, uint64_t callee)
{
	uint8_t code[4];

	if (walk->code->arch->word_size != 4 || !code_read(walk->code, callee, code, sizeof(code)))
		return false;
	if (callee == path->address && (code[0] & 0xf8) == 0x58)
		path->known[code[0] & 7] = path->address;
	else if (code[0] == 0x8b && (code[1] & 0xc7) == 0x04 && code[2] == 0x24 && code[3] == 0xc3)
		path->known[code[1] >> 3 & 7] = path->address;
	else
		return false;
	return true;
}

/* Gives whether the next instruction can run after this one. */
static bool follow_instruction(struct walk *walk, struct path *path, const cs_insn *instruction)
{
	const cs_x86_op *target = &instruction->detail->x86.operands[0];
	bool is_call = instruction->id == X86_INS_CALL;

	if (!is_call && !x86_is_jump(instruction)) {
		follow_data(walk, path, instruction);
		if (instruction->id == X86_INS_RET && !path->depth && path->may_return_loaded)
			walk->visitor->returns_loaded_pointer(walk->visitor->context);
		return instruction->id != X86_INS_RET && instruction->id != X86_INS_UD2 &&
		       instruction->id != X86_INS_HLT && instruction->id != X86_INS_INT3;
	}
	if (target->type == X86_OP_IMM && !(is_call && learns_own_address(walk, path, target->imm))) {
		struct path branch = *path;

		branch.address = target->imm;
		branch.depth += is_call;
		if (branch.depth <= MAX_CALL_DEPTH)
			vec_push(&walk->arena, &walk->pending, branch);
	}
	if (!is_call)
		return instruction->id != X86_INS_JMP;
	/* A call that ends its function never returns, as with __stack_chk_fail. */
	return walk->visitor->is_same_function(walk->visitor->context, instruction->address, path->address);
}

static void follow_path(struct walk *walk, struct path path)
{
	while (set_count(&walk->visited) < MAX_INSTRUCTIONS &&
	       set_add(&walk->visited, &path.address, sizeof(path.address))) {
		const cs_insn *instruction = x86_decode(walk->code, path.address);

		if (!instruction)
			return;
		path.address += instruction->size;
		if (!follow_instruction(walk, &path, instruction))
			return;
	}
}

void x86_follow_resolver(const struct code_reader *code, uint64_t resolver, const struct resolver_visitor *visitor)
{
	struct walk walk = { .code = code, .visitor = visitor };

	vec_push(&walk.arena, &walk.pending, (struct path){ .address = resolver });
	while (walk.pending.count)
		follow_path(&walk, walk.pending.items[--walk.pending.count]);
	set_free(&walk.visited);
	arena_free(&walk.arena);
}
