/* Which calling convention a function of a Go program follows. */
#pragma once

#include "base/location.h"
#include "binary/elf/binary.h"

enum go_abi {
	GO_ABI_NONE,	  /* it is not Go: C, also where cgo links it in */
	GO_ABI_REGISTERS, /* ABIInternal, from Go 1.17 on x86-64 and 1.18 on arm64 */
	GO_ABI_STACK,	  /* ABI0: assembly, cgo's stubs, and all functions on i386 and in older versions */
	GO_ABI_UNKNOWN,
};

enum go_abi go_abi_at(struct binary *file, uint64_t entry);

/* Where the function leaves its first result, which is a string, a slice or another struct. */
struct location go_struct_result(struct binary *file, uint64_t entry, struct type *type);
/*
 * Go's DWARF gives a piece for each number or pointer in a value, and in some versions none for the padding between
 * them. This moves each piece to its field's offset, and is false if they do not match the fields.
 */
bool go_align_pieces(struct type *type, struct location_piece *pieces, size_t count);
