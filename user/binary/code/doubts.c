/* The x86 instructions that some kernel refuses to put a uprobe on. Which of them it refuses differs by version. */
#include <string.h>

#include "binary/code/code.h"

bool code_is_doubtful_for_uprobe(struct binary *file, uint64_t address)
{
	static const uint8_t harmless_prefixes[] = { 0x64, 0x65, 0x66, 0x67, 0xf2, 0xf3 };
	static const uint8_t doubtful[] = {
		0x26, 0x2e, 0x36, 0x3e, 0xf0,			/* segment and lock prefixes */
		0x62, 0xc4, 0xc5, 0xd5,				/* vector and other extended encodings */
		0x07, 0x17, 0x1f, 0x8e,				/* loads of a segment register */
		0x6c, 0x6d, 0x6e, 0x6f, 0xe4, 0xe5, 0xe6, 0xe7, /* ports */
		0xec, 0xed, 0xee, 0xef,				/* ports, through dx */
		0xcc, 0xcd, 0xce, 0xcf, 0xf1, 0xf4, 0xfa, 0xfb, /* interrupts and hlt */
	};
	size_t size, at = 0;
	const uint8_t *bytes = binary_bytes_at(file, address, &size);

	if (!bytes || file->machine == MACHINE_ARM64)
		return false;
	while (at < size && (memchr(harmless_prefixes, bytes[at], sizeof(harmless_prefixes)) ||
			     (file->machine == MACHINE_X86_64 && (bytes[at] & 0xf0) == 0x40)))
		at++;
	/* The low two-byte opcodes are system instructions. */
	if (at + 1 < size && bytes[at] == 0x0f)
		return bytes[at + 1] < 0x10 || bytes[at + 1] == 0xff;
	return at < size && memchr(doubtful, bytes[at], sizeof(doubtful));
}
