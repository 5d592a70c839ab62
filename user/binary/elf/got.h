/* What the dynamic loader puts in a file's pointers, such as the slots of its global offset table (GOT). */
#pragma once

#include "binary/elf/binary.h"

enum slot_kind {
	SLOT_UNKNOWN,
	SLOT_SYMBOL,  /* the definition of `symbol` that the loader finds, in this file or another */
	SLOT_ADDRESS, /* `address`, in this file */
	SLOT_IFUNC,   /* what the resolver at `address` returns */
};

struct slot_content {
	enum slot_kind kind;
	const char *symbol; /* in the mapping */
	uint64_t address;   /* with SLOT_SYMBOL: the file's own function of that name, or 0 */
};

typedef VEC(uint64_t) address_list;

struct slot_content got_slot_content(struct binary *file, uint64_t slot);
/* False for a pointer that the program itself may change, such as a hook. */
bool got_only_loader_writes(const struct binary *file, uint64_t slot);
/* Appends the slots that the loader fills with this resolver's choice, before the file's code runs. */
void got_ifunc_slots(struct binary *file, uint64_t resolver, struct arena *arena, address_list *slots);
