/* What the machines' operand grammars share. */
#pragma once

#include "arch/arch.h"
#include "arch/operand.h"

struct operand_reader {
	const char *next;
	const struct arch *arch;
	struct arena *arena;
	struct operand *operand;
	unsigned register_size; /* of an operand that is just a register, else 0 */
	const char *problem;	/* set where there is more to say than that the syntax is unknown */
};

#define OPERAND_SPACES " \t"

/* These pass over spaces first. */
bool operand_accept(struct operand_reader *reader, const char *text);
bool operand_number(struct operand_reader *reader, uint64_t *number);
/* Letters and digits, copied to the arena; "" if there are none. */
const char *operand_word(struct operand_reader *reader);
/* A sum of numbers and at most one symbol, which it adds to the operand. */
bool operand_sum(struct operand_reader *reader);
/* Gives false. */
bool operand_refuse(struct operand_reader *reader, const char *problem);
bool operand_refuse_vector_register(struct operand_reader *reader);
