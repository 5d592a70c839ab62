#include "binary/dwarf/debug_info.h"

#include <endian.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/log.h"
#include "base/text.h"
#include "binary/dwarf/supplement.h"
#include "binary/elf/debug_file.h"

#define MAX_NAME_LENGTH 4096
#define COMPRESSED_WITH_ZSTD 2 /* ELFCOMPRESS_ZSTD, which glibc 2.36 lacks */

/* Code of a unit, or of a function. */
struct die_range {
	uint64_t start, end;
	Dwarf_Die die;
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

/* dwarf_decl_file() reads only one attribute, and takes DWARF 5's file 0 for none. */
const char *die_file(Dwarf_Die *die, unsigned attribute)
{
	Dwarf_Attribute found;
	Dwarf_Files *files;
	Dwarf_Word index;
	Dwarf_Die unit;
	size_t count;

	if (dwarf_formudata(dwarf_attr_integrate(die, attribute, &found), &index) ||
	    !dwarf_cu_die(found.cu, &unit, NULL, NULL, NULL, NULL, NULL, NULL) ||
	    dwarf_getsrcfiles(&unit, &files, &count) || index >= count)
		return NULL;
	return dwarf_filesrc(files, index, NULL, NULL);
}

Dwarf_Die die_origin(Dwarf_Die *die)
{
	Dwarf_Die origin = *die;
	Dwarf_Attribute attribute;

	for (int i = 0; i < MAX_DIE_DEPTH && dwarf_attr(&origin, DW_AT_abstract_origin, &attribute); i++)
		dwarf_formref_die(&attribute, &origin);
	return origin;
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
	hashmap_free(&info->unit_functions);
	hashmap_free(&info->functions);
	hashmap_free(&info->function_maps);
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

/* A file's own DWARF is passed over only for a copy in a form that every libdw can read. */
static struct binary *source_of(struct binary *file)
{
	GElf_Shdr header;
	GElf_Chdr packing;

	if (!binary_has_dwarf(file))
		return binary_debug_file(file);
	bool has_zstd = gelf_getchdr(binary_section_named(file, ".debug_info", &header), &packing) &&
			packing.ch_type == COMPRESSED_WITH_ZSTD;

	return has_zstd && binary_debug_file(file) ? binary_debug_file(file) : file;
}

struct debug_info_size debug_info_size(struct binary *file)
{
	struct debug_info *info = state_of(file);

	if (!info->size) {
		const struct binary *source = source_of(file);
		struct debug_info_size size = source ? measure(source) : (struct debug_info_size){ 0 };

		info->size = arena_copy(&file->arena, &size, sizeof(size));
	}
	return *info->size;
}

/* libdw passes over a section that libelf cannot inflate, and then finds nothing, or half. */
static bool can_inflate(const struct binary *file, const struct binary *source)
{
	GElf_Chdr header;

	vec_each(section, &source->sections) {
		if (!text_starts_with(section->name, ".debug_") || !gelf_getchdr(section->handle, &header) ||
		    elf_compress(section->handle, 0, 0) >= 0)
			continue;
		if (header.ch_type == COMPRESSED_WITH_ZSTD)
			log_warning("the debug information of %s is not used: this libdw cannot read zstd; unpack a "
				    "copy of %s with objcopy --decompress-debug-sections, and name its folder with "
				    "--debug-dir",
				    file->path, source->path);
		else
			log_warning("the debug information of %s is not used: its %s cannot be inflated", file->path,
				    section->name);
		return false;
	}
	return true;
}

static void open_dwarf(struct debug_info *info, struct binary *source)
{
	if (!can_inflate(info->file, source) || !supplement_prepare(info->file, source))
		return;
	info->dwarf = dwarf_begin_elf(source->elf, DWARF_C_READ, NULL);
	if (!info->dwarf && binary_has_dwarf(source))
		log_warning("the debug information of %s is not used: %s", info->file->path, dwarf_errmsg(-1));
	if (info->dwarf && !supplement_attach(info->file, source, info->dwarf, &info->shared)) {
		dwarf_end(info->dwarf);
		info->dwarf = NULL;
	}
}

struct debug_info *debug_info_of(struct binary *file)
{
	struct debug_info *info = state_of(file);

	if (!info->dwarf_was_sought) {
		struct binary *source = source_of(file);

		info->dwarf_was_sought = true;
		/* Measure first: inflating a section removes the header that gives its size. */
		debug_info_size(file);
		if (source)
			open_dwarf(info, source);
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
	const struct die_range *a = left, *b = right;

	return ORDER_OF(a->start, b->start);
}

/* The units' own ranges are used, because clang writes no .debug_aranges. */
static void list_units(struct debug_info *info)
{
	struct die_range range;
	Dwarf_Addr base;
	Dwarf_Die unit;

	info->units_are_listed = true;
	for (Dwarf_CU *cursor = NULL; debug_info_next_unit(info->dwarf, &cursor, &unit, &range.die);) {
		ptrdiff_t at = 0;

		/* Code that the linker dropped is left at address 0 or 1. */
		while (unit.addr && (at = dwarf_ranges(&unit, at, &base, &range.start, &range.end)) > 0)
			if (range.start > 1 && range.start < range.end)
				vec_push(&info->file->arena, &info->units, range);
	}
	if (info->units.count)
		qsort(info->units.items, info->units.count, sizeof(range), compare_ranges);
}

bool debug_info_check_split(struct debug_info *info, Dwarf_Die *unit)
{
	Dwarf_Attribute attribute;
	uint8_t type;

	if (dwarf_cu_info(unit->cu, NULL, &type, NULL, NULL, NULL, NULL, NULL) || type != DW_UT_skeleton)
		return true;
	if (info->has_told_of_split)
		return false;
	const char *name = dwarf_formstring(dwarf_attr(unit, DW_AT_dwo_name, &attribute)
						    ?: dwarf_attr(unit, DW_AT_GNU_dwo_name, &attribute));

	info->has_told_of_split = true;
	log_warning("%s was built with -gsplit-dwarf, and its variables and types are unknown: %s is missing or from "
		    "another build, and this libdw cannot read a .dwp package in its place; keep the .dwo files",
		    info->file->path, name ?: "a .dwo file");
	return false;
}

bool debug_info_unit_at(struct debug_info *info, uint64_t address, Dwarf_Die *unit)
{
	if (!info->units_are_listed)
		list_units(info);
	size_t count = vec_count_up_to(&info->units, start, address);

	if (!count || address >= info->units.items[count - 1].end)
		return false;
	*unit = info->units.items[count - 1].die;
	return true;
}

struct unit_functions {
	struct debug_info *info;
	VEC(struct die_range) ranges; /* by address */
};

static bool note_function(struct scope *scope, void *context)
{
	struct unit_functions *functions = context;
	struct debug_info *info = functions->info;
	struct die_range range = { .die = scope->die };
	Dwarf_Addr base;
	uint64_t entry;

	if (dwarf_tag(&scope->die) != DW_TAG_subprogram || !die_entry(&scope->die, &entry))
		return true;
	void **slot = hashmap_slot(&info->functions, &entry, sizeof(entry));

	if (!*slot)
		*slot = arena_copy(&info->file->arena, &scope->die, sizeof(scope->die));
	for (ptrdiff_t at = 0; (at = dwarf_ranges(&scope->die, at, &base, &range.start, &range.end)) > 0;)
		if (range.start > 1 && range.start < range.end)
			vec_push(&info->file->arena, &functions->ranges, range);
	return true;
}

static struct unit_functions *functions_of_unit_at(struct debug_info *info, uint64_t address)
{
	Dwarf_Die unit;

	if (!debug_info_unit_at(info, address, &unit))
		return NULL;
	void **slot = hashmap_slot(&info->unit_functions, &unit.addr, sizeof(unit.addr));

	if (!*slot) {
		struct unit_functions *functions = arena_new(&info->file->arena, struct unit_functions);

		functions->info = info;
		debug_info_check_split(info, &unit);
		walk_children(&(struct scope){ unit, NULL }, 0, note_function, functions);
		if (functions->ranges.count)
			qsort(functions->ranges.items, functions->ranges.count, sizeof(struct die_range),
			      compare_ranges);
		*slot = functions;
	}
	return *slot;
}

bool debug_info_function(struct debug_info *info, uint64_t entry, Dwarf_Die *function)
{
	const Dwarf_Die *found =
		functions_of_unit_at(info, entry) ? hashmap_get(&info->functions, &entry, sizeof(entry)) : NULL;

	if (found)
		*function = *found;
	return found != NULL;
}

bool debug_info_function_at(struct debug_info *info, uint64_t address, Dwarf_Die *function)
{
	struct unit_functions *functions = functions_of_unit_at(info, address);
	size_t count = functions ? vec_count_up_to(&functions->ranges, start, address) : 0;

	if (!count || address >= functions->ranges.items[count - 1].end)
		return false;
	*function = functions->ranges.items[count - 1].die;
	return true;
}
