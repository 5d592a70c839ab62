/* The end of a fetch that gives text. */
#pragma once

#include "core/memory.h"
#include "core/operands.h"

/* BTF seldom says which of a kernel function's pointers point to user memory, but the address's top bit does. */
static __always_inline bool is_user_address(const struct pk_fetch *fetch, __u64 address)
{
	return !(fetch->flags & PK_FETCH_KERNEL) || !(address >> 63);
}

/* The most bytes that the text can have. False if its length is unknown or negative. */
static __always_inline bool count_text(struct scratch *scratch, const struct pk_fetch *fetch, __u64 *counted)
{
	*counted = fetch->flags & PK_FETCH_COUNTED ? fetch->length : ~0ULL;
	if (fetch->length_from == PK_NO_OPERAND)
		return true;
	return read_operand(scratch, fetch->length_from, counted) && !(fetch->length_is_signed && *counted >> 63);
}

/* The text's address is in scratch->fetch.word. Leaves it just past the end of the event, and gives its length or -1. */
static __always_inline int fetch_text(struct scratch *scratch, const struct pk_fetch *fetch)
{
	__u64 address = scratch->fetch.word, counted;

	if (!count_text(scratch, fetch, &counted))
		return -1;
	int length = pk_copy_text(scratch, address, counted, fetch->max_length, is_user_address(fetch, address));

	scratch->fetch.is_cut = scratch->memory.text_is_cut;
	return length;
}
