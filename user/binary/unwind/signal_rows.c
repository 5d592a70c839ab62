#include "binary/unwind/signal_rows.h"

#include "arch/unwinding.h"

struct address_range signal_rows_add(const struct binary *file, struct address_range range, struct unwind_rows *rows)
{
	const struct arch *arch = file->arch;
	struct arch_unwinding unwinding = arch_unwinding(arch);
	const struct signal_trampolines *trampolines = unwinding.signal_trampolines;
	struct address_range found = { 0 };
	int32_t context;

	for (uint64_t address = range.start; trampolines && address < range.end; address++) {
		if (!trampolines->find_context(&file->code, address, &context))
			continue;
		const int32_t *offsets = trampolines->register_offsets;
		struct pk_unwind_rule rule = {
			.kind = PK_RULE_ORDINARY,
			.flags = PK_RULE_LOADS_CFA | PK_RULE_INTERRUPTS | PK_RULE_IS_SIGNAL_FRAME,
			.base = arch->registers.sp,
			.cfa_offset = context + offsets[arch->dwarf.sp],
			.return_address = saved_at(PK_SAVED_AT_BASE, context + offsets[trampolines->pc]),
			.saved = { saved_at(PK_SAVED_AT_BASE, context + offsets[arch->dwarf.fp]),
				   saved_at(PK_SAVED_AT_BASE, context + offsets[unwinding.spare_register]) },
		};

		unwind_rows_add(rows, address, address + 1, rule);
		found = (struct address_range){ found.end ? found.start : address, address + 1 };
	}
	return found;
}
