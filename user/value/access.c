#include "value/access.h"

#include <sys/param.h>

#include "base/error.h"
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
				  .length_from = PK_NO_OPERAND };
}

struct pk_fetch fetch_constant(uint64_t value, bool is_signed)
{
	struct pk_fetch fetch = fetch_from(PK_FROM_LOCATION);

	fetch.offset = (int64_t)value;
	fetch.flags = is_signed ? PK_FETCH_SIGNED : 0;
	return fetch;
}

int steps_add(struct steps *steps, struct pk_fetch step)
{
	if (steps->list.count == PK_MAX_STEPS)
		return fail_input_hint("split it into several values", "a value can take at most %d steps to compute",
				       PK_MAX_STEPS);
	step.slot = PK_NO_SLOT;
	vec_push(steps->arena, &steps->list, step);
	return PK_TEMPORARY((int)steps->list.count - 1);
}

struct steps steps_copy(const struct steps *steps)
{
	struct steps copy = { .arena = steps->arena, .unreadable = steps->unreadable };

	vec_each(step, &steps->list)
		vec_push(steps->arena, &copy.list, *step);
	return copy;
}

struct type *untyped_word(unsigned pointer_size)
{
	static struct type words[] = { { .kind = TYPE_INTEGER, .name = "u32", .size = sizeof(uint32_t) },
				       { .kind = TYPE_INTEGER, .name = "u64", .size = sizeof(uint64_t) } };

	return &words[pointer_size == sizeof(uint64_t)];
}

struct access access_begin(const struct argument *root, unsigned pointer_size, const char *text)
{
	static const uint8_t bases[] = {
		[BASE_NONE] = PK_BASE_NONE,
		[BASE_FILE] = PK_BASE_SITE,
		[BASE_THREAD] = PK_BASE_THREAD,
		[BASE_TLS_GOT_OFFSET] = PK_BASE_TLS_GOT_OFFSET,
		[BASE_TLS_GOT_MODULE] = PK_BASE_TLS_GOT_MODULE,
		[BASE_TLS_DESCRIPTOR] = PK_BASE_TLS_DESCRIPTOR,
	};
	const struct location *location = &root->location;
	struct access access = { .text = text,
				 .name = root->name,
				 .root = root,
				 .unavailable = location->kind == LOCATION_UNAVAILABLE ? location->text : NULL,
				 .split = location->pieces ? location : NULL,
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
	fetch->uses_musl = location->uses_musl;
	fetch->pointer_size = (uint8_t)pointer_size;
	if (location->address_is_32_bit)
		fetch->flags |= PK_FETCH_32_BIT;
	if (location->index_bytes)
		fetch->flags |= PK_FETCH_INDEX_32_BIT | (location->index_is_signed ? PK_FETCH_INDEX_SIGNED : 0);
	return access;
}

/* A fetch in the same program as `beside`. */
static struct pk_fetch fetch_beside(const struct access *beside, uint8_t operand, uint64_t offset)
{
	struct pk_fetch fetch = fetch_constant(offset, false);

	fetch.base = operand;
	fetch.pointer_size = beside->fetch.pointer_size;
	fetch.flags = beside->fetch.flags & PK_FETCH_KERNEL;
	return fetch;
}

struct access access_constant(const struct access *beside, uint64_t value, struct type *type)
{
	return (struct access){ .text = beside->text,
				.fetch = fetch_beside(beside, PK_NO_OPERAND, value),
				.type = type,
				.is_hex = beside->is_hex };
}

bool access_is_scalar(const struct access *access)
{
	const struct type *type = access->type;

	return type->kind == TYPE_POINTER ||
	       ((type->kind == TYPE_INTEGER || type->kind == TYPE_CHAR || type->kind == TYPE_ENUM) && type->size &&
		type->size <= sizeof(uint64_t));
}

static unsigned bits_of(const struct access *access)
{
	if (access->bit_size)
		return access->bit_size;
	return 8 * (access->type->kind == TYPE_POINTER ? access->fetch.pointer_size : (unsigned)access->type->size);
}

/* Whether the fetch is no more than an operand plus an offset. */
static bool is_simple(const struct access *access)
{
	const struct pk_fetch *fetch = &access->fetch;

	return fetch->source == PK_FROM_LOCATION && !access->is_in_memory && !access->bit_offset && !fetch->loads &&
	       !fetch->relative_to && fetch->index == PK_NO_OPERAND && !(fetch->flags & PK_FETCH_32_BIT);
}

bool access_is_constant(const struct access *access, uint64_t *value)
{
	if (!access_is_scalar(access) || !is_simple(access) || access->fetch.base != PK_NO_OPERAND)
		return false;
	unsigned unused = (WORD_BITS - bits_of(access)) % WORD_BITS;
	uint64_t top = (uint64_t)access->fetch.offset << unused;

	*value = access->type->is_signed ? (uint64_t)((int64_t)top >> unused) : top >> unused;
	return true;
}

/* False if that is too far for a hop. */
static bool add_offset(struct pk_fetch *fetch, int64_t bytes)
{
	int32_t hop;

	if (!fetch->loads) {
		fetch->offset = (int64_t)((uint64_t)fetch->offset + (uint64_t)bytes);
		return true;
	}
	if (__builtin_add_overflow(fetch->hops[fetch->loads - 1], bytes, &hop))
		return false;
	fetch->hops[fetch->loads - 1] = hop;
	return true;
}

/* Makes the fetch so far a step, and begins a new one at its result. */
static int restart(struct steps *steps, struct access *access)
{
	int operand = steps_add(steps, access->fetch);

	if (access->fetch.source == PK_FROM_NOWHERE)
		steps->unreadable = access->unavailable ?: "it does not fit one word";
	access->fetch = fetch_beside(access, (uint8_t)operand, 0);
	return operand < 0 ? -1 : 0;
}

int access_add_offset(struct steps *steps, struct access *access, int64_t bytes)
{
	if (add_offset(&access->fetch, bytes))
		return 0;
	if (restart(steps, access))
		return -1;
	access->fetch.offset = bytes;
	return 0;
}

int access_add_scaled(struct steps *steps, struct access *access, uint8_t operand, uint8_t scale)
{
	if ((access->fetch.loads || access->fetch.index != PK_NO_OPERAND) && restart(steps, access))
		return -1;
	access->fetch.index = operand;
	access->fetch.scale = scale;
	return 0;
}

static void use_as_address(struct pk_fetch *fetch)
{
	if (fetch->pointer_size == sizeof(uint32_t))
		fetch->flags |= PK_FETCH_32_BIT;
}

/* Makes the fetch give the object itself. access_dereference() has left room for that. */
static void load(struct access *access, unsigned size)
{
	if (!access->is_in_memory)
		return;
	use_as_address(&access->fetch);
	access->fetch.loads++;
	access->fetch.last_load_size = (uint8_t)size;
	access->is_in_memory = false;
}

static bool is_extended_operand(const struct steps *steps, const struct access *access)
{
	const struct pk_fetch *fetch = &access->fetch;

	if (!is_simple(access) || fetch->offset || fetch->base == PK_NO_OPERAND)
		return false;
	if (bits_of(access) == WORD_BITS)
		return true;
	if (fetch->base < PK_TEMPORARY(0))
		return false;
	const struct pk_fetch *step = &steps->list.items[fetch->base - PK_TEMPORARY(0)];
	bool is_signed = step->flags & PK_FETCH_SIGNED;

	return is_signed == access->type->is_signed ? step->bits <= bits_of(access)
						    : !is_signed && step->bits < bits_of(access);
}

int access_to_operand(struct steps *steps, struct access *access)
{
	struct column unused;

	if (!is_extended_operand(steps, access) &&
	    (access_as_number(access, (struct value_cast){ 0 }, &unused) || restart(steps, access)))
		return -1;
	access->bit_offset = 0;
	access->bit_size = 0;
	return access->fetch.base;
}

int access_load(struct steps *steps, struct access *access)
{
	if (access->bit_offset || access->bit_size || access->fetch.source != PK_FROM_LOCATION)
		return access_to_operand(steps, access) < 0 ? -1 : 0;
	load(access, bits_of(access) / 8);
	return 0;
}

static bool can_be_address(const struct access *access)
{
	return access->type->kind == TYPE_POINTER ||
	       (access->type->kind == TYPE_INTEGER && access->type->size >= access->fetch.pointer_size);
}

/* Makes the fetch give the address that a scalar holds, with room for one more load. */
static int load_address(struct steps *steps, struct access *access)
{
	struct pk_fetch *fetch = &access->fetch;
	uint64_t value;

	if (access_is_constant(access, &value) && !access->root) {
		fetch->offset = (int64_t)value;
		return 0;
	}
	if (!can_be_address(access))
		return fail_input("%s: %s is not a pointer", access->text, access->type->name);
	if (fetch->source != PK_FROM_NOWHERE &&
	    (access->bit_offset || access->bit_size || fetch->source != PK_FROM_LOCATION))
		return access_to_operand(steps, access) < 0 ? -1 : 0;
	load(access, fetch->pointer_size);
	/* Only the last load of a fetch can differ in size from a pointer. */
	if (fetch->loads == PK_MAX_LOADS || (fetch->loads && fetch->last_load_size != fetch->pointer_size))
		return restart(steps, access);
	return 0;
}

int access_dereference(struct steps *steps, struct access *access)
{
	if (access_unwrap(access, steps->arena))
		return -1;
	struct type *target = type_target(access->type);
	enum type_kind kind = access->type->kind;

	if (!(access->is_in_memory && (kind == TYPE_ARRAY || kind == TYPE_OPAQUE)) && load_address(steps, access))
		return -1;
	access->type = target ? target : &unknown_type;
	access->root = NULL;
	access->split = NULL;
	access->bit_offset = access->bit_size = 0;
	access->is_in_memory = true;
	access->is_dynamic = access->is_untyped_memory = access->is_number = access->is_hex = false;
	return 0;
}

/* Goes on from the register or the memory that has this part of a value in pieces, if one has all of it. */
static void enter_piece(struct access *access, const struct member *member)
{
	uint64_t bit = access->split_bit + member->bit_offset;
	uint64_t size = member->bit_size ? (bit % 8 + member->bit_size + 7) / 8 : member->type->size;
	struct argument part = { member->name, member->type, .location = location_part(access->split, bit / 8, size) };
	struct access piece = access_begin(&part, access->fetch.pointer_size, access->text);

	piece.root = NULL;
	piece.split = piece.fetch.source == PK_FROM_NOWHERE ? access->split : NULL;
	piece.split_bit = bit;
	piece.bit_offset += bit % 8;
	piece.bit_size = member->bit_size;
	piece.is_kernel_type = access->is_kernel_type;
	piece.fetch.flags |= access->fetch.flags & PK_FETCH_KERNEL;
	*access = piece;
}

int access_member(struct access *access, const struct member *member)
{
	if (access->split) {
		enter_piece(access, member);
		return 0;
	}
	access->type = member->type;
	access->name = member->name;
	access->root = NULL;
	access->bit_size = member->bit_size;
	if (access->is_in_memory) {
		access->bit_offset = member->bit_offset % 8;
		if (!add_offset(&access->fetch, (int64_t)(member->bit_offset / 8)))
			return fail_input("%s reaches more than 2 GiB from its pointer", access->text);
		return 0;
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

int access_as_text(struct access *access, uint32_t max_length)
{
	struct pk_fetch *fetch = &access->fetch;
	enum type_kind kind = access->type->kind;
	/* What is too narrow to point to text may be its first bytes. */
	bool is_first_byte =
		kind == TYPE_CHAR || access->is_untyped_memory || (kind == TYPE_INTEGER && access->type->size == 1);
	uint64_t address;

	if (can_be_address(access) && !access->bit_offset) {
		load(access, fetch->pointer_size);
		fetch->text_flags |= PK_TEXT_MAY_BE_NULL;
	} else if (!access->root && access_is_constant(access, &address)) {
		fetch->offset = (int64_t)address;
	} else if (!access->is_in_memory || (kind != TYPE_ARRAY && kind != TYPE_OPAQUE && !is_first_byte)) {
		return fail_input("%s: %s is neither a pointer nor an array", access->text, access->type->name);
	} else if (!is_first_byte && access->type->size) {
		fetch->flags |= PK_FETCH_COUNTED;
		fetch->length = (uint32_t)MIN(access->type->size, UINT32_MAX);
	}
	if (access->is_dynamic)
		fetch->length_from = access->size_from;
	use_as_address(fetch);
	fetch->flags |= PK_FETCH_TEXT;
	fetch->max_length = max_length;
	return 0;
}

static struct column column_of(const struct type *type, struct value_cast cast)
{
	struct column column = { .is_known = true, .style = PROBEKIT_DECIMAL };

	if (cast.is_hex || (!cast.size && type->kind == TYPE_POINTER)) {
		column.style = PROBEKIT_HEX;
		column.is_kernel_code = type->is_kernel_code && !cast.is_hex;
	} else if (!cast.size && type->kind == TYPE_FLOAT) {
		column.style = type->size == sizeof(float) ? PROBEKIT_FLOAT : PROBEKIT_DOUBLE;
	} else if (!cast.size && type->enumerators.count) {
		column.style = type->is_flags ? PROBEKIT_FLAGS : PROBEKIT_LABELLED;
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
	load(access, MIN((access->bit_offset + bits + 7) / 8, sizeof(uint64_t)));
	fetch->shift = (uint8_t)access->bit_offset;
	fetch->bits = (uint8_t)bits;
	if (!cast.is_hex && (cast.size ? cast.is_signed : type->is_signed && type->kind != TYPE_FLOAT))
		fetch->flags |= PK_FETCH_SIGNED;
	*column = column_of(type, cast);
	return 0;
}
