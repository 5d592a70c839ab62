#include "arch/arm64/operand.h"

#include <stdlib.h>
#include <string.h>

#include "arch/arm64/registers.h"
#include "base/text.h"

#define MAX_INDEX_SHIFT 4

struct named_register {
	uint8_t word, size; /* the word is NO_REGISTER for the zero register */
};

static bool is_numbered(const char *name, const char *letters)
{
	return *name && strchr(letters, *name) && name[1] && !name[1 + strspn(name + 1, "0123456789")];
}

static bool find_register(const char *name, struct named_register *found)
{
	static const struct {
		const char *name;
		struct named_register is;
	} special[] = {
		{ "sp", { ARM64_SP, 8 } }, { "wsp", { ARM64_SP, 4 } },	  { "fp", { ARM64_FP, 8 } },
		{ "lr", { ARM64_LR, 8 } }, { "xzr", { NO_REGISTER, 8 } }, { "wzr", { NO_REGISTER, 4 } },
	};

	for (size_t i = 0; i < COUNT_OF(special); i++) {
		if (text_equals(name, special[i].name)) {
			*found = special[i].is;
			return true;
		}
	}
	if (!is_numbered(name, "xw") || strtoul(name + 1, NULL, 10) > ARM64_LR)
		return false;
	*found = (struct named_register){ strtoul(name + 1, NULL, 10), *name == 'x' ? 8 : 4 };
	return true;
}

static bool read_index(struct operand_reader *reader, struct named_register index)
{
	struct location *location = &reader->operand->location;
	const char *extension = operand_accept(reader, ",") ? operand_word(reader) : "lsl";
	uint64_t shift = 0;

	operand_accept(reader, "#");
	operand_number(reader, &shift);
	if (shift > MAX_INDEX_SHIFT)
		return false;
	location->index = index.word;
	location->scale = 1 << shift;
	if (text_equals(extension, "lsl") || text_equals(extension, "sxtx"))
		return index.size == 8;
	location->index_bytes = 4;
	location->index_is_signed = text_equals(extension, "sxtw");
	return location->index_is_signed || text_equals(extension, "uxtw");
}

static bool read_offset(struct operand_reader *reader)
{
	const char *start = reader->next;
	struct named_register index;

	if (find_register(operand_word(reader), &index))
		return read_index(reader, index);
	reader->next = start;
	operand_accept(reader, "#");
	if (!operand_accept(reader, ":lo12:"))
		return operand_sum(reader) && !reader->operand->symbol;
	if (!operand_sum(reader) || !reader->operand->symbol)
		return false;
	reader->operand->use = USE_PAGE_OFFSET;
	return true;
}

/* The '[' has been read. */
static bool read_memory(struct operand_reader *reader)
{
	struct named_register base;

	if (!find_register(operand_word(reader), &base) || base.size != 8 || base.word == NO_REGISTER)
		return false;
	reader->operand->location.kind = LOCATION_MEMORY;
	reader->operand->location.base = base.word;
	if (operand_accept(reader, ",") && !read_offset(reader))
		return false;
	return operand_accept(reader, "]");
}

bool arm64_read_operand(struct operand_reader *reader)
{
	struct named_register found;

	if (operand_accept(reader, "["))
		return read_memory(reader);
	if (is_numbered(reader->next, "bhsdqvz"))
		return operand_refuse_vector_register(reader);
	if (!find_register(reader->next, &found)) {
		operand_accept(reader, "#");
		return operand_sum(reader);
	}
	reader->next += strlen(reader->next);
	reader->operand->location.base = found.word;
	reader->register_size = found.size;
	return true;
}
