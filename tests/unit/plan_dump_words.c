/* Names for numbers and addresses. */
#include <inttypes.h>
#include <string.h>

#include "arch/x86/decode.h"
#include "base/text.h"
#include "binary/code/body.h"
#include "binary/code/entry.h"
#include "binary/elf/dynamic.h"
#include "binary/elf/symbols.h"
#include "plan_dump.h"

void dump_choice(FILE *out, const char *names, unsigned number)
{
	for (unsigned i = 0; i < number && *names; i++) {
		names += strcspn(names, " ");
		names += strspn(names, " ");
	}
	if (*names)
		fprintf(out, " %.*s", (int)strcspn(names, " "), names);
	else
		fprintf(out, " unnamed-%u", number);
}

void dump_bits(FILE *out, const char *names, uint32_t bits)
{
	for (unsigned bit = 0; bit < 32; bit++)
		if (bits >> bit & 1)
			dump_choice(out, names, bit);
}

const char *dump_file_name(const struct binary *file)
{
	return binary_is_loader(file) ? "the loader" : path_basename(file->path);
}

struct binary *dump_image_file(const struct plan *plan, unsigned image)
{
	vec_each(file, &plan->files)
		if ((*file)->image == image)
			return (*file)->target->elf;
	return NULL;
}

static void dump_instruction(FILE *out, struct binary *file, uint64_t entry, uint64_t address)
{
	const cs_insn *instruction = x86_decode(&file->code, address);
	char mnemonic[CS_MNEMONIC_SIZE];
	unsigned ordinal = 1;

	snprintf(mnemonic, sizeof(mnemonic), "%s", instruction ? instruction->mnemonic : "");
	for (; entry < address && (instruction = x86_decode(&file->code, entry)); entry += instruction->size)
		ordinal += text_equals(instruction->mnemonic, mnemonic);
	if (entry == address)
		fprintf(out, "+%s#%u", mnemonic, ordinal);
	else
		fputs(" inside an instruction", out);
}

void dump_code_place(FILE *out, struct binary *file, uint64_t address)
{
	const struct symbol *function = binary_function_at(file, address);
	uint64_t after_check = function && file->is_go ? code_go_entry(file, function->address) : 0;

	if (address == binary_init_address(file)) {
		fputs(" the start-up code", out);
		return;
	}
	fprintf(out, " %s", function ? function->name : "no function");
	if (!function)
		return;
	if (address == function->address)
		fputs("+entry", out);
	else if (address == after_check)
		fputs(" after its stack check", out);
	else
		dump_instruction(out, file, function->address, address);
	vec_each(marker, binary_markers(file))
		if (marker->address == address)
			fprintf(out, " (%s:%s)", marker->provider, marker->name);
}

void dump_data_place(FILE *out, struct binary *file, uint64_t address)
{
	vec_each(symbol, binary_symbols(file)) {
		if (symbol->kind != SYMBOL_OBJECT || address - symbol->address >= symbol->size)
			continue;
		fprintf(out, " %s", symbol->name);
		if (address > symbol->address)
			fprintf(out, "+%" PRIu64, address - symbol->address);
		return;
	}
	fputs(" no variable", out);
}
