/*
 * A resolver returns one of a few functions, chosen by the processor's features. Running it would mean running the
 * file's code as root, so this follows its branches and calls instead, and collects each function whose address it
 * takes or loads. The only values that need tracking are constant addresses: i386 keeps its GOT's in a register.
 */
#include "binary/elf/ifunc.h"

#include <capstone/capstone.h>

#include "base/error.h"
#include "base/hashmap.h"
#include "base/text.h"
#include "binary/elf/dynamic.h"

#define MAX_INSTRUCTIONS 20000
#define MAX_CALL_DEPTH 3
#define MAX_TABLE_ENTRIES 64

static const x86_reg i386_registers[] = { X86_REG_EAX, X86_REG_ECX, X86_REG_EDX, X86_REG_EBX,
					  X86_REG_ESP, X86_REG_EBP, X86_REG_ESI, X86_REG_EDI };

struct path {
	uint64_t address;
	unsigned depth;
	uint32_t known[COUNT_OF(i386_registers)]; /* in the order of their encoding; 0 where unknown */
};

struct walk {
	struct binary *file;
	struct arena *arena;
	csh decoder;
	cs_insn *instruction;
	VEC(struct path) pending;
	struct hashmap visited;
	address_list found;
	bool uses_vdso;
};

static const uint32_t irelative_types[] = {
	[MACHINE_X86_64] = R_X86_64_IRELATIVE,
	[MACHINE_I386] = R_386_IRELATIVE,
	[MACHINE_ARM64] = R_AARCH64_IRELATIVE,
};

void binary_ifunc_slots(struct binary *file, uint64_t resolver, struct arena *arena, address_list *slots)
{
	struct relocation relocation;

	for (size_t cursor = 0; binary_next_relocation(file, &cursor, &relocation);)
		if (relocation.type == irelative_types[file->machine] && relocation.addend == resolver)
			vec_push(arena, slots, relocation.address);
}

static void note_function(struct walk *walk, uint64_t address)
{
	if (!address || !binary_is_code(walk->file, address))
		return;
	const struct symbol *holder = binary_function_at(walk->file, address);

	if (holder && holder->address != address)
		return;
	vec_each(known, &walk->found)
		if (*known == address)
			return;
	vec_push(walk->arena, &walk->found, address);
}

/* A pointer that is loaded from a table may be any of the table's. */
static void note_pointers_at(struct walk *walk, uint64_t address, bool is_table)
{
	size_t word = binary_word_size(walk->file), size = word;

	vec_each(symbol, binary_symbols(walk->file))
		if (is_table && symbol->address == address && symbol->kind == SYMBOL_OBJECT &&
		    symbol->size <= MAX_TABLE_ENTRIES * word)
			size = symbol->size;
	for (size_t at = 0; at + word <= size; at += word)
		note_function(walk, binary_pointer_at(walk->file, address + at));
}

static void note_address(struct walk *walk, uint64_t address)
{
	if (binary_is_code(walk->file, address)) {
		note_function(walk, address);
	} else if (binary_segment_at(walk->file, address)) {
		const char *text = binary_string_at(walk->file, address);

		walk->uses_vdso |= text && text_starts_with(text, "__vdso_");
		note_pointers_at(walk, address, true);
	}
}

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
		return walk->file->header.e_type == ET_EXEC ? memory->disp : 0;
	return base && *base ? (uint32_t)(*base + memory->disp) : 0;
}

static void follow_data(struct walk *walk, struct path *path)
{
	const cs_insn *instruction = walk->instruction;
	const cs_x86 *x86 = &instruction->detail->x86;
	const cs_x86_op *target = &x86->operands[0], *source = &x86->operands[1];
	bool is_move = instruction->id == X86_INS_MOV || instruction->id == X86_INS_MOVABS ||
		       text_starts_with(instruction->mnemonic, "cmov");

	if (x86->op_count != 2)
		return;
	uint64_t address = source->type == X86_OP_MEM ? address_in(walk, path, &source->mem) : 0;
	uint32_t *known = target->type == X86_OP_REG ? known_value(path, target->reg) : NULL;

	if (address && instruction->id == X86_INS_LEA)
		note_address(walk, address);
	else if (address && is_move && source->size == binary_word_size(walk->file))
		note_pointers_at(walk, address, source->mem.index != X86_REG_INVALID);
	else if (is_move && source->type == X86_OP_IMM && walk->file->header.e_type == ET_EXEC)
		note_address(walk, source->imm);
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

	if (walk->file->machine != MACHINE_I386 || !binary_read(walk->file, callee, code, sizeof(code)))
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
static bool follow_instruction(struct walk *walk, struct path *path)
{
	const cs_insn *instruction = walk->instruction;
	const cs_x86_op *target = &instruction->detail->x86.operands[0];
	bool is_call = instruction->id == X86_INS_CALL;

	if (!is_call && !cs_insn_group(walk->decoder, instruction, CS_GRP_JUMP)) {
		follow_data(walk, path);
		return instruction->id != X86_INS_RET && instruction->id != X86_INS_UD2 &&
		       instruction->id != X86_INS_HLT && instruction->id != X86_INS_INT3;
	}
	if (target->type == X86_OP_IMM && !(is_call && learns_own_address(walk, path, target->imm))) {
		struct path branch = *path;

		branch.address = target->imm;
		branch.depth += is_call;
		if (branch.depth <= MAX_CALL_DEPTH)
			vec_push(walk->arena, &walk->pending, branch);
	}
	if (!is_call)
		return instruction->id != X86_INS_JMP;
	/* A call that ends its function never returns, as with __stack_chk_fail. */
	return binary_function_at(walk->file, instruction->address) == binary_function_at(walk->file, path->address);
}

static void follow_path(struct walk *walk, struct path path)
{
	size_t size;
	const uint8_t *code = binary_bytes_at(walk->file, path.address, &size);

	while (code && walk->visited.count < MAX_INSTRUCTIONS) {
		void **visit = hashmap_slot(&walk->visited, &path.address, sizeof(path.address));

		if (*visit)
			return;
		*visit = walk;
		if (!cs_disasm_iter(walk->decoder, &code, &size, &path.address, walk->instruction) ||
		    !follow_instruction(walk, &path))
			return;
	}
}

static void follow_resolver(struct walk *walk, uint64_t resolver)
{
	if (walk->file->machine == MACHINE_ARM64 ||
	    cs_open(CS_ARCH_X86, walk->file->machine == MACHINE_I386 ? CS_MODE_32 : CS_MODE_64, &walk->decoder))
		return;
	cs_option(walk->decoder, CS_OPT_DETAIL, CS_OPT_ON);
	walk->instruction = cs_malloc(walk->decoder);
	vec_push(walk->arena, &walk->pending, (struct path){ .address = resolver });
	while (walk->instruction && walk->pending.count)
		follow_path(walk, walk->pending.items[--walk->pending.count]);
	if (walk->instruction)
		cs_free(walk->instruction, 1);
	cs_close(&walk->decoder);
	hashmap_free(&walk->visited);
}

int binary_ifunc_candidates(struct binary *file, const struct symbol *ifunc, struct arena *arena,
			    address_list *functions)
{
	struct walk walk = { .file = file, .arena = arena };

	follow_resolver(&walk, ifunc->address);
	if (walk.uses_vdso)
		return fail_input_hint("Trace its callers instead.",
				       "%s in %s runs in the kernel's vDSO, where no probe can be placed", ifunc->name,
				       file->path);
	if (!walk.found.count)
		return fail_input_hint("Name the implementation itself.",
				       "%s in %s is an IFUNC, and its resolver's choices cannot be worked out",
				       ifunc->name, file->path);
	vec_each(address, &walk.found)
		vec_push(arena, functions, *address);
	return 0;
}
