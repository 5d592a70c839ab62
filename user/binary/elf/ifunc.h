/* What an IFUNC symbol stands for, found without running its resolver: the file is not trusted. */
#pragma once

#include "binary/elf/symbols.h"

typedef VEC(uint64_t) address_list;

/* Appends the GOT slots that the loader fills with this resolver's choice, before the file's code runs. */
void binary_ifunc_slots(struct binary *file, uint64_t resolver, struct arena *arena, address_list *slots);
/* Appends each function that the resolver can return, once. Fails if it finds none. */
int binary_ifunc_candidates(struct binary *file, const struct symbol *ifunc, struct arena *arena,
			    address_list *functions);
