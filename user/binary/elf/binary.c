#include "binary/elf/binary.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "base/mapped_read.h"
#include "base/text.h"

#define MAX_SECTION_NAME_LENGTH 255
/* A sparse file can claim any size at no cost to its owner. */
#define MAX_COPY_SIZE (1 << 30)

bool has_elf_magic(int fd)
{
	char magic[SELFMAG];

	return pread(fd, magic, SELFMAG, 0) == SELFMAG && memcmp(magic, ELFMAG, SELFMAG) == 0;
}

static bool fits(uint64_t offset, uint64_t size, uint64_t limit)
{
	return offset <= limit && size <= limit - offset;
}

static int fail_cut_short(const struct binary *file, const char *part)
{
	return fail_input_hint("Copy or build the file again.", "%s is cut short or damaged: it ends before its %s",
			       file->path, part);
}

static const uint8_t *read_code(const void *file, uint64_t address, size_t *size)
{
	return binary_bytes_at(file, address, size);
}

static int identify_machine(struct binary *file)
{
	const GElf_Ehdr *header = &file->header;

	file->arch = arch_of_elf(header);
	if (!file->arch)
		return fail_input_hint("The supported machines are x86-64, i386 and arm64.",
				       "%s is for an unsupported machine (ELF machine %u, %d-bit)", file->path,
				       header->e_machine, header->e_ident[EI_CLASS] == ELFCLASS64 ? 64 : 32);
	file->code = (struct code_reader){ file->arch, file, read_code };
	return 0;
}

static int read_header(struct binary *file, uint64_t file_size)
{
	const GElf_Ehdr *header = &file->header;

	if (!has_elf_magic(file->fd))
		return fail_input_hint("Name an executable or a shared library; for a script, its interpreter.",
				       "%s is not an ELF file%s", file->path, file_size ? "" : ": it is empty");
	elf_version(EV_CURRENT);
	/* Map it writable: the kernel's valid_vma() puts any tracer's breakpoints in read-only private mappings only.
	 */
	file->elf = elf_begin(file->fd, ELF_C_READ_MMAP_PRIVATE, NULL);
	if (!file->elf || !gelf_getehdr(file->elf, &file->header))
		return fail_cut_short(file, "ELF headers");
	if (identify_machine(file))
		return -1;
	if (header->e_type != ET_EXEC && header->e_type != ET_DYN)
		return fail_input_hint("Name a linked executable or shared library.", "%s is %s, which cannot run",
				       file->path,
				       header->e_type == ET_REL ? "a relocatable object" : "a core dump or other data");
	if (!fits(header->e_phoff, (uint64_t)header->e_phnum * header->e_phentsize, file_size))
		return fail_cut_short(file, "program headers");
	if (header->e_shoff && !fits(header->e_shoff, (uint64_t)header->e_shnum * header->e_shentsize, file_size))
		return fail_cut_short(file, "section headers");
	return 0;
}

static int read_segments(struct binary *file, uint64_t file_size, bool is_debug_file)
{
	for (int i = 0; i < file->header.e_phnum; i++) {
		GElf_Phdr segment;

		if (!gelf_getphdr(file->elf, i, &segment))
			return fail_cut_short(file, "program headers");
		if (!fits(segment.p_offset, segment.p_filesz, file_size)) {
			if (!is_debug_file && segment.p_filesz && segment.p_type == PT_LOAD)
				return fail_cut_short(file, "segments");
			segment.p_filesz = 0;
		}
		vec_push(&file->arena, &file->segments, segment);
	}
	return 0;
}

/* Planning asks about sections several times for each function, and libelf is slow to walk them. */
static void read_sections(struct binary *file)
{
	struct binary_section section = { 0 };
	size_t names = SHN_UNDEF;

	elf_getshdrstrndx(file->elf, &names);
	while ((section.handle = elf_nextscn(file->elf, section.handle))) {
		if (!gelf_getshdr(section.handle, &section.header))
			continue;
		section.name = arena_strndup(&file->arena, elf_strptr(file->elf, names, section.header.sh_name) ?: "",
					     MAX_SECTION_NAME_LENGTH);
		file->is_go |= text_equals(section.name, ".go.buildinfo") ||
			       text_equals(section.name, ".note.go.buildid") || text_equals(section.name, ".gopclntab");
		vec_push(&file->arena, &file->sections, section);
	}
}

static void find_build_id_in(struct binary *file, Elf_Data *notes)
{
	size_t next = 0, name, body;
	GElf_Nhdr note;

	while (notes && notes->d_buf && (next = gelf_getnote(notes, next, &note, &name, &body))) {
		const char *bytes = notes->d_buf;

		if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof(ELF_NOTE_GNU) &&
		    memcmp(bytes + name, ELF_NOTE_GNU, note.n_namesz) == 0 && note.n_descsz <= MAX_BUILD_ID_SIZE) {
			memcpy(file->build_id, bytes + body, note.n_descsz);
			file->build_id_size = note.n_descsz;
			return;
		}
	}
}

static void read_build_id(struct binary *file)
{
	vec_each(section, &file->sections)
		if (!file->build_id_size && section->header.sh_type == SHT_NOTE &&
		    (section->header.sh_flags & SHF_ALLOC))
			find_build_id_in(file, elf_getdata(section->handle, NULL));
	vec_each(segment, &file->segments)
		if (!file->build_id_size && segment->p_type == PT_NOTE && segment->p_filesz)
			find_build_id_in(file,
					 elf_getdata_rawchunk(file->elf, (int64_t)segment->p_offset, segment->p_filesz,
							      segment->p_align == 8 ? ELF_T_NHDR8 : ELF_T_NHDR));
}

static void read_interpreter(struct binary *file)
{
	const GElf_Phdr *segment = binary_segment_of_type(file, PT_INTERP);
	const char *path = segment ? binary_string_at(file, segment->p_vaddr) : NULL;

	file->interpreter = path ? arena_strndup(&file->arena, path, PATH_MAX) : NULL;
}

static int load(struct binary *file, bool is_debug_file)
{
	struct stat status;

	if (fstat(file->fd, &status) || !S_ISREG(status.st_mode))
		return fail_input("%s is not a regular file", file->path);
	file->version = file_version_of(file->fd);
	mapped_reads_guard();
	if (read_header(file, file->version.size) || read_segments(file, file->version.size, is_debug_file))
		return -1;
	read_sections(file);
	read_build_id(file);
	read_interpreter(file);
	return 0;
}

static struct binary *adopt(int fd, const char *path, const char *root, bool is_debug_file)
{
	struct binary *file = xcalloc(1, sizeof(*file));

	file->fd = fd;
	file->path = arena_strdup(&file->arena, path);
	file->root = arena_strdup(&file->arena, root);
	file->debug_file_was_sought = is_debug_file;
	if (load(file, is_debug_file)) {
		binary_close(file);
		return NULL;
	}
	return file;
}

struct binary *binary_adopt(int fd, const char *path, const char *root)
{
	return adopt(fd, path, root, false);
}

struct binary *binary_adopt_debug(int fd, const char *path, const char *root)
{
	return adopt(fd, path, root, true);
}

struct binary *binary_open(const char *path)
{
	int fd = open_regular_file(path);

	return fd < 0 ? NULL : binary_adopt(fd, path, "");
}

void binary_close(struct binary *file)
{
	if (!file)
		return;
	if (file->debug_info)
		file->close_debug_info(file->debug_info);
	if (file->dwarf_supplement.path)
		close(file->dwarf_supplement.fd);
	binary_close(file->debug_file);
	elf_end(file->elf);
	close(file->fd);
	arena_free(&file->arena);
	free(file);
}

bool binary_has_changed(const struct binary *file)
{
	return !file_has_version(file->fd, &file->version);
}

const char *binary_changed_debug_file(const struct binary *file)
{
	if (file->debug_file && binary_has_changed(file->debug_file))
		return file->debug_file->path;
	if (file->dwarf_supplement.path &&
	    !file_has_version(file->dwarf_supplement.fd, &file->dwarf_supplement.version))
		return file->dwarf_supplement.path;
	return NULL;
}

const GElf_Phdr *binary_segment_at(const struct binary *file, uint64_t address)
{
	vec_each(segment, &file->segments)
		if (segment->p_type == PT_LOAD && address >= segment->p_vaddr &&
		    address - segment->p_vaddr < segment->p_memsz)
			return segment;
	return NULL;
}

const GElf_Phdr *binary_segment_of_type(const struct binary *file, uint32_t type)
{
	vec_each(segment, &file->segments)
		if (segment->p_type == type)
			return segment;
	return NULL;
}

bool binary_offset_of(const struct binary *file, uint64_t address, uint64_t *offset)
{
	const GElf_Phdr *segment = binary_segment_at(file, address);

	if (!segment || address - segment->p_vaddr >= segment->p_filesz)
		return false;
	*offset = address - segment->p_vaddr + segment->p_offset;
	return true;
}

bool binary_address_of(const struct binary *file, uint64_t offset, uint64_t *address)
{
	vec_each(segment, &file->segments) {
		if (segment->p_type == PT_LOAD && offset >= segment->p_offset &&
		    offset - segment->p_offset < segment->p_filesz) {
			*address = offset - segment->p_offset + segment->p_vaddr;
			return true;
		}
	}
	return false;
}

const uint8_t *binary_bytes_at(const struct binary *file, uint64_t address, size_t *size)
{
	const GElf_Phdr *segment = binary_segment_at(file, address);
	size_t mapped_size = 0;
	const uint8_t *image = (const uint8_t *)elf_rawfile(file->elf, &mapped_size);

	*size = 0;
	/* The file may have shrunk between our look at its size and libelf's. */
	if (!image || !segment || address - segment->p_vaddr >= segment->p_filesz ||
	    !fits(segment->p_offset, segment->p_filesz, mapped_size))
		return NULL;
	uint64_t offset = address - segment->p_vaddr + segment->p_offset;

	*size = segment->p_offset + segment->p_filesz - offset;
	return image + offset;
}

const char *binary_string_at(const struct binary *file, uint64_t address)
{
	size_t size;
	const char *text = (const char *)binary_bytes_at(file, address, &size);

	return text && memchr(text, '\0', size) ? text : NULL;
}

/* Copying from the mapping would make the bytes resident twice. */
const char *binary_copy(struct binary *file, uint64_t offset, uint64_t size)
{
	if (!fits(offset, size, file->version.size) || size > MAX_COPY_SIZE)
		return NULL;
	char *copy = arena_array(&file->arena, size + 1, 1);

	return pread(file->fd, copy, size, (off_t)offset) == (ssize_t)size ? copy : NULL;
}

bool binary_read(const struct binary *file, uint64_t address, void *out, size_t size)
{
	size_t available;
	const uint8_t *bytes = binary_bytes_at(file, address, &available);

	if (!bytes || available < size)
		return false;
	memcpy(out, bytes, size);
	return true;
}

bool binary_is_code(const struct binary *file, uint64_t address)
{
	const GElf_Phdr *segment = binary_segment_at(file, address);

	if (!segment || !(segment->p_flags & PF_X) || address - segment->p_vaddr >= segment->p_filesz)
		return false;
	vec_each(section, &file->sections)
		if ((section->header.sh_flags & SHF_EXECINSTR) &&
		    address - section->header.sh_addr < section->header.sh_size)
			return true;
	return !file->sections.count;
}

Elf_Scn *binary_section_named(const struct binary *file, const char *name, GElf_Shdr *header)
{
	vec_each(section, &file->sections) {
		if (text_equals(section->name, name)) {
			*header = section->header;
			return section->handle;
		}
	}
	return NULL;
}

unsigned binary_word_size(const struct binary *file)
{
	return file->arch->word_size;
}

bool binary_is_go(const struct binary *file)
{
	return file->is_go;
}

const char *binary_interpreter(const struct binary *file)
{
	return file->interpreter;
}

void build_id_to_text(const uint8_t *id, size_t size, char *text)
{
	*text = '\0';
	for (size_t i = 0; i < size; i++)
		snprintf(text + 2 * i, 3, "%02x", id[i]);
}

uint64_t binary_loaded_size(const struct binary *file)
{
	uint64_t size = 0;

	vec_each(segment, &file->segments)
		if (segment->p_type == PT_LOAD && segment->p_offset + segment->p_filesz > size)
			size = segment->p_offset + segment->p_filesz;
	return size;
}
