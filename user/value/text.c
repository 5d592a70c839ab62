#include "value/text.h"

#include <string.h>
#include <sys/param.h>

#include "base/error.h"
#include "base/text.h"
#include "probe/arguments.h"
#include "value/arithmetic.h"
#include "value/members.h"
#include "value/names.h"

/* The size of a character of wide text, or 0. */
static unsigned wide_size(const struct type *element)
{
	bool is_wide = element && element->is_wide_char &&
		       (element->size == sizeof(uint16_t) || element->size == sizeof(uint32_t));

	return is_wide ? (unsigned)element->size : 0;
}

bool access_is_string(const struct access *access)
{
	/* These hold bytes that need not end, or that the function has yet to write. */
	static const char *const buffers[] = { "buf", "buffer", "ubuf", "kbuf", "user_buf", "data" };
	const struct sequence *sequence = access_sequence(access);

	if (sequence)
		return sequence->is_text;
	for (size_t i = 0; access->name && access->type->kind == TYPE_POINTER && i < COUNT_OF(buffers); i++)
		if (text_equals(access->name, buffers[i]))
			return false;
	return type_is_string(access->type) || (!access->type->is_reference && wide_size(type_target(access->type)));
}

/* Keeps the text to at most `count` units, besides any length that it already has. */
static int limit_length(struct steps *steps, struct access *text, struct access *count)
{
	struct type *s64 = type_integer(sizeof(int64_t), true);
	struct access earlier = access_constant(text, 0, s64);
	struct pk_fetch *fetch = &text->fetch;
	uint64_t value;

	if (access_unwrap(count, steps->arena))
		return -1;
	if (!access_is_scalar(count))
		return fail_input("the length %s is not a whole number", count->text);
	if (access_is_constant(count, &value) && value <= INT32_MAX) {
		fetch->length = (uint32_t)(fetch->flags & PK_FETCH_COUNTED ? MIN(fetch->length, value) : value);
		fetch->flags |= PK_FETCH_COUNTED;
		return 0;
	}
	earlier.fetch.base = fetch->length_from;
	if (fetch->length_from != PK_NO_OPERAND && access_operate(steps, count, PK_SHORTER, &earlier))
		return -1;
	int operand = access_to_operand(steps, count);

	fetch->length_from = (uint8_t)operand;
	fetch->length_is_signed = count->type->is_signed;
	return operand < 0 ? -1 : 0;
}

/* A number that was typed is only a limit: str(V,64) is for text of up to 64 bytes. */
static int use_given_length(struct evaluation *evaluation, const struct call *call, struct access *text)
{
	const struct value_spec *length = call->spec->operands[1];
	struct access count = *call->length;
	uint64_t unused;

	if (count.type->is_assumed && count.type->size > sizeof(int) && !count.is_number)
		evaluation->untyped_count = length->text;
	if (count.root || !access_is_constant(&count, &unused))
		text->fetch.text_flags |= PK_TEXT_HAS_EXACT_LENGTH;
	return limit_length(&evaluation->steps, text, &count) ? evaluation_blame(evaluation, length) : 0;
}

static bool has_sequence(const struct access *access)
{
	return type_sequence(access->type->kind == TYPE_POINTER ? type_target(access->type) ?: access->type
								: access->type);
}

/* Where the elements are, and how many, if the program says so. */
struct extent {
	struct type *element; /* NULL if it is not known */
	struct access count;  /* it has no type if there is none */
	bool is_sequence;
};

static int find_extent(struct evaluation *evaluation, const struct call *call, struct access *access,
		       struct extent *extent)
{
	const struct argument *root = access->root;

	*extent = (struct extent){ .is_sequence = has_sequence(access) };
	if (extent->is_sequence && access_open_sequence(&evaluation->steps, access, &extent->count))
		return -1;
	extent->element = type_target(access->type);
	if (!root || !root->has_length || (call && call->length))
		return 0;
	const argument_list *arguments = point_arguments(evaluation->scope.finder, evaluation->scope.point);

	return access_argument(evaluation, &arguments->items[root->length_index], "a string's length", &extent->count);
}

static int apply_lengths(struct evaluation *evaluation, const struct call *call, struct access *text,
			 struct extent *extent)
{
	if (extent->count.type) {
		text->fetch.text_flags |= PK_TEXT_HAS_EXACT_LENGTH;
		if (limit_length(&evaluation->steps, text, &extent->count))
			return -1;
	}
	return call && call->length ? use_given_length(evaluation, call, text) : 0;
}

static uint32_t string_length(const struct evaluation *evaluation)
{
	return (uint32_t)evaluation->scope.finder->request->string_length;
}

int read_as_text(struct evaluation *evaluation, const struct call *call, struct access *access)
{
	struct extent extent;

	if (find_extent(evaluation, call, access, &extent))
		return -1;
	unsigned wide = wide_size(extent.element);
	/* An explicit length overrides --strlen. A wide character takes up to four bytes in UTF-8. */
	uint64_t length =
		call && call->spec->length ? (uint64_t)call->spec->length * (wide ? 4 : 1) : string_length(evaluation);

	if (extent.is_sequence && !wide && extent.element->size != 1)
		return fail_input_hint("print it as it is, or pick an element", "%s holds %s, not characters",
				       access->text, extent.element->name);
	/* A number above --strlen is there to raise that limit, and a char pointer is meant to end at a NUL. */
	if (call && call->spec->length && call->spec->length <= string_length(evaluation) && !access_is_string(access))
		access->fetch.text_flags |= PK_TEXT_MAY_BE_BINARY;
	if (access_as_text(access, (uint32_t)MIN(length, MAX_STRING_LENGTH)))
		return -1;
	if (wide) {
		access->fetch.form = wide == sizeof(uint16_t) ? PK_FORM_UTF16 : PK_FORM_UTF32;
		access->fetch.length /= wide;
	}
	return apply_lengths(evaluation, call, access, &extent);
}

static int count_bytes(struct steps *steps, struct extent *extent)
{
	if (!extent->is_sequence || !extent->count.type || extent->element->size == 1)
		return 0;
	struct access size =
		access_constant(&extent->count, extent->element->size, type_integer(sizeof(int64_t), true));

	return access_operate(steps, &extent->count, PK_MULTIPLY, &size);
}

/* For bytes that no terminator ends. */
static int read_bytes(struct evaluation *evaluation, const struct call *call, struct access *access, enum pk_form form,
		      unsigned letters_per_byte)
{
	struct type bytes = { .kind = TYPE_OPAQUE, .name = access->type->name, .size = access->type->size };
	struct extent extent;

	if (find_extent(evaluation, call, access, &extent) || count_bytes(&evaluation->steps, &extent))
		return -1;
	if (access->type->kind == TYPE_STRUCT)
		access->type = arena_copy(evaluation->arena, &bytes, sizeof(bytes));
	if (access_as_text(access, MIN(letters_per_byte * (call->spec->length ?: string_length(evaluation)),
				       MAX_STRING_LENGTH)) ||
	    apply_lengths(evaluation, call, access, &extent))
		return -1;
	access->fetch.form = (uint8_t)form;
	if (!(access->fetch.flags & PK_FETCH_COUNTED) && access->fetch.length_from == PK_NO_OPERAND)
		return fail_input("%s() needs a length too, as in %s(%s,16)", call->spec->name, call->spec->name,
				  call->spec->operands[0]->text);
	return 0;
}

int read_as_hex(struct evaluation *evaluation, const struct call *call, struct access *access)
{
	return read_bytes(evaluation, call, access, PK_FORM_HEX, 2);
}

int read_as_strings(struct evaluation *evaluation, const struct call *call, struct access *access)
{
	return read_bytes(evaluation, call, access, PK_FORM_STRINGS, 1);
}

static enum pk_form dialect_named_in(const char *name)
{
	if (strstr(name, "postgres") || text_starts_with(name, "libpq"))
		return PK_FORM_POSTGRESQL;
	return strstr(name, "mysql") || strstr(name, "mariadb") ? PK_FORM_MYSQL : PK_FORM_SQL;
}

/* By the marker's provider, else by the probed file, else by the program. */
static enum pk_form find_dialect(const struct value_scope *scope)
{
	const struct point *point = scope->point;
	enum pk_form form = point && !point->kind->is_function ? dialect_named_in(point->name) : PK_FORM_SQL;
	file_list files = { 0 };

	if (form == PK_FORM_SQL && point && point->file)
		return dialect_named_in(path_basename(point->file->elf->path));
	if (form == PK_FORM_SQL)
		(void)targets_searched(&scope->finder->targets, &files);
	vec_each(file, &files)
		if (!(*file)->is_library)
			return dialect_named_in(path_basename((*file)->elf->path));
	return form;
}

int read_as_sql(struct evaluation *evaluation, const struct call *call, struct access *access)
{
	struct extent extent;

	if (find_extent(evaluation, call, access, &extent))
		return -1;
	if (wide_size(extent.element) || (extent.is_sequence && extent.element->size != 1))
		return fail_input("sql() reads bytes, and %s holds %s", access->text, extent.element->name);
	if (access_as_text(access, string_length(evaluation)))
		return -1;
	access->fetch.form = find_dialect(&evaluation->scope);
	return apply_lengths(evaluation, call, access, &extent);
}
