/* Which calling convention a function of a Go program follows. */
#pragma once

#include "binary/elf/binary.h"

enum go_abi {
	GO_ABI_NONE,	  /* it is not Go: C, also where cgo links it in */
	GO_ABI_REGISTERS, /* ABIInternal, from Go 1.17 on x86-64 and 1.18 on arm64 */
	GO_ABI_STACK,	  /* ABI0: assembly, cgo's stubs, and all functions on i386 and in older versions */
	GO_ABI_UNKNOWN,
};

enum go_abi go_abi_at(struct binary *file, uint64_t entry);
