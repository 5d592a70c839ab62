#include "binary/elf/language.h"

#include <string.h>

#include "base/text.h"
#include "binary/elf/dynamic.h"

static bool has_section(const struct binary *file, const char *name)
{
	GElf_Shdr header;

	return binary_section_named(file, name, &header);
}

static bool section_mentions(const struct binary *file, const char *name, const char *text)
{
	GElf_Shdr header;
	Elf_Data *data = elf_rawdata(binary_section_named(file, name, &header), NULL);

	return data && data->d_buf && memmem(data->d_buf, data->d_size, text, strlen(text));
}

static bool links_cxx_runtime(struct binary *file)
{
	const struct raw_symbols *table = binary_dynamic_symbols(file);
	GElf_Sym raw;

	vec_each(library, binary_needed(file))
		if (text_starts_with(*library, "libstdc++.") || text_starts_with(*library, "libc++"))
			return true;
	for (size_t i = 0; i < table->count; i++) {
		const char *name = raw_symbol_at(table, i, &raw);

		if (name && (text_equals(name, "__gxx_personality_v0") || text_equals(name, "__cxa_throw")))
			return true;
	}
	return false;
}

static enum language find_language(struct binary *file)
{
	if (binary_is_go(file))
		return LANGUAGE_GO;
	if (has_section(file, ".rustc") || section_mentions(file, ".comment", "rustc version"))
		return LANGUAGE_RUST;
	if (links_cxx_runtime(file))
		return LANGUAGE_CXX;
	/* Any runtime that is linked in has landing pads; so does C with cleanup handlers. */
	if (!has_section(file, ".gcc_except_table"))
		return LANGUAGE_C;
	if (section_mentions(file, ".rodata", "RUST_BACKTRACE"))
		return LANGUAGE_RUST;
	return section_mentions(file, ".rodata", "St9exception") ? LANGUAGE_CXX : LANGUAGE_C;
}

/* Finding it can mean reading all of the file's constants. */
enum language binary_language(struct binary *file)
{
	if (!file->language)
		file->language =
			arena_copy(&file->arena, &(enum language){ find_language(file) }, sizeof(enum language));
	return *file->language;
}
