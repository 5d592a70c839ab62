#include "arch/go_slot.h"

#include <string.h>

#include "arch/arm64/instructions.h"

static int32_t number_at(const uint8_t *code)
{
	int32_t number;

	memcpy(&number, code, sizeof(number));
	return number;
}

static struct tls_offset_load read_x86_64(const uint8_t code[GO_SLOT_CODE_SIZE], uint64_t address)
{
	if (memcmp(code, "\x64\x48\x8b\x04\x25", 5) == 0) /* mov %fs:OFFSET, %rax */
		return (struct tls_offset_load){ BASE_THREAD, .offset = number_at(code + 5) };
	if (memcmp(code + 7, "\x64\x48\x8b\x01", 4) != 0) /* mov %fs:(%rcx), %rax */
		return (struct tls_offset_load){ .relative_to = BASE_NONE };
	if (memcmp(code, "\x48\xc7\xc1", 3) == 0) /* mov $OFFSET, %rcx */
		return (struct tls_offset_load){ BASE_THREAD, .offset = number_at(code + 3) };
	if (memcmp(code, "\x48\x8b\x0d", 3) == 0) /* mov SLOT(%rip), %rcx */
		return (struct tls_offset_load){ BASE_TLS_GOT_OFFSET,
						 .got_address = address + 7 + number_at(code + 3) };
	return (struct tls_offset_load){ .relative_to = BASE_NONE };
}

/* The offset goes to x27, just after the thread pointer is read. */
static struct tls_offset_load read_arm64(const uint8_t code[GO_SLOT_CODE_SIZE], uint64_t address)
{
	uint32_t words[GO_SLOT_CODE_SIZE / sizeof(uint32_t)];

	memcpy(words, code, sizeof(words));
	for (size_t i = 1; i + 1 < COUNT_OF(words); i++) {
		uint32_t first = words[i], second = words[i + 1];

		if (words[i - 1] != 0xd53bd040) /* mrs x0, tpidr_el0 */
			continue;
		if ((first & 0xffe0001f) == 0xd280001b) /* movz */
			return (struct tls_offset_load){ BASE_THREAD, .offset = first >> 5 & 0xffff };
		if ((first & 0xffe0001f) == 0xd2a0001b && (second & 0xffe0001f) == 0xf280001b) /* movz; movk */
			return (struct tls_offset_load){ BASE_THREAD, .offset = (first >> 5 & 0xffff) << 16 |
										(second >> 5 & 0xffff) };
		if ((first & 0x9f00001f) == 0x9000001b && (second & 0xffc003ff) == 0xf940037b) /* adrp; ldr */
			return (struct tls_offset_load){ BASE_TLS_GOT_OFFSET,
							 .got_address = arm64_page_load_address(
								 address + i * sizeof(*words), first, second) };
	}
	return (struct tls_offset_load){ .relative_to = BASE_NONE };
}

const struct go_slot_reader *arch_go_slot_reader(const struct arch *arch)
{
	static const struct go_slot_reader x86_64 = { "runtime.stackcheck", read_x86_64, false };
	static const struct go_slot_reader arm64 = { "runtime.load_g", read_arm64, true };

	if (arch == &arch_x86_64)
		return &x86_64;
	return arch == &arch_arm64 ? &arm64 : NULL;
}
