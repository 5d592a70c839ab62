/*
 * A supplement is named by .gnu_debugaltlink or, with `dwz -5`, by DWARF 5's .debug_sup. libdw would look for the first
 * too, but not in a container, and without checking that it is the right file. It does not know the second, and its
 * dwarf_formref_die() seeks a DW_FORM_ref_sup4 in the wrong file. DW_FORM_GNU_ref_alt means the same and has the same
 * size, so libdw is given abbreviations that have that form instead.
 */
#include "binary/dwarf/supplement.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "base/hashmap.h"
#include "base/log.h"
#include "base/text.h"
#include "binary/dwarf/leb128.h"
#include "binary/elf/debug_file.h"

#define SUP_VERSION 5
#define SUP_HEADER_SIZE 3
#define FIRST_RESERVED_LENGTH 0xfffffff0

bool supplement_link_parse(const uint8_t *bytes, size_t size, struct supplement_link *link)
{
	if (size <= SUP_HEADER_SIZE || bytes[0] != SUP_VERSION || bytes[1])
		return false;
	const uint8_t *end = bytes + size, *at = memchr(bytes + SUP_HEADER_SIZE, '\0', size - SUP_HEADER_SIZE);
	uint64_t id_size;

	if (!at)
		return false;
	at++;
	if (!leb128_read(&at, end, &id_size) || id_size > (size_t)(end - at) || id_size > MAX_BUILD_ID_SIZE)
		return false;
	*link = (struct supplement_link){ (const char *)bytes + SUP_HEADER_SIZE, at, id_size, bytes[2] != 0 };
	return true;
}

static bool read_debug_sup(Elf *elf, struct supplement_link *link)
{
	Elf_Data *data = elf_section_bytes(elf, ".debug_sup");

	return data && supplement_link_parse(data->d_buf, data->d_size, link);
}

typedef VEC(uint8_t) byte_list;

static void append(struct arena *arena, byte_list *list, const uint8_t *from, const uint8_t *to)
{
	while (from < to)
		vec_push(arena, list, *from++);
}

/* Copies one abbreviation's pairs of an attribute and a form, up to the two zeros that end them. */
static bool copy_attributes(const uint8_t **at, const uint8_t *end, struct arena *arena, byte_list *out)
{
	static const uint8_t ref_alt[] = { (DW_FORM_GNU_ref_alt & 0x7f) | 0x80, DW_FORM_GNU_ref_alt >> 7 };
	uint64_t name, form, constant;

	do {
		const uint8_t *start = *at;

		if (!leb128_read(at, end, &name))
			return false;
		append(arena, out, start, *at);
		start = *at;
		if (!leb128_read(at, end, &form) || form == DW_FORM_ref_sup8 ||
		    (form == DW_FORM_implicit_const && !leb128_read(at, end, &constant)))
			return false;
		if (form == DW_FORM_ref_sup4)
			append(arena, out, ref_alt, ref_alt + sizeof(ref_alt));
		else
			append(arena, out, start, *at);
	} while (name || form);
	return true;
}

static bool copy_table(const uint8_t *at, const uint8_t *end, struct arena *arena, byte_list *out)
{
	for (const uint8_t *start = at;; start = at) {
		uint64_t code, tag, has_children;

		if (!leb128_read(&at, end, &code) ||
		    (code && (!leb128_read(&at, end, &tag) || !leb128_read(&at, end, &has_children))))
			return false;
		append(arena, out, start, at);
		if (!code)
			return true;
		if (!copy_attributes(&at, end, arena, out))
			return false;
	}
}

struct rewrite {
	struct arena scratch;
	const Elf_Data *old;
	byte_list tables;
	struct hashmap moved; /* a table's old offset to its new one */
};

static bool move_table(struct rewrite *rewrite, uint8_t *offset_field)
{
	const uint8_t *old = rewrite->old->d_buf;
	uint32_t offset;

	memcpy(&offset, offset_field, sizeof(offset));
	void **moved = hashmap_slot(&rewrite->moved, &offset, sizeof(offset));

	if (!*moved) {
		*moved = arena_copy(&rewrite->scratch, &(uint32_t){ (uint32_t)rewrite->tables.count }, sizeof(offset));
		/* Tables that overlap could otherwise be copied without end. */
		if (offset >= rewrite->old->d_size || rewrite->tables.count > 3 * rewrite->old->d_size ||
		    !copy_table(old + offset, old + rewrite->old->d_size, &rewrite->scratch, &rewrite->tables))
			return false;
	}
	memcpy(offset_field, *moved, sizeof(offset));
	return true;
}

/* The file's mapping is private, so its units' headers can be changed. */
static bool move_tables(struct rewrite *rewrite, Elf_Data *units)
{
	struct {
		uint32_t length;
		uint16_t version;
		uint8_t rest[6];
	} header;
	uint8_t *bytes = units->d_buf;

	for (size_t at = 0; at + sizeof(header) <= units->d_size; at += sizeof(header.length) + header.length) {
		memcpy(&header, bytes + at, sizeof(header));
		/* DWARF 5 has the unit's type and the size of an address first. */
		size_t field = at + offsetof(typeof(header), rest) + (header.version >= 5 ? 2 : 0);

		if (header.length >= FIRST_RESERVED_LENGTH || !move_table(rewrite, bytes + field))
			return false;
	}
	return true;
}

bool supplement_prepare(struct binary *file, struct binary *source)
{
	struct supplement_link link;

	if (!read_debug_sup(source->elf, &link))
		return true;
	Elf_Data *abbreviations = elf_section_bytes(source->elf, ".debug_abbrev");
	Elf_Data *units = elf_section_bytes(source->elf, ".debug_info");
	struct rewrite rewrite = { .old = abbreviations };
	bool is_done = abbreviations && units;

	if (is_done) {
		/* The old tables stay where they were, for the units of .debug_types. */
		append(&rewrite.scratch, &rewrite.tables, abbreviations->d_buf,
		       (uint8_t *)abbreviations->d_buf + abbreviations->d_size);
		is_done = move_tables(&rewrite, units);
	}
	if (is_done) {
		abbreviations->d_buf = arena_copy(&source->arena, rewrite.tables.items, rewrite.tables.count);
		abbreviations->d_size = rewrite.tables.count;
		/* Later versions of libdw read the section's raw data instead. */
		Elf_Data *raw = elf_rawdata(binary_section_named(source, ".debug_abbrev", &(GElf_Shdr){ 0 }), NULL);

		if (raw)
			*raw = *abbreviations;
	} else {
		log_warning("the debug information of %s is not used: it has a .debug_sup, and is damaged or 64-bit",
			    file->path);
	}
	hashmap_free(&rewrite.moved);
	arena_free(&rewrite.scratch);
	return is_done;
}

struct candidate {
	struct binary *file;
	struct supplement_link link;
	Dwarf *shared;
};

static bool has_id(Elf *elf, const struct supplement_link *wanted)
{
	struct supplement_link own;

	if (!read_debug_sup(elf, &own) || !own.is_supplement)
		own.id_size = dwelf_elf_gnu_build_id(elf, &own.id);
	return own.id_size == wanted->id_size && memcmp(own.id, wanted->id, own.id_size) == 0;
}

static bool try_path(const char *path, void *context)
{
	struct candidate *candidate = context;
	struct binary *file = candidate->file;
	int fd = access(path, R_OK) ? -1 : open_regular_file(path);

	if (fd < 0)
		return false;
	file->dwarf_supplement.version = file_version_of(fd);
	Dwarf *shared = dwarf_begin(fd, DWARF_C_READ);

	if (!shared || !has_id(dwarf_getelf(shared), &candidate->link)) {
		dwarf_end(shared);
		close(fd);
		return false;
	}
	candidate->shared = shared;
	file->dwarf_supplement.fd = fd;
	file->dwarf_supplement.path = arena_strdup(&file->arena, path);
	return true;
}

static const char *path_beside(struct binary *file, const char *name)
{
	char path[PATH_MAX] = "";

	if (readlink(arena_printf(&file->arena, "/proc/self/fd/%d", file->fd), path, sizeof(path) - 1) < 0)
		return name;
	return arena_printf(&file->arena, "%.*s%s", (int)(path_basename(path) - path), path, name);
}

bool supplement_attach(struct binary *file, struct binary *source, Dwarf *dwarf, Dwarf **shared)
{
	struct candidate candidate = { .file = file };
	struct supplement_link *link = &candidate.link;

	if (!read_debug_sup(source->elf, link)) {
		ssize_t id_size = dwelf_dwarf_gnu_debugaltlink(dwarf, &link->name, &link->id);

		if (id_size <= 0 || id_size > MAX_BUILD_ID_SIZE)
			return id_size == 0;
		link->id_size = id_size;
	}
	const char *path = link->name[0] == '/' ? link->name : path_beside(source, link->name);

	if (!debug_part_find(file, path, link->id, link->id_size, try_path, &candidate)) {
		log_warning("the debug information of %s is not used: its other part, %s, is missing", file->path,
			    link->name);
		return false;
	}
	*shared = candidate.shared;
	dwarf_setalt(dwarf, *shared);
	return true;
}
