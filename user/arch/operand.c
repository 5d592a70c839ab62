#include "arch/operand.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "arch/operand_reader.h"
#include "base/text.h"

#define DIGITS "0123456789"
#define SPACES " \t"

struct size_prefix {
	bool is_signed, is_float;
	unsigned long size;
};

static void skip_spaces(struct operand_reader *reader)
{
	reader->next += strspn(reader->next, SPACES);
}

bool operand_accept(struct operand_reader *reader, const char *text)
{
	skip_spaces(reader);
	if (!text_starts_with(reader->next, text))
		return false;
	reader->next += strlen(text);
	return true;
}

bool operand_number(struct operand_reader *reader, uint64_t *number)
{
	char *end;

	skip_spaces(reader);
	if (!isdigit((unsigned char)*reader->next))
		return false;
	errno = 0;
	*number = strtoull(reader->next, &end, 0);
	if (errno)
		return false;
	reader->next = end;
	return true;
}

const char *operand_word(struct operand_reader *reader)
{
	skip_spaces(reader);
	const char *start = reader->next;

	while (isalnum((unsigned char)*reader->next))
		reader->next++;
	return arena_strndup(reader->arena, start, reader->next - start);
}

bool operand_refuse(struct operand_reader *reader, const char *problem)
{
	reader->problem = problem;
	return false;
}

bool operand_refuse_vector_register(struct operand_reader *reader)
{
	return operand_refuse(reader, "a probe cannot see floating-point or vector registers");
}

static bool read_symbol_use(struct operand_reader *reader)
{
	const char *word = operand_word(reader);

	if (strcasecmp(word, "gotoff") == 0)
		reader->operand->use = USE_GOT_OFFSET;
	else if (strcasecmp(word, reader->machine == MACHINE_I386 ? "ntpoff" : "tpoff") == 0)
		reader->operand->use = USE_THREAD_OFFSET;
	else if (strcasecmp(word, "dtpoff") == 0)
		reader->operand->use = USE_BLOCK_OFFSET;
	else
		return operand_refuse(reader, "the place of this kind of reference is known only to the linker");
	return true;
}

static bool is_symbol_character(unsigned char character)
{
	return isalnum(character) || character >= 0x80 || (character && strchr("_.$", character));
}

static bool read_symbol(struct operand_reader *reader)
{
	const char *start = reader->next;

	if (reader->operand->symbol || isdigit((unsigned char)*start) || !is_symbol_character(*start))
		return false;
	while (is_symbol_character(*reader->next))
		reader->next++;
	reader->operand->symbol = arena_strndup(reader->arena, start, reader->next - start);
	return !operand_accept(reader, "@") || read_symbol_use(reader);
}

bool operand_sum(struct operand_reader *reader)
{
	uint64_t sum = 0, number;

	do {
		operand_accept(reader, "+");
		bool is_negative = operand_accept(reader, "-");

		if (operand_number(reader, &number))
			sum += is_negative ? -number : number;
		else if (is_negative || !read_symbol(reader))
			return false;
		skip_spaces(reader);
	} while (*reader->next == '+' || *reader->next == '-');
	reader->operand->location.offset = (int64_t)sum;
	return true;
}

static struct size_prefix read_prefix(struct operand_reader *reader)
{
	bool is_signed = *reader->next == '-';
	const char *digits = reader->next + is_signed, *end = digits + strspn(digits, DIGITS);
	bool is_float = *end == 'f';

	if (end == digits || end[is_float] != '@')
		return (struct size_prefix){ .is_signed = true, .size = reader->machine == MACHINE_I386 ? 4 : 8 };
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
	if (!(reader->machine == MACHINE_ARM64 ? operand_read_arm64(reader) : operand_read_x86(reader)) ||
	    *reader->next)
		return false;
	if (!reader->register_size || reader->register_size >= prefix.size)
		return true;
	/* On i386 the compiler names only the first register of a pair. */
	if (prefix.is_float || (reader->machine == MACHINE_I386 && prefix.size == 8))
		return operand_refuse(reader, "the register holds only a part of the value");
	operand->type = type_integer(reader->register_size, prefix.is_signed);
	return true;
}

static struct operand parse_one(enum machine machine, const char *text, struct arena *arena)
{
	struct operand operand = { .location = location_in_register(NO_REGISTER, text) };
	struct operand_reader reader = { text, machine, arena, &operand, .problem = "the syntax is not understood" };

	if (!read_operand(&reader)) {
		operand.location = location_unavailable(arena_printf(arena, "%s: %s", text, reader.problem));
		operand.symbol = NULL;
	}
	return operand;
}

/* Spaces part operands, except inside brackets and in Intel syntax's "QWORD PTR x". */
static size_t operand_length(const char *text)
{
	bool is_in_brackets = false;
	const char *end = text;

	while (*end && (is_in_brackets || !strchr(SPACES, *end) || text_starts_with(end, " PTR "))) {
		if (strchr("([])", *end))
			is_in_brackets = *end == '(' || *end == '[';
		end += text_starts_with(end, " PTR ") ? strlen(" PTR ") : 1;
	}
	return end - text;
}

void operands_parse(enum machine machine, const char *text, struct arena *arena, operand_list *operands)
{
	for (text += strspn(text, SPACES); *text; text += strspn(text, SPACES)) {
		size_t length = operand_length(text);

		vec_push(arena, operands, parse_one(machine, arena_strndup(arena, text, length), arena));
		text += length;
	}
}
