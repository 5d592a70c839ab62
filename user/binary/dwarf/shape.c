#include "binary/dwarf/shape.h"

#include <string.h>

#include "base/text.h"
#include "binary/dwarf/type.h"

/* No convention passes more than four long doubles in registers, so later array elements do not matter. */
#define CLASSIFIED_BYTES 64
#define MAX_CLASSIFIED_FIELDS 100000

struct classifier {
	struct debug_info *info;
	struct abi_shape shape;
	unsigned fields;
	bool is_mixed; /* it is not made of floats of one size */
};

static void classify(struct classifier *classifier, Dwarf_Die *owner, uint64_t offset, int depth);

static uint8_t words_covering(uint64_t offset, uint64_t size)
{
	uint8_t words = 0;

	for (uint64_t word = offset / 8; word < 8 && word * 8 < offset + size; word++)
		words |= 1U << word;
	return words;
}

static void raise_alignment(struct abi_shape *shape, uint64_t alignment)
{
	if (alignment > shape->alignment)
		shape->alignment = alignment;
}

static void add_scalar(struct classifier *classifier, uint64_t offset, uint64_t size, bool is_float)
{
	struct abi_shape *shape = &classifier->shape;

	raise_alignment(shape, size & -size);
	shape->needs_memory |= size && offset % size;
	classifier->is_mixed |= !is_float || (shape->float_size && shape->float_size != size);
	if (is_float) {
		shape->float_size = size;
		shape->float_words |= words_covering(offset, size);
	} else {
		shape->integer_words |= words_covering(offset, size);
	}
}

static void add_base(struct classifier *classifier, Dwarf_Die *type, uint64_t offset, uint64_t size)
{
	uint64_t encoding = die_number(type, DW_AT_encoding, 0);
	const char *name = dwarf_diename(type);
	unsigned parts = encoding == DW_ATE_complex_float ? 2 : 1;
	bool is_float = encoding == DW_ATE_float || encoding == DW_ATE_decimal_float || parts == 2;

	for (unsigned i = 0; i < parts; i++)
		add_scalar(classifier, offset + i * size / parts, size / parts, is_float);
	if (!is_float || size / parts <= 8)
		return;
	/* x86 passes a long double in memory, and a __float128 of the same size in one vector register. */
	if (name && strstr(name, "128"))
		classifier->shape.float_words &= ~words_covering(offset + 8, 8);
	else
		classifier->shape.needs_memory = true;
}

static void add_array(struct classifier *classifier, Dwarf_Die *array, uint64_t offset, uint64_t size, int depth)
{
	uint64_t step = die_type(classifier->info, array)->size;

	if (die_flag(array, DW_AT_GNU_vector)) {
		/* How wider vectors travel, and any on i386, depends on the compiler's flags. */
		classifier->shape.is_unknown |= size > 16 || classifier->info->file->arch->convention->passes_on_stack;
		add_scalar(classifier, offset, size, true);
		classifier->shape.float_words &= ~words_covering(offset + 8, size > 8 ? 8 : 0);
		return;
	}
	for (uint64_t at = 0; step && at < size && at < CLASSIFIED_BYTES; at += step)
		classify(classifier, array, offset + at, depth + 1);
}

static bool is_copy_or_move_constructor(struct debug_info *info, Dwarf_Die *method, Dwarf_Die *class)
{
	const char *name = dwarf_diename(method), *class_name = dwarf_diename(class);
	unsigned parameters = 0;
	bool takes_own_class = false;
	Dwarf_Die reference, target;

	if (!class_name || strlen(name) != strcspn(class_name, "<") || !text_starts_with(class_name, name))
		return false;
	die_each_child(child, method) {
		if (dwarf_tag(child) != DW_TAG_formal_parameter || die_flag(child, DW_AT_artificial))
			continue;
		parameters++;
		takes_own_class = die_plain_type(info, child, &reference) &&
				  (dwarf_tag(&reference) == DW_TAG_reference_type ||
				   dwarf_tag(&reference) == DW_TAG_rvalue_reference_type) &&
				  die_plain_type(info, &reference, &target) && target.addr == class->addr;
	}
	return parameters == 1 && takes_own_class;
}

/* The Itanium C++ ABI's "non-trivial for the purposes of calls". clang records the answer; gcc leaves it to us. */
static bool has_nontrivial_copy(struct debug_info *info, Dwarf_Die *class)
{
	unsigned copiers = 0, deleted = 0;

	die_each_child(child, class) {
		const char *name = dwarf_diename(child);

		if (die_number(child, DW_AT_virtuality, DW_VIRTUALITY_none) != DW_VIRTUALITY_none)
			return true;
		if (dwarf_tag(child) != DW_TAG_subprogram || !name || die_flag(child, DW_AT_artificial) ||
		    (name[0] != '~' && !is_copy_or_move_constructor(info, child, class)))
			continue;
		copiers += name[0] != '~';
		if (die_flag(child, DW_AT_deleted))
			deleted += name[0] != '~';
		else if (die_number(child, DW_AT_defaulted, DW_DEFAULTED_no) != DW_DEFAULTED_in_class)
			return true;
	}
	return copiers && copiers == deleted;
}

static void add_struct(struct classifier *classifier, Dwarf_Die *type, uint64_t offset, int depth)
{
	struct abi_shape *shape = &classifier->shape;
	uint64_t convention = die_number(type, DW_AT_calling_convention, 0);
	bool was_by_reference = shape->by_reference;

	shape->is_unknown |= dwarf_hasattr(type, DW_AT_declaration);
	raise_alignment(shape, die_number(type, DW_AT_alignment, 0));
	if (convention == DW_CC_pass_by_reference || (!convention && has_nontrivial_copy(classifier->info, type))) {
		shape->by_reference = true;
		return;
	}
	die_each_child(child, type) {
		uint64_t bits, bit_size = die_number(child, DW_AT_bit_size, 0);

		if (!die_is_field(child) || !die_bit_offset(child, &bits))
			continue;
		if (bit_size) {
			add_scalar(classifier, offset + bits / 8, 1, false);
			add_scalar(classifier, offset + (bits + bit_size - 1) / 8, 1, false);
		} else {
			classify(classifier, child, offset + bits / 8, depth + 1);
		}
	}
	if (convention == DW_CC_pass_by_value)
		shape->by_reference = was_by_reference;
}

static void classify(struct classifier *classifier, Dwarf_Die *owner, uint64_t offset, int depth)
{
	uint64_t size = die_type(classifier->info, owner)->size;
	Dwarf_Die type;

	if (depth > MAX_DIE_DEPTH || ++classifier->fields > MAX_CLASSIFIED_FIELDS)
		classifier->shape.is_unknown = true;
	else if (!die_plain_type(classifier->info, owner, &type))
		return;
	else if (die_is_struct(&type))
		add_struct(classifier, &type, offset, depth);
	else if (dwarf_tag(&type) == DW_TAG_array_type)
		add_array(classifier, &type, offset, size, depth);
	else if (dwarf_tag(&type) == DW_TAG_base_type)
		add_base(classifier, &type, offset, size);
	else
		for (uint64_t at = 0; at < size && at < CLASSIFIED_BYTES; at += 8)
			add_scalar(classifier, offset + at, size < 8 ? size : 8, false);
}

struct abi_shape die_shape(struct debug_info *info, Dwarf_Die *owner)
{
	struct type *type = die_type(info, owner);
	struct classifier classifier = {
		info, { .size = type->size, .is_aggregate = type->kind == TYPE_STRUCT }, 0, false
	};

	classify(&classifier, owner, 0, 0);
	if (classifier.is_mixed)
		classifier.shape.float_size = 0;
	if (classifier.shape.by_reference)
		classifier.shape.is_unknown = false;
	return classifier.shape;
}
