#include "arch/x86/operand.h"

#include "arch/x86/registers.h"
#include "base/text.h"

#define I386_REGISTER_COUNT 8

struct named_register {
	uint8_t word, size, shift;
};

static const struct {
	uint8_t word;
	const char *names[5]; /* of 8, 4, 2 and 1 bytes, then of the second byte */
} registers[] = {
	{ X86_AX, { "rax", "eax", "ax", "al", "ah" } }, { X86_BX, { "rbx", "ebx", "bx", "bl", "bh" } },
	{ X86_CX, { "rcx", "ecx", "cx", "cl", "ch" } }, { X86_DX, { "rdx", "edx", "dx", "dl", "dh" } },
	{ X86_SI, { "rsi", "esi", "si", "sil" } },	{ X86_DI, { "rdi", "edi", "di", "dil" } },
	{ X86_BP, { "rbp", "ebp", "bp", "bpl" } },	{ X86_SP, { "rsp", "esp", "sp", "spl" } },
	{ X86_R8, { "r8", "r8d", "r8w", "r8b" } },	{ X86_R9, { "r9", "r9d", "r9w", "r9b" } },
	{ X86_R10, { "r10", "r10d", "r10w", "r10b" } }, { X86_R11, { "r11", "r11d", "r11w", "r11b" } },
	{ X86_R12, { "r12", "r12d", "r12w", "r12b" } }, { X86_R13, { "r13", "r13d", "r13w", "r13b" } },
	{ X86_R14, { "r14", "r14d", "r14w", "r14b" } }, { X86_R15, { "r15", "r15d", "r15w", "r15b" } },
};

/* The '%' has been read. */
static bool read_register(struct operand_reader *reader, struct named_register *found)
{
	static const uint8_t sizes[] = { 8, 4, 2, 1, 1 };
	const char *name = operand_word(reader);
	bool is_i386 = reader->arch->word_size == 4;

	for (size_t i = 0; i < (is_i386 ? I386_REGISTER_COUNT : COUNT_OF(registers)); i++) {
		for (size_t width = is_i386; width < COUNT_OF(sizes) && registers[i].names[width]; width++) {
			if (text_equals(name, registers[i].names[width])) {
				*found = (struct named_register){ registers[i].word, sizes[width], width == 4 ? 8 : 0 };
				return true;
			}
		}
	}
	if (text_equals(name, "st") || text_starts_with(name, "mm") || (*name && text_starts_with(name + 1, "mm")))
		return operand_refuse_vector_register(reader);
	return false;
}

static bool read_address_register(struct operand_reader *reader, uint8_t *word)
{
	struct named_register found;

	if (!read_register(reader, &found) || found.size < 4)
		return false;
	*word = found.word;
	reader->operand->location.address_is_32_bit |= found.size == 4;
	return true;
}

/* The '(' has been read. */
static bool read_base_and_index(struct operand_reader *reader)
{
	struct location *location = &reader->operand->location;
	uint64_t scale = 1;

	/* sym(%rip) is just a way to say sym. */
	if (reader->arch->word_size == 8 && operand_accept(reader, "%rip"))
		return reader->operand->symbol && reader->operand->use == USE_ADDRESS && operand_accept(reader, ")");
	if (operand_accept(reader, "%") && !read_address_register(reader, &location->base))
		return false;
	if (operand_accept(reader, ",")) {
		if (operand_accept(reader, "%") && !read_address_register(reader, &location->index))
			return false;
		operand_accept(reader, ",");
		operand_number(reader, &scale);
	}
	if (scale != 1 && scale != 2 && scale != 4 && scale != 8)
		return false;
	if (location->index != NO_REGISTER)
		location->scale = scale;
	return (location->base != NO_REGISTER || location->index != NO_REGISTER) && operand_accept(reader, ")");
}

static bool read_memory(struct operand_reader *reader)
{
	reader->operand->location.kind = LOCATION_MEMORY;
	reader->operand->location.address_is_32_bit = reader->arch->word_size == 4;
	if (*reader->next != '(' && !operand_sum(reader))
		return false;
	return !operand_accept(reader, "(") || read_base_and_index(reader);
}

bool x86_read_operand(struct operand_reader *reader)
{
	struct location *location = &reader->operand->location;
	struct named_register found;

	if (operand_accept(reader, "$"))
		return operand_sum(reader);
	if (operand_accept(reader, reader->arch->word_size == 4 ? "%gs:" : "%fs:")) {
		location->relative_to = BASE_THREAD;
		return read_memory(reader) && !(reader->operand->symbol && reader->operand->use == USE_ADDRESS);
	}
	if (!operand_accept(reader, "%"))
		return read_memory(reader);
	if (!read_register(reader, &found))
		return false;
	location->base = found.word;
	location->shift = found.shift;
	reader->register_size = found.size;
	return true;
}
