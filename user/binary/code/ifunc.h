/* What an IFUNC symbol stands for, found without running its resolver: the file is not trusted. */
#pragma once

#include "binary/elf/got.h"
#include "binary/elf/symbols.h"

/* Appends each function that the resolver can return, once. Fails if it finds none. */
int binary_ifunc_candidates(struct binary *file, const struct symbol *ifunc, struct arena *arena,
			    address_list *functions);
