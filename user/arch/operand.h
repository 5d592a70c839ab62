/* A marker's operands: a size prefix and the compiler's assembly syntax for each, such as "-4@8+config(%rip)". */
#pragma once

#include "base/location.h"

/* Which number a symbol stands for. */
enum symbol_use {
	USE_ADDRESS,
	USE_GOT_OFFSET,	   /* @GOTOFF: its distance from the global offset table */
	USE_THREAD_OFFSET, /* @tpoff: from the thread pointer */
	USE_BLOCK_OFFSET,  /* @dtpoff: from the start of the file's thread-local block */
	USE_PAGE_OFFSET,   /* :lo12:, which applies to the symbol and the offset together */
};

struct operand {
	struct type *type;
	struct location location; /* its offset still lacks the symbol's part */
	const char *symbol;	  /* or NULL */
	enum symbol_use use;
};

typedef VEC(struct operand) operand_list;
