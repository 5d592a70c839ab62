#include "binary/elf/dynamic.h"

#include <limits.h>
#include <string.h>
#include <sys/param.h>

#include "base/text.h"

#define VERSION_IS_HIDDEN 0x8000

struct relocation_table {
	uint64_t address;
	size_t count, entry_size;
	bool has_addends;
};

struct dynamic_table {
	VEC(GElf_Dyn) entries;
	string_list needed;
	const char *strings[DT_RUNPATH + 1]; /* by tag, each from its first use */
	string_list versions;		     /* by their number */
	uint64_t symbol_versions;
	struct raw_symbols symbols;
	VEC(struct relocation_table) relocations;
};

/* 0 for a word that the file does not hold. */
static uint64_t word_at(const struct binary *file, uint64_t address)
{
	uint64_t word = 0;

	binary_read(file, address, &word, binary_word_size(file));
	return word;
}

static uint64_t value_of(const struct dynamic_table *table, int64_t tag)
{
	vec_each(entry, &table->entries)
		if (entry->d_tag == tag)
			return entry->d_un.d_val;
	return 0;
}

static const char *name_at(const struct raw_symbols *table, uint64_t offset)
{
	if (offset >= table->names_size || !memchr(table->names + offset, '\0', table->names_size - offset))
		return NULL;
	return table->names + offset;
}

static const char *kept_name_at(struct binary *file, const struct dynamic_table *table, uint64_t offset,
				size_t max_length)
{
	const char *name = name_at(&table->symbols, offset);

	return name ? arena_strndup(&file->arena, name, max_length) : NULL;
}

static void read_entries(struct binary *file, struct dynamic_table *table)
{
	const GElf_Phdr *segment = binary_segment_of_type(file, PT_DYNAMIC);
	size_t word = binary_word_size(file);

	for (uint64_t at = 0; segment && at + 2 * word <= segment->p_filesz; at += 2 * word) {
		GElf_Dyn entry = { .d_tag = (int64_t)word_at(file, segment->p_vaddr + at),
				   .d_un.d_val = word_at(file, segment->p_vaddr + at + word) };

		if (entry.d_tag == DT_NULL)
			break;
		vec_push(&file->arena, &table->entries, entry);
	}
}

/* The table does not state its length: the last symbol ends the chain of the highest bucket. */
static size_t count_by_gnu_hash(const struct binary *file, uint64_t address)
{
	struct {
		uint32_t bucket_count, first_symbol, bloom_words, bloom_shift;
	} header;
	uint32_t word;
	uint64_t last = 0;

	if (!address || !binary_read(file, address, &header, sizeof(header)))
		return 0;
	address += sizeof(header) + (uint64_t)header.bloom_words * binary_word_size(file);
	for (uint32_t i = 0; i < header.bucket_count && binary_read(file, address, &word, 4); i++, address += 4)
		last = MAX(last, word);
	if (last < header.first_symbol)
		return header.first_symbol;
	while (binary_read(file, address + (last - header.first_symbol) * 4, &word, 4) && !(word & 1))
		last++;
	return last + 1;
}

static size_t count_symbols(const struct binary *file, const struct dynamic_table *table, size_t entry_size)
{
	uint64_t hash = value_of(table, DT_HASH);
	GElf_Shdr header;
	uint32_t count;

	if (binary_section_named(file, ".dynsym", &header))
		return header.sh_size / entry_size;
	if (hash && binary_read(file, hash + 4, &count, sizeof(count)))
		return count;
	return count_by_gnu_hash(file, value_of(table, DT_GNU_HASH));
}

static void read_symbols(const struct binary *file, struct dynamic_table *table)
{
	struct raw_symbols *symbols = &table->symbols;
	size_t entry_size = gelf_fsize(file->elf, ELF_T_SYM, 1, EV_CURRENT), available;

	if (!value_of(table, DT_STRTAB) || !value_of(table, DT_SYMTAB))
		return;
	size_t count = count_symbols(file, table, entry_size);

	symbols->is_32_bit = binary_word_size(file) == 4;
	symbols->names = (const char *)binary_bytes_at(file, value_of(table, DT_STRTAB), &symbols->names_size);
	if (value_of(table, DT_STRSZ))
		symbols->names_size = MIN(symbols->names_size, value_of(table, DT_STRSZ));
	symbols->entries = binary_bytes_at(file, value_of(table, DT_SYMTAB), &available);
	symbols->count = MIN(count, available / entry_size);
}

static void read_versions(struct binary *file, struct dynamic_table *table)
{
	uint64_t address = value_of(table, DT_VERDEF);
	GElf_Verdef version;
	GElf_Verdaux name;

	table->symbol_versions = value_of(table, DT_VERSYM);
	while (address && binary_read(file, address, &version, sizeof(version)) &&
	       binary_read(file, address + version.vd_aux, &name, sizeof(name))) {
		while (table->versions.count <= version.vd_ndx)
			vec_push(&file->arena, &table->versions, NULL);
		if (!(version.vd_flags & VER_FLG_BASE))
			table->versions.items[version.vd_ndx] = kept_name_at(file, table, name.vda_name, NAME_MAX);
		address = version.vd_next ? address + version.vd_next : 0;
	}
}

static void add_relocations(struct binary *file, struct dynamic_table *table, uint64_t address, uint64_t size,
			    bool has_addends)
{
	size_t entry_size = (size_t)binary_word_size(file) * (has_addends ? 3 : 2), available;

	if (address && binary_bytes_at(file, address, &available))
		vec_push(&file->arena, &table->relocations,
			 (struct relocation_table){ address, MIN(size, available) / entry_size, entry_size,
						    has_addends });
}

static void find_relocations(struct binary *file, struct dynamic_table *table)
{
	bool has_addends = file->arch->relocations.have_addends;
	GElf_Shdr header;

	add_relocations(file, table, value_of(table, DT_RELA), value_of(table, DT_RELASZ), true);
	add_relocations(file, table, value_of(table, DT_REL), value_of(table, DT_RELSZ), false);
	add_relocations(file, table, value_of(table, DT_JMPREL), value_of(table, DT_PLTRELSZ), has_addends);
	/* A static program has no dynamic segment, and applies its IRELATIVE relocations itself. */
	if (!table->entries.count && (binary_section_named(file, has_addends ? ".rela.plt" : ".rel.plt", &header) ||
				      binary_section_named(file, has_addends ? ".rela.dyn" : ".rel.dyn", &header)))
		add_relocations(file, table, header.sh_addr, header.sh_size, has_addends);
}

static struct dynamic_table *table_of(struct binary *file)
{
	if (file->dynamic)
		return file->dynamic;
	struct dynamic_table *table = arena_new(&file->arena, struct dynamic_table);

	file->dynamic = table;
	read_entries(file, table);
	read_symbols(file, table);
	read_versions(file, table);
	find_relocations(file, table);
	vec_each(entry, &table->entries) {
		const char *name =
			entry->d_tag == DT_NEEDED ? kept_name_at(file, table, entry->d_un.d_val, PATH_MAX) : NULL;

		if (name)
			vec_push(&file->arena, &table->needed, name);
	}
	return table;
}

uint64_t binary_dynamic_value(struct binary *file, int64_t tag)
{
	return value_of(table_of(file), tag);
}

const char *binary_dynamic_string(struct binary *file, int64_t tag)
{
	struct dynamic_table *table = table_of(file);
	uint64_t offset = value_of(table, tag);

	if (!offset || (uint64_t)tag >= COUNT_OF(table->strings))
		return NULL;
	if (!table->strings[tag])
		table->strings[tag] = kept_name_at(file, table, offset, table->symbols.names_size - offset);
	return table->strings[tag];
}

const string_list *binary_needed(struct binary *file)
{
	return &table_of(file)->needed;
}

bool binary_is_library(struct binary *file)
{
	if (file->header.e_type != ET_DYN || (binary_dynamic_value(file, DT_FLAGS_1) & DF_1_PIE))
		return false;
	/* Older linkers set no DF_1_PIE, but all give DT_DEBUG to programs alone. */
	vec_each(entry, &table_of(file)->entries)
		if (entry->d_tag == DT_DEBUG)
			return false;
	return binary_dynamic_string(file, DT_SONAME) || !binary_interpreter(file);
}

bool binary_is_loader(const struct binary *file)
{
	return text_starts_with(path_basename(file->path), "ld-");
}

uint64_t binary_pointer_at(struct binary *file, uint64_t slot)
{
	struct relocation relocation;
	GElf_Sym symbol;

	/* lld leaves the slot empty, and keeps the address only in the relocation. */
	for (size_t cursor = 0; binary_next_relocation(file, &cursor, &relocation);) {
		if (relocation.address != slot)
			continue;
		if (!relocation.symbol_index)
			return relocation.addend;
		if (!raw_symbol_at(binary_dynamic_symbols(file), relocation.symbol_index, &symbol) ||
		    symbol.st_shndx == SHN_UNDEF)
			return 0;
		return symbol.st_value + relocation.addend;
	}
	return word_at(file, slot);
}

uint64_t binary_init_address(struct binary *file)
{
	uint64_t address = binary_dynamic_value(file, DT_INIT);
	GElf_Shdr header;

	if (!address && !table_of(file)->entries.count && binary_section_named(file, ".init", &header))
		address = header.sh_addr;
	if (!address && binary_dynamic_value(file, DT_INIT_ARRAYSZ))
		address = binary_pointer_at(file, binary_dynamic_value(file, DT_INIT_ARRAY));
	if (!address && !binary_is_library(file))
		address = file->header.e_entry;
	return binary_is_code(file, address) ? address : 0;
}

const struct raw_symbols *binary_dynamic_symbols(struct binary *file)
{
	return &table_of(file)->symbols;
}

const char *raw_symbol_at(const struct raw_symbols *table, size_t index, GElf_Sym *symbol)
{
	Elf32_Sym narrow;

	if (index >= table->count)
		return NULL;
	if (table->is_32_bit) {
		memcpy(&narrow, table->entries + index * sizeof(narrow), sizeof(narrow));
		*symbol = (GElf_Sym){ narrow.st_name,  narrow.st_info,	narrow.st_other,
				      narrow.st_shndx, narrow.st_value, narrow.st_size };
	} else {
		memcpy(symbol, table->entries + index * sizeof(*symbol), sizeof(*symbol));
	}
	return name_at(table, symbol->st_name);
}

const char *binary_dynamic_symbol_version(struct binary *file, size_t index, bool *is_old)
{
	const struct dynamic_table *table = table_of(file);
	uint16_t number = 0;

	if (table->symbol_versions)
		binary_read(file, table->symbol_versions + index * sizeof(number), &number, sizeof(number));
	*is_old = number & VERSION_IS_HIDDEN;
	number &= ~VERSION_IS_HIDDEN;
	return number < table->versions.count ? table->versions.items[number] : NULL;
}

bool binary_next_relocation(struct binary *file, size_t *cursor, struct relocation *relocation)
{
	size_t index = (*cursor)++, word = binary_word_size(file);

	vec_each(table, &table_of(file)->relocations) {
		if (index >= table->count) {
			index -= table->count;
			continue;
		}
		uint64_t entry = table->address + index * table->entry_size, info = word_at(file, entry + word);

		relocation->address = word_at(file, entry);
		relocation->addend = word_at(file, table->has_addends ? entry + 2 * word : relocation->address);
		relocation->type = word == 4 ? ELF32_R_TYPE(info) : ELF64_R_TYPE(info);
		relocation->symbol_index = word == 4 ? ELF32_R_SYM(info) : ELF64_R_SYM(info);
		return true;
	}
	return false;
}
