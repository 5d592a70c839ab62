#include "binary/bpf/classifier_file.h"

#include <elf.h>
#include <stdint.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "binary/bpf/classifier_code.h"

#define MAX_FILE_SIZE (32 << 20)
#define MAX_SECTIONS 256
#define MAX_TEXTS 4000		  /* their numbers must not be readable addresses, so they stay within the first page */
#define RELOCATE_64_BIT_ADDRESS 2 /* R_BPF_64_ABS64 */

#define COMPILE_HINT "compile one with: clang -O2 -g -target bpf -c FILE.bpf.c"

/* Everything is copied out of the bytes, as nothing in them need be aligned. */
struct reader {
	struct classifier_file *file;
	struct arena *arena;
	Elf64_Ehdr header;
	Elf64_Shdr sections[MAX_SECTIONS];
	const char *names[MAX_SECTIONS];
	const Elf64_Shdr *symbols;
};

static int fail_damaged(const struct reader *reader, const char *what)
{
	return fail_input_hint("compile it again", "%s is damaged: %s", reader->file->path, what);
}

static bool fits(uint64_t offset, uint64_t size, uint64_t room)
{
	return offset <= room && size <= room - offset;
}

static char *contents(const struct reader *reader, const Elf64_Shdr *section)
{
	return reader->file->bytes + section->sh_offset;
}

static bool read_entry(const struct reader *reader, const Elf64_Shdr *section, uint64_t index, void *entry, size_t size)
{
	if (section->sh_type == SHT_NOBITS || index >= section->sh_size / size)
		return false;
	memcpy(entry, contents(reader, section) + index * size, size);
	return true;
}

static const char *string_at(const struct reader *reader, uint64_t section_number, uint64_t offset)
{
	if (section_number >= reader->header.e_shnum)
		return NULL;
	const Elf64_Shdr *section = &reader->sections[section_number];

	if (section->sh_type == SHT_NOBITS || offset >= section->sh_size)
		return NULL;
	const char *text = contents(reader, section) + offset;

	return memchr(text, '\0', section->sh_size - offset) ? text : NULL;
}

static const Elf64_Shdr *section_named(const struct reader *reader, const char *name)
{
	for (size_t i = 1; i < reader->header.e_shnum; i++)
		if (text_equals(reader->names[i], name))
			return &reader->sections[i];
	return NULL;
}

static int read_sections(struct reader *reader)
{
	const struct classifier_file *file = reader->file;
	Elf64_Ehdr *header = &reader->header;

	if (file->size >= sizeof(*header))
		memcpy(header, file->bytes, sizeof(*header));
	if (memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 || header->e_ident[EI_CLASS] != ELFCLASS64 ||
	    header->e_ident[EI_DATA] != ELFDATA2LSB || header->e_machine != EM_BPF || header->e_type != ET_REL)
		return fail_input_hint(COMPILE_HINT, "%s is not a BPF object", file->path);
	if (header->e_shentsize != sizeof(Elf64_Shdr) || header->e_shnum > MAX_SECTIONS ||
	    !fits(header->e_shoff, header->e_shnum * sizeof(Elf64_Shdr), file->size))
		return fail_damaged(reader, "its table of sections is cut short");
	memcpy(reader->sections, file->bytes + header->e_shoff, header->e_shnum * sizeof(Elf64_Shdr));
	for (size_t i = 0; i < header->e_shnum; i++) {
		const Elf64_Shdr *section = &reader->sections[i];

		if (section->sh_type != SHT_NOBITS && !fits(section->sh_offset, section->sh_size, file->size))
			return fail_damaged(reader, "a section is cut short");
		if (section->sh_type == SHT_SYMTAB)
			reader->symbols = section;
	}
	for (size_t i = 0; i < header->e_shnum; i++) {
		const char *name = string_at(reader, header->e_shstrndx, reader->sections[i].sh_name);

		if (!name)
			return fail_damaged(reader, "a section has no name");
		reader->names[i] = arena_strndup(reader->arena, name, UINT8_MAX);
	}
	return reader->symbols ? 0 : fail_damaged(reader, "it has no symbols");
}

static int check_version(const struct reader *reader)
{
	static const struct probekit_version_record ours = PROBEKIT_VERSION_RECORD;
	const Elf64_Shdr *section = section_named(reader, PROBEKIT_VERSION_SECTION);
	const Elf64_Shdr *code = section_named(reader, PROBEKIT_CLASSIFIER_SECTION);
	const char *path = reader->file->path;
	struct probekit_version_record theirs;

	if (section && read_entry(reader, section, 0, &theirs.version, sizeof(theirs.version)) &&
	    theirs.version != ours.version)
		return fail_input_hint("compile it with this release's <probekit/classifier.h>",
				       "%s was built for version %u of <probekit/classifier.h>, and this is version %u",
				       path, theirs.version, ours.version);
	if (!section || !code || !code->sh_size)
		return fail_input_hint("define one with PROBEKIT_CLASSIFIER(sample) from <probekit/classifier.h>",
				       "%s has no classifier", path);
	if (!read_entry(reader, section, 0, &theirs, sizeof(theirs)) || memcmp(&theirs, &ours, sizeof(ours)) != 0)
		return fail_input_hint("compile it with this release's <probekit/classifier.h>",
				       "%s has a struct probekit_sample that is not that of version %u", path,
				       ours.version);
	return 0;
}

/* ".data" also stands for ".data.NAME". */
static bool is_of_family(const char *name, const char *family)
{
	return text_starts_with(name, family) && strchr(".", name[strlen(family)]);
}

static bool is_data(const char *name)
{
	return is_of_family(name, ".data") || is_of_family(name, ".rodata") || is_of_family(name, ".bss");
}

static bool is_code(const char *name)
{
	return text_equals(name, ".text") || text_equals(name, PROBEKIT_CLASSIFIER_SECTION);
}

/* libbpf makes nothing of these, or only maps, which are checked when it has read their definitions. */
static bool is_allowed(const char *name)
{
	static const char *const others[] = { ".maps",
					      "license",
					      ".BTF",
					      ".BTF.ext",
					      ".symtab",
					      ".strtab",
					      ".shstrtab",
					      ".comment",
					      "version",
					      ".llvm_addrsig",
					      ".note.GNU-stack",
					      PROBEKIT_VERSION_SECTION,
					      PROBEKIT_VARIABLES_SECTION };

	for (size_t i = 0; i < COUNT_OF(others); i++)
		if (text_equals(name, others[i]))
			return true;
	return is_code(name) || is_data(name) || text_starts_with(name, ".debug_");
}

static int check_code(const struct reader *reader, const Elf64_Shdr *section)
{
	if (section->sh_type != SHT_PROGBITS || section->sh_size % sizeof(struct bpf_insn))
		return fail_damaged(reader, "its code is cut short");
	if (!section->sh_size)
		return 0;
	return classifier_code_check(reader->file->path,
				     arena_copy(reader->arena, contents(reader, section), section->sh_size),
				     section->sh_size / sizeof(struct bpf_insn), &reader->file->asks_about_task);
}

static int check_sections(const struct reader *reader)
{
	for (size_t i = 1; i < reader->header.e_shnum; i++) {
		const Elf64_Shdr *section = &reader->sections[i];
		const char *name = reader->names[i], *path = reader->file->path;

		if ((section->sh_flags & SHF_EXECINSTR) && !is_code(name))
			return fail_input_hint("a classifier only runs at the tracer's samples and hits; remove it",
					       "%s has a program of its own, in section %s", path, name);
		if (section->sh_type != SHT_REL && !is_allowed(name))
			return fail_input_hint("it may have functions, variables and maps in .maps",
					       "%s has a section %s, which a classifier may not", path, name);
		if (is_code(name) && check_code(reader, section))
			return -1;
	}
	return 0;
}

static int check_symbols(const struct reader *reader)
{
	Elf64_Sym symbol;

	for (uint64_t i = 1; read_entry(reader, reader->symbols, i, &symbol, sizeof(symbol)); i++) {
		const char *name = string_at(reader, reader->symbols->sh_link, symbol.st_name);

		if (!name)
			return fail_damaged(reader, "a symbol has no name");
		if (symbol.st_shndx == SHN_UNDEF && *name)
			return fail_input_hint(
				"the tracer's and the kernel's symbols are out of its reach; name a variable of the "
				"target with PROBEKIT_VARIABLE()",
				"%s refers to the extern %s, which it does not define", reader->file->path, name);
	}
	return 0;
}

/* The code is loaded under our licence, which must not claim more than the object's own does. */
static int check_licence(const struct reader *reader)
{
	/* The kernel's license_is_gpl_compatible(). */
	static const char *const compatible[] = { "GPL",	  "GPL v2",	  "GPL and additional rights",
						  "Dual BSD/GPL", "Dual MIT/GPL", "Dual MPL/GPL" };
	const Elf64_Shdr *section = section_named(reader, "license");
	const char *licence = section ? string_at(reader, section - reader->sections, 0) : "GPL";

	for (size_t i = 0; licence && i < COUNT_OF(compatible); i++)
		if (text_equals(licence, compatible[i]))
			return 0;
	return fail_input_hint("the kernel lets only GPL-compatible code read memory: use \"GPL\" or \"Dual BSD/GPL\"",
			       "%s has the license \"%s\"", reader->file->path, licence ?: "");
}

static int read_variables(const struct reader *reader)
{
	const Elf64_Shdr *section = section_named(reader, PROBEKIT_VARIABLES_SECTION);
	struct probekit_variable_record record;

	for (uint64_t i = 0; section && read_entry(reader, section, i, &record, sizeof(record)); i++) {
		if (record.index >= PROBEKIT_MAX_VARIABLES || !*record.name ||
		    !memchr(record.name, '\0', sizeof(record.name)))
			return fail_damaged(reader, "a variable has no name or number");
		if (reader->file->variables[record.index])
			return fail_input_hint("declare all variables in one source file",
					       "%s gives %s and %s the same number", reader->file->path,
					       reader->file->variables[record.index], record.name);
		reader->file->variables[record.index] = arena_strdup(reader->arena, record.name);
	}
	return 0;
}

static int number_text(const struct reader *reader, const Elf64_Shdr *data, const Elf64_Rel *relocation)
{
	struct classifier_file *file = reader->file;
	Elf64_Sym symbol;
	uint64_t word;

	if (data->sh_type != SHT_PROGBITS || !fits(relocation->r_offset, sizeof(word), data->sh_size) ||
	    !read_entry(reader, reader->symbols, ELF64_R_SYM(relocation->r_info), &symbol, sizeof(symbol)))
		return fail_damaged(reader, "a relocation is out of range");
	memcpy(&word, contents(reader, data) + relocation->r_offset, sizeof(word));
	const char *text = string_at(reader, symbol.st_shndx, symbol.st_value + word);

	if (!text || ELF64_R_TYPE(relocation->r_info) != RELOCATE_64_BIT_ADDRESS ||
	    !text_starts_with(reader->names[symbol.st_shndx], ".rodata.str"))
		return fail_input_hint("store an index instead; only a string literal's address can be stored",
				       "%s has a pointer in its data, which BPF does not relocate", file->path);
	if (file->texts.count == MAX_TEXTS || strnlen(text, PROBEKIT_MAX_STATE_LENGTH + 1) > PROBEKIT_MAX_STATE_LENGTH)
		return fail_input_hint("use an array of char arrays",
				       "%s has pointers to more than %d strings, or to one of over %d bytes",
				       file->path, MAX_TEXTS, PROBEKIT_MAX_STATE_LENGTH);
	vec_push(reader->arena, &file->texts, arena_strdup(reader->arena, text));
	word = file->texts.count;
	memcpy(contents(reader, data) + relocation->r_offset, &word, sizeof(word));
	return 0;
}

/*
 * libbpf leaves a pointer in data as it is, which would give a wrong state in silence. Tables of strings are too common
 * to refuse, as clang also makes them of a switch. So probekit_state() gets a number, and passes it on for us to name.
 */
static int number_texts(const struct reader *reader)
{
	for (size_t i = 1; i < reader->header.e_shnum; i++) {
		const Elf64_Shdr *section = &reader->sections[i];
		Elf64_Rel relocation;

		if (section->sh_type != SHT_REL)
			continue;
		if (section->sh_info >= reader->header.e_shnum)
			return fail_damaged(reader, "relocations are for no section");
		if (!is_data(reader->names[section->sh_info]))
			continue;
		for (uint64_t n = 0; read_entry(reader, section, n, &relocation, sizeof(relocation)); n++)
			if (number_text(reader, &reader->sections[section->sh_info], &relocation))
				return -1;
	}
	return 0;
}

struct classifier_file *classifier_file_parse(const char *path, const void *bytes, size_t size, struct arena *arena)
{
	struct classifier_file *file = arena_new(arena, struct classifier_file);
	struct reader *reader = arena_new(arena, struct reader);

	*file = (struct classifier_file){ path, arena_copy(arena, bytes, size), .size = size };
	reader->file = file;
	reader->arena = arena;
	if (read_sections(reader) || check_version(reader) || check_symbols(reader) || check_sections(reader) ||
	    check_licence(reader) || read_variables(reader) || number_texts(reader))
		return NULL;
	return file;
}

struct classifier_file *classifier_file_read(const char *path, struct arena *arena)
{
	struct classifier_file *file = NULL;
	struct arena scratch = { 0 };
	struct stat status = { 0 };
	int input = open_regular_file(path);

	if (input < 0)
		return NULL;
	fstat(input, &status);
	if (status.st_size > MAX_FILE_SIZE) {
		error_set(STATUS_BAD_INPUT, "%s is over %d MB, which is too large for a classifier", path,
			  MAX_FILE_SIZE >> 20);
		error_hint(COMPILE_HINT);
	} else {
		char *bytes = arena_array(&scratch, (size_t)status.st_size + 1, 1);
		ssize_t size = read(input, bytes, (size_t)status.st_size);

		file = classifier_file_parse(path, bytes, size > 0 ? (size_t)size : 0, arena);
	}
	arena_free(&scratch);
	close(input);
	return file;
}
