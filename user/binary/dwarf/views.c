#include "binary/dwarf/views.h"

#include "binary/dwarf/leb128.h"
#include "binary/elf/debug_file.h"

static Elf_Data *location_lists(Dwarf_CU *unit)
{
	Elf *elf = dwarf_getelf(dwarf_cu_getdwarf(unit));
	Dwarf_Half version = 0;
	uint8_t type = 0;

	dwarf_cu_info(unit, &version, &type, NULL, NULL, NULL, NULL, NULL);
	if (type == DW_UT_split_compile)
		return elf_section_bytes(elf, version >= 5 ? ".debug_loclists.dwo" : ".debug_loc.dwo");
	return elf_section_bytes(elf, version >= 5 ? ".debug_loclists" : ".debug_loc")
		       ?: elf_section_bytes(elf, version >= 5 ? ".zdebug_loclists" : ".zdebug_loc");
}

struct view_list views_of(const struct code_point *point, Dwarf_Die *variable)
{
	Dwarf_Attribute attribute;
	Dwarf_Word offset;

	if (!point->has_view || dwarf_formudata(dwarf_attr(variable, DW_AT_GNU_locviews, &attribute), &offset))
		return (struct view_list){ 0 };
	Elf_Data *lists = location_lists(attribute.cu);

	if (!lists || offset >= lists->d_size)
		return (struct view_list){ 0 };
	return (struct view_list){ (uint8_t *)lists->d_buf + offset, (uint8_t *)lists->d_buf + lists->d_size };
}

bool views_next_covers(struct view_list *views, const struct code_point *point, uint64_t start, uint64_t end)
{
	uint64_t address = point->address, first, last;

	if (leb128_read(&views->at, views->end, &first) && leb128_read(&views->at, views->end, &last))
		return (address > start || (address == start && point->view >= first)) &&
		       (address < end || (address == end && point->view < last));
	/* If the first statement changes a parameter, gcc gives its value on entry an empty range. */
	return (address >= start && address < end) || (point->is_entry && start == address);
}
