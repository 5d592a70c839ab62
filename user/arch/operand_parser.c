#include "arch/operand_parser.h"

#include <stdlib.h>
#include <string.h>

#include "arch/operand_reader.h"
#include "base/text.h"

#define DIGITS "0123456789"

struct size_prefix {
	bool is_signed, is_float;
	unsigned long size;
};

static struct size_prefix read_prefix(struct operand_reader *reader)
{
	bool is_signed = *reader->next == '-';
	const char *digits = reader->next + is_signed, *end = digits + strspn(digits, DIGITS);
	bool is_float = *end == 'f';

	if (end == digits || end[is_float] != '@')
		return (struct size_prefix){ .is_signed = true, .size = reader->arch->word_size };
	reader->next = end + is_float + 1;
	return (struct size_prefix){ is_signed, is_float, strtoul(digits, NULL, 10) };
}

/* NULL for a size that no type of ours has. */
static struct type *type_of(const struct size_prefix *prefix)
{
	if (prefix->size == 4 || prefix->size == 8)
		return prefix->is_float ? type_float(prefix->size) : type_integer(prefix->size, prefix->is_signed);
	if (!prefix->is_float && (prefix->size == 1 || prefix->size == 2))
		return type_integer(prefix->size, prefix->is_signed);
	return NULL;
}

static bool read_operand(struct operand_reader *reader)
{
	struct size_prefix prefix = read_prefix(reader);
	struct operand *operand = reader->operand;
	struct type *type = type_of(&prefix);

	operand->type = type ? type : type_integer(8, false);
	if (!type)
		return operand_refuse(reader, "values of this size are not supported");
	if (!reader->arch->operands.read(reader) || *reader->next)
		return false;
	if (!reader->register_size || reader->register_size >= prefix.size)
		return true;
	/* For a value wider than a word, the compiler names only the first register of a pair. */
	if (prefix.is_float || prefix.size > reader->arch->word_size)
		return operand_refuse(reader, "the register holds only a part of the value");
	operand->type = type_integer(reader->register_size, prefix.is_signed);
	return true;
}

static struct operand parse_one(const struct arch *arch, const char *text, struct arena *arena)
{
	struct operand operand = { .location = location_in_register(NO_REGISTER, text) };
	struct operand_reader reader = { text, arch, arena, &operand, .problem = "the syntax is not understood" };

	if (!read_operand(&reader)) {
		operand.location = location_unavailable(arena_printf(arena, "%s: %s", text, reader.problem));
		operand.symbol = NULL;
	}
	return operand;
}

/* Spaces separate operands, except inside brackets and in Intel syntax's "QWORD PTR x". */
static size_t operand_length(const char *text)
{
	bool is_in_brackets = false;
	const char *end = text;

	while (*end && (is_in_brackets || !strchr(OPERAND_SPACES, *end) || text_starts_with(end, " PTR "))) {
		if (strchr("([])", *end))
			is_in_brackets = *end == '(' || *end == '[';
		end += text_starts_with(end, " PTR ") ? strlen(" PTR ") : 1;
	}
	return end - text;
}

void operands_parse(const struct arch *arch, const char *text, struct arena *arena, operand_list *operands)
{
	for (text += strspn(text, OPERAND_SPACES); *text; text += strspn(text, OPERAND_SPACES)) {
		size_t length = operand_length(text);

		vec_push(arena, operands, parse_one(arch, arena_strndup(arena, text, length), arena));
		text += length;
	}
}
