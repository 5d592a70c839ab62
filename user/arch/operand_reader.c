#include "arch/operand_reader.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

static void skip_spaces(struct operand_reader *reader)
{
	reader->next += strspn(reader->next, OPERAND_SPACES);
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
	else if (strcasecmp(word, reader->arch->operands.thread_offset_suffix) == 0)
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
