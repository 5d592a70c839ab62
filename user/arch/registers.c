#include "arch/registers.h"

uint8_t register_from_dwarf(enum machine machine, unsigned dwarf_number)
{
	static const uint8_t words_64[] = { X86_AX,  X86_DX,  X86_CX,  X86_BX,	X86_SI,	 X86_DI,
					    X86_BP,  X86_SP,  X86_R8,  X86_R9,	X86_R10, X86_R11,
					    X86_R12, X86_R13, X86_R14, X86_R15, X86_IP };
	static const uint8_t words_32[] = { X86_AX, X86_CX, X86_DX, X86_BX, X86_SP, X86_BP, X86_SI, X86_DI, X86_IP };

	if (machine == MACHINE_ARM64)
		return dwarf_number <= ARM64_PC ? dwarf_number : NO_REGISTER;
	if (machine == MACHINE_I386)
		return dwarf_number < COUNT_OF(words_32) ? words_32[dwarf_number] : NO_REGISTER;
	return dwarf_number < COUNT_OF(words_64) ? words_64[dwarf_number] : NO_REGISTER;
}
