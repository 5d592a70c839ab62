#include "value/access.h"

#include <sys/param.h>

#include "base/error.h"
#include "base/match.h"
#include "base/text.h"

#define WORD_BITS 64
#define MAX_WRAPPERS 8

static struct type unknown_type = { .kind = TYPE_OPAQUE, .name = "of no known type" };

struct pk_fetch fetch_from(enum pk_source source)
{
	return (struct pk_fetch){ .source = (uint8_t)source,
				  .flags = source == PK_FROM_COMM ? PK_FETCH_TEXT : 0,
				  .base = NO_REGISTER,
				  .index = NO_REGISTER,
				  .bits = WORD_BITS,
				  .length_slot = PK_NO_SLOT };
}

struct pk_fetch fetch_constant(uint64_t value, bool is_signed)
{
	struct pk_fetch fetch = fetch_from(PK_FROM_LOCATION);

	fetch.offset = (int64_t)value;
	fetch.flags = is_signed ? PK_FETCH_SIGNED : 0;
	return fetch;
}

struct access access_begin(const struct argument *root, unsigned pointer_size, const char *text)
{
	static const uint8_t bases[] = {
		[BASE_NONE] = PK_BASE_NONE,
		[BASE_FILE] = PK_BASE_SITE,
		[BASE_THREAD] = PK_BASE_THREAD,
		[BASE_TLS_GOT_OFFSET] = PK_BASE_TLS_GOT_OFFSET,
		[BASE_TLS_GOT_MODULE] = PK_BASE_TLS_GOT_MODULE,
	};
	const struct location *location = &root->location;
	struct access access = { .text = text,
				 .name = root->name,
				 .type = root->type,
				 .is_in_memory = location->kind != LOCATION_COMPUTED,
				 .bit_offset = location->shift };
	struct pk_fetch *fetch = &access.fetch;

	*fetch = fetch_from(location->kind == LOCATION_UNAVAILABLE ? PK_FROM_NOWHERE : PK_FROM_LOCATION);
	fetch->relative_to = bases[location->relative_to];
	fetch->base = location->base;
	fetch->index = location->index;
	fetch->scale = location->scale;
	fetch->offset = location->offset;
	fetch->got_address = location->got_address;
	fetch->pointer_size = (uint8_t)pointer_size;
	if (location->address_is_32_bit)
		fetch->flags |= PK_FETCH_32_BIT;
	if (location->index_bytes)
		fetch->flags |= PK_FETCH_INDEX_32_BIT | (location->index_is_signed ? PK_FETCH_INDEX_SIGNED : 0);
	return access;
}

static int add_offset(struct access *access, int64_t bytes)
{
	struct pk_fetch *fetch = &access->fetch;

	if (!fetch->loads) {
		fetch->offset = (int64_t)((uint64_t)fetch->offset + (uint64_t)bytes);
		return 0;
	}
	if (__builtin_add_overflow(fetch->hops[fetch->loads - 1], bytes, &fetch->hops[fetch->loads - 1]))
		return fail_input("%s reaches more than 2 GiB from its pointer", access->text);
	return 0;
}

static void use_as_address(struct pk_fetch *fetch)
{
	if (fetch->pointer_size == sizeof(uint32_t))
		fetch->flags |= PK_FETCH_32_BIT;
}

/* Makes the fetch give the object itself. */
static int load(struct access *access, unsigned size)
{
	if (!access->is_in_memory)
		return 0;
	if (access->fetch.loads == PK_MAX_LOADS)
		return fail_input("%s follows more than %d pointers", access->text, PK_MAX_LOADS - 1);
	use_as_address(&access->fetch);
	access->fetch.loads++;
	access->fetch.last_load_size = (uint8_t)size;
	access->is_in_memory = false;
	return 0;
}

static bool can_be_address(const struct access *access)
{
	return access->type->kind == TYPE_POINTER ||
	       (access->type->kind == TYPE_INTEGER && access->type->size >= access->fetch.pointer_size);
}

static int dereference(struct access *access)
{
	struct type *target = type_target(access->type);

	if (access->type->kind != TYPE_ARRAY || !access->is_in_memory) {
		if (!can_be_address(access) || access->bit_offset)
			return fail_input("%s: %s is not a pointer", access->text, access->type->name);
		if (load(access, access->fetch.pointer_size))
			return -1;
	}
	access->type = target ? target : &unknown_type;
	access->is_in_memory = true;
	return 0;
}

int access_member(struct access *access, const struct member *member)
{
	access->type = member->type;
	access->name = member->name;
	access->bit_size = member->bit_size;
	if (access->is_in_memory) {
		access->bit_offset = member->bit_offset % 8;
		return add_offset(access, (int64_t)(member->bit_offset / 8));
	}
	if (access->bit_offset + member->bit_offset >= WORD_BITS)
		access->fetch.source = PK_FROM_NOWHERE;
	else
		access->bit_offset += (uint32_t)member->bit_offset;
	return 0;
}

static bool is_library_name(const char *name)
{
	return text_starts_with(name, "_M_") || text_starts_with(name, "__");
}

/*
 * The kernel wraps many a number in a struct, for the compiler's checks: kuid_t, pgprot_t, atomic_t. In a program, the
 * sign of a wrapper such as std::atomic is a lone member with a name that is reserved for the library.
 */
int access_unwrap(struct access *access, struct arena *arena)
{
	for (int depth = 0; depth < MAX_WRAPPERS; depth++) {
		member_list members = { 0 };

		if (access->type->size <= sizeof(uint64_t))
			type_list_members(access->type, arena, &members);
		if (members.count != 1 || !(access->is_kernel_type || is_library_name(members.items->name)))
			break;
		if (access_member(access, members.items))
			return -1;
	}
	return 0;
}

static int select_field(struct access *access, const char *name, struct arena *arena)
{
	struct near_matches near = { .wanted = name };
	member_list members = { 0 };

	if (access->type->kind == TYPE_POINTER && dereference(access))
		return -1;
	if (access->type->kind != TYPE_STRUCT)
		return fail_input_hint("fields need debug information; without it, index a pointer: NAME[2]:u32",
				       "%s: %s has no known fields", access->text, access->type->name);
	type_list_members(access->type, arena, &members);
	vec_each(member, &members) {
		if (text_equals(member->name, name))
			return access_member(access, member);
		near_matches_offer(&near, member->name);
	}
	error_set(STATUS_BAD_INPUT, "%s: %s has no field %s", access->text, access->type->name, name);
	return near.count ? fail_hint("%s", near_matches_question(&near, arena)) : -1;
}

/* Without a type, an element is as large as the cast says. */
static int select_element(struct access *access, int64_t index, struct value_cast cast)
{
	bool is_untyped_array = access->type->kind == TYPE_OPAQUE && access->is_in_memory;
	int64_t bytes;

	if (!is_untyped_array && dereference(access))
		return -1;
	uint64_t size = access->type->kind == TYPE_OPAQUE ? cast.size : access->type->size;

	if (!size)
		return fail_input_hint("add a type, such as :u32", "%s: the size of an element is not known",
				       access->text);
	if (__builtin_mul_overflow(index, size, &bytes))
		return fail_input("%s: the index is too large", access->text);
	return add_offset(access, bytes);
}

int access_follow(struct access *access, const struct value_spec *value, struct arena *arena)
{
	vec_each(step, &value->steps) {
		int failed = step->kind == STEP_INDEX	      ? select_element(access, step->index, value->cast)
			     : step->kind == STEP_DEREFERENCE ? dereference(access)
							      : select_field(access, step->field, arena);

		if (failed)
			return -1;
	}
	return 0;
}

bool access_is_string(const struct access *access)
{
	/* These hold bytes that need not end, or that the function has yet to write. */
	static const char *const buffers[] = { "buf", "buffer", "ubuf", "kbuf", "user_buf", "data" };

	for (size_t i = 0; access->name && access->type->kind == TYPE_POINTER && i < COUNT_OF(buffers); i++)
		if (text_equals(access->name, buffers[i]))
			return false;
	return type_is_string(access->type);
}

int access_as_text(struct access *access, uint32_t max_length, struct column *column)
{
	struct pk_fetch *fetch = &access->fetch;
	enum type_kind kind = access->type->kind;

	if (can_be_address(access) && !access->bit_offset) {
		if (load(access, fetch->pointer_size))
			return -1;
	} else if (!access->is_in_memory || (kind != TYPE_ARRAY && kind != TYPE_OPAQUE && kind != TYPE_CHAR)) {
		return fail_input("%s: %s is neither a pointer nor an array", access->text, access->type->name);
	} else if (kind != TYPE_CHAR && access->type->size) {
		fetch->flags |= PK_FETCH_COUNTED;
		fetch->length = (uint32_t)MIN(access->type->size, UINT32_MAX);
	}
	use_as_address(fetch);
	fetch->flags |= PK_FETCH_TEXT;
	fetch->max_length = max_length;
	*column = (struct column){ .is_known = true, .style = PROBEKIT_TEXT };
	return 0;
}

static struct column column_of(const struct type *type, struct value_cast cast)
{
	struct column column = { .is_known = true, .style = PROBEKIT_DECIMAL };

	if (cast.is_hex || (!cast.size && type->kind == TYPE_POINTER)) {
		column.style = PROBEKIT_HEX;
	} else if (!cast.size && type->kind == TYPE_FLOAT) {
		column.style = type->size == sizeof(float) ? PROBEKIT_FLOAT : PROBEKIT_DOUBLE;
	} else if (!cast.size && type->enumerators.count) {
		column.style = PROBEKIT_LABELLED;
		column.labels = type->enumerators;
	}
	return column;
}

static int fail_not_a_number(const struct access *access)
{
	if (access->type->kind == TYPE_STRUCT)
		return fail_input_hint("name one of its fields", "%s is a whole %s", access->text, access->type->name);
	if (access->type->kind == TYPE_ARRAY)
		return fail_input_hint("name an element, as in NAME[0]", "%s is an array", access->text);
	return fail_input_hint("say what it is with a suffix: :u8 to :u64, :s8 to :s64, or :str",
			       "%s is not known to be a number of at most 8 bytes", access->text);
}

int access_as_number(struct access *access, struct value_cast cast, struct column *column)
{
	const struct type *type = access->type;
	struct pk_fetch *fetch = &access->fetch;
	uint64_t size = cast.size ? cast.size : type->kind == TYPE_POINTER ? fetch->pointer_size : type->size;
	bool is_aggregate = type->kind == TYPE_STRUCT || type->kind == TYPE_ARRAY || type->kind == TYPE_OPAQUE;

	if (!cast.size && fetch->source != PK_FROM_NOWHERE && (is_aggregate || !size || size > sizeof(uint64_t)))
		return fail_not_a_number(access);
	uint32_t bits = access->bit_size ? access->bit_size : (uint32_t)MIN(size, sizeof(uint64_t)) * 8;

	if (access->bit_offset + bits > WORD_BITS)
		fetch->source = PK_FROM_NOWHERE;
	if (load(access, MIN((access->bit_offset + bits + 7) / 8, sizeof(uint64_t))))
		return -1;
	fetch->shift = (uint8_t)access->bit_offset;
	fetch->bits = (uint8_t)bits;
	if (!cast.is_hex && (cast.size ? cast.is_signed : type->is_signed && type->kind != TYPE_FLOAT))
		fetch->flags |= PK_FETCH_SIGNED;
	*column = column_of(type, cast);
	return 0;
}
