#include "binary/dwarf/debug_info.h"

#include <elfutils/libdwelf.h>
#include <endian.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "binary/elf/debug_file.h"

#define MAX_NAME_LENGTH 4096

struct unit_range {
	uint64_t start, end;
	Dwarf_Die unit;
};

const char *die_kept_name(struct binary *file, Dwarf_Die *die)
{
	const char *name = dwarf_diename(die);

	return name ? arena_strndup(&file->arena, name, MAX_NAME_LENGTH) : NULL;
}

bool die_flag(Dwarf_Die *die, unsigned attribute)
{
	Dwarf_Attribute found;
	bool flag;

	return dwarf_formflag(dwarf_attr_integrate(die, attribute, &found), &flag) == 0 && flag;
}

uint64_t die_number(Dwarf_Die *die, unsigned attribute, uint64_t fallback)
{
	Dwarf_Attribute found;
	Dwarf_Word number;

	return dwarf_formudata(dwarf_attr_integrate(die, attribute, &found), &number) == 0 ? number : fallback;
}

bool die_reference(Dwarf_Die *die, unsigned attribute, Dwarf_Die *target)
{
	Dwarf_Attribute found;

	return dwarf_formref_die(dwarf_attr_integrate(die, attribute, &found), target) != NULL;
}

bool die_is_struct(Dwarf_Die *die)
{
	int tag = dwarf_tag(die);

	return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}

/* A function in two parts has no entry address; its first range is the one with the entry. */
bool die_entry(Dwarf_Die *function, uint64_t *entry)
{
	Dwarf_Addr base, end;

	return dwarf_entrypc(function, entry) == 0 || dwarf_ranges(function, 0, &base, entry, &end) > 0;
}

static void close_debug_info(struct debug_info *info)
{
	dwarf_cfi_end(info->eh_frame);
	dwarf_end(info->dwarf);
	dwarf_end(info->shared);
	set_free(&info->searched_units);
	hashmap_free(&info->functions);
	hashmap_free(&info->types);
	hashmap_free(&info->definitions);
	hashmap_free(&info->inlined.tallies);
	hashmap_free(&info->inlined.origins);
	set_free(&info->inlined.searched);
	set_free(&info->inlined.searched_units);
}

static struct debug_info *state_of(struct binary *file)
{
	if (!file->debug_info) {
		file->debug_info = arena_new(&file->arena, struct debug_info);
		file->debug_info->file = file;
		file->close_debug_info = close_debug_info;
	}
	return file->debug_info;
}

static bool open_shared(struct debug_info *info, const char *path, const void *build_id, ssize_t build_id_size)
{
	int fd = open_regular_file(path);
	const void *found_id;

	if (fd < 0)
		return false;
	info->file->dwarf_supplement.version = file_version_of(fd);
	Dwarf *shared = dwarf_begin(fd, DWARF_C_READ);

	if (shared && dwelf_elf_gnu_build_id(dwarf_getelf(shared), &found_id) == build_id_size &&
	    memcmp(found_id, build_id, build_id_size) == 0) {
		info->shared = shared;
		info->file->dwarf_supplement.fd = fd;
		info->file->dwarf_supplement.path = path;
		dwarf_setalt(info->dwarf, shared);
		return true;
	}
	dwarf_end(shared);
	close(fd);
	return false;
}

static const char *path_beside(struct binary *file, const char *name)
{
	char path[PATH_MAX] = "";

	if (readlink(arena_printf(&file->arena, "/proc/self/fd/%d", file->fd), path, sizeof(path) - 1) < 0)
		return name;
	return arena_printf(&file->arena, "%.*s%s", (int)(path_basename(path) - path), path, name);
}

/* libdw would look for dwz's file too, but not in a container, and without checking that it is the right one. */
static bool attach_shared(struct debug_info *info, struct binary *source)
{
	struct arena *arena = &info->file->arena;
	const char *roots[] = { info->file->root, "" };
	const char *name;
	const void *id;
	ssize_t id_size = dwelf_dwarf_gnu_debugaltlink(info->dwarf, &name, &id);

	if (id_size <= 0 || id_size > MAX_BUILD_ID_SIZE)
		return id_size == 0;
	char hex[2 * MAX_BUILD_ID_SIZE + 1];
	const char *by_name = name[0] == '/' ? name : path_beside(source, name);

	build_id_to_text(id, id_size, hex);
	for (size_t i = 0; i < COUNT_OF(roots); i++)
		if (open_shared(info, arena_printf(arena, "%s%s", roots[i], by_name), id, id_size) ||
		    open_shared(info,
				arena_printf(arena, "%s/usr/lib/debug/.build-id/%.2s/%s.debug", roots[i], hex, hex + 2),
				id, id_size))
			return true;
	log_warning("the debug information of %s is not used: its other part, %s, is missing", info->file->path, name);
	return false;
}

static bool has_dwarf(const struct binary *file)
{
	GElf_Shdr header;

	return (binary_section_named(file, ".debug_info", &header) ||
		binary_section_named(file, ".zdebug_info", &header)) &&
	       header.sh_type != SHT_NOBITS;
}

/* 0 for a section that is not compressed. */
static uint64_t inflated_size(const struct binary_section *section)
{
	GElf_Chdr header;
	uint64_t size;

	if (section->header.sh_flags & SHF_COMPRESSED)
		return gelf_getchdr(section->handle, &header) ? header.ch_size : 0;
	/* The older form starts with "ZLIB" and a big-endian size. */
	Elf_Data *data = text_starts_with(section->name, ".zdebug") ? elf_rawdata(section->handle, NULL) : NULL;

	if (!data || !data->d_buf || data->d_size < strlen("ZLIB") + sizeof(size))
		return 0;
	memcpy(&size, (const char *)data->d_buf + strlen("ZLIB"), sizeof(size));
	return be64toh(size);
}

static struct debug_info_size measure(const struct binary *source)
{
	struct debug_info_size size = { 0 };

	vec_each(section, &source->sections) {
		uint64_t inflated = MIN(inflated_size(section), UINT32_MAX);

		size.inflated += inflated;
		if (text_equals(section->name, ".debug_info") || text_equals(section->name, ".zdebug_info"))
			size.units = inflated ?: section->header.sh_size;
	}
	return size;
}

struct debug_info_size debug_info_size(struct binary *file)
{
	struct debug_info *info = state_of(file);

	if (!info->size) {
		const struct binary *source = has_dwarf(file) ? file : binary_debug_file(file);
		struct debug_info_size size = source ? measure(source) : (struct debug_info_size){ 0 };

		info->size = arena_copy(&file->arena, &size, sizeof(size));
	}
	return *info->size;
}

struct debug_info *debug_info_of(struct binary *file)
{
	struct debug_info *info = state_of(file);

	if (!info->dwarf_was_sought) {
		struct binary *source = has_dwarf(file) ? file : binary_debug_file(file);

		info->dwarf_was_sought = true;
		/* Measure first: inflating a section removes the header that gives its size. */
		debug_info_size(file);
		info->dwarf = source ? dwarf_begin_elf(source->elf, DWARF_C_READ, NULL) : NULL;
		if (info->dwarf && !attach_shared(info, source)) {
			dwarf_end(info->dwarf);
			info->dwarf = NULL;
		}
	}
	return info->dwarf ? info : NULL;
}

Dwarf_Frame *debug_info_frame_at(struct binary *file, uint64_t address)
{
	struct debug_info *info = state_of(file);
	Dwarf_Frame *frame;
	GElf_Shdr header;

	if (!info->eh_frame)
		info->eh_frame = dwarf_getcfi_elf(file->elf);
	if (dwarf_cfi_addrframe(info->eh_frame, address, &frame) == 0)
		return frame;
	/* Loading DWARF can mean inflating all of it, which a few functions without CFI do not justify. */
	if (info->eh_frame && !info->dwarf && !binary_section_named(file, ".debug_frame", &header))
		return NULL;
	return debug_info_of(file) && dwarf_cfi_addrframe(dwarf_getcfi(info->dwarf), address, &frame) == 0 ? frame
													   : NULL;
}

bool debug_info_cfa_at(struct binary *file, uint64_t address, unsigned *dwarf_register, int64_t *offset)
{
	Dwarf_Frame *frame = debug_info_frame_at(file, address);
	Dwarf_Op *ops;
	size_t count;
	bool is_simple = frame && dwarf_frame_cfa(frame, &ops, &count) == 0 && count == 1 && ops->atom == DW_OP_bregx;

	if (is_simple) {
		*dwarf_register = ops->number;
		*offset = (int64_t)ops->number2;
	}
	free(frame);
	return is_simple;
}

static bool can_hold_definitions(Dwarf_Die *die)
{
	switch (dwarf_tag(die)) {
	case DW_TAG_namespace:
	case DW_TAG_module:
	case DW_TAG_subprogram:
	case DW_TAG_lexical_block:
		return true;
	default:
		return die_is_struct(die);
	}
}

static bool walk_children(struct scope *outer, int depth, bool (*visit)(struct scope *, void *), void *context)
{
	die_each_child(child, &outer->die) {
		struct scope scope = { *child, outer };

		if (!visit(&scope, context))
			return false;
		if (depth < MAX_DIE_DEPTH && can_hold_definitions(child) &&
		    !walk_children(&scope, depth + 1, visit, context))
			return false;
	}
	return true;
}

bool debug_info_next_unit(Dwarf *dwarf, Dwarf_CU **cursor, Dwarf_Die *unit, Dwarf_Die *content)
{
	uint8_t type;

	if (!dwarf || dwarf_get_units(dwarf, *cursor, cursor, NULL, &type, unit, content) != 0)
		return false;
	if (type != DW_UT_skeleton || !content->addr)
		*content = *unit;
	return true;
}

void debug_info_walk(struct debug_info *info, bool (*visit)(struct scope *, void *), void *context)
{
	Dwarf *parts[] = { info->dwarf, info->shared };
	struct scope top = { 0 };
	Dwarf_Die unit;

	for (size_t i = 0; i < COUNT_OF(parts); i++)
		for (Dwarf_CU *cursor = NULL; debug_info_next_unit(parts[i], &cursor, &unit, &top.die);)
			if (top.die.addr && !walk_children(&top, 0, visit, context))
				return;
}

static int compare_ranges(const void *left, const void *right)
{
	const struct unit_range *a = left, *b = right;

	return (a->start > b->start) - (a->start < b->start);
}

/* The units' own ranges are used, because clang writes no .debug_aranges. */
static void list_units(struct debug_info *info)
{
	struct unit_range range;
	Dwarf_Addr base;
	Dwarf_Die unit;

	info->units_are_listed = true;
	for (Dwarf_CU *cursor = NULL; debug_info_next_unit(info->dwarf, &cursor, &unit, &range.unit);) {
		ptrdiff_t at = 0;

		/* Code that the linker dropped is left at address 0 or 1. */
		while (unit.addr && (at = dwarf_ranges(&unit, at, &base, &range.start, &range.end)) > 0)
			if (range.start > 1 && range.start < range.end)
				vec_push(&info->file->arena, &info->units, range);
	}
	if (info->units.count)
		qsort(info->units.items, info->units.count, sizeof(range), compare_ranges);
}

static struct unit_range *unit_at(struct debug_info *info, uint64_t address)
{
	if (!info->units_are_listed)
		list_units(info);
	size_t count = vec_count_up_to(&info->units, start, address);

	return count && address < info->units.items[count - 1].end ? &info->units.items[count - 1] : NULL;
}

static bool note_function(struct scope *scope, void *context)
{
	struct debug_info *info = context;
	uint64_t entry;

	if (dwarf_tag(&scope->die) != DW_TAG_subprogram || !die_entry(&scope->die, &entry))
		return true;
	void **slot = hashmap_slot(&info->functions, &entry, sizeof(entry));

	if (!*slot)
		*slot = arena_copy(&info->file->arena, &scope->die, sizeof(scope->die));
	return true;
}

bool debug_info_function(struct debug_info *info, uint64_t entry, Dwarf_Die *function)
{
	struct unit_range *range = unit_at(info, entry);

	if (!range)
		return false;
	if (set_add(&info->searched_units, &range->unit.addr, sizeof(range->unit.addr)))
		walk_children(&(struct scope){ range->unit, NULL }, 0, note_function, info);
	const Dwarf_Die *found = hashmap_get(&info->functions, &entry, sizeof(entry));

	if (found)
		*function = *found;
	return found != NULL;
}
