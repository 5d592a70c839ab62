#include "value/network.h"

#include <netinet/in.h>

#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "value/arithmetic.h"
#include "value/casts.h"

bool access_is_big_endian(const struct access *access)
{
	/* The C library's types do not say so, as the kernel's do. */
	static const char *const fields[] = { "sin_port", "sin6_port", "s_addr" };

	if (access->type->kind != TYPE_INTEGER || access->type->size == 1 || access->bit_size)
		return false;
	for (size_t i = 0; access->name && !access->root && i < COUNT_OF(fields); i++)
		if (text_equals(access->name, fields[i]))
			return true;
	return access->type->is_big_endian;
}

void warn_if_big_endian(const struct access *access)
{
	const char *name = access->root ? access->name ?: access->text : access->text;
	uint64_t size = access->type->size;

	if (access->is_number || !access_is_big_endian(access))
		return;
	log_warning("%s is big-endian (%s), so its bytes are read in the wrong order; use %s(%s)%s", name,
		    access->type->name,
		    size == sizeof(uint16_t)   ? "ntohs"
		    : size == sizeof(uint32_t) ? "ntohl"
					       : "ntohll",
		    name, size == sizeof(uint32_t) ? ", or ntop() for an address" : "");
}

int access_from_network(struct steps *steps, struct access *access, unsigned size)
{
	struct access bytes = access_constant(access, size, type_integer(sizeof(int32_t), true));
	struct type *type = type_integer(size, false);

	if (access_convert(steps, access, type) || access_operate(steps, access, PK_SWAP_BYTES, &bytes))
		return -1;
	return access_convert(steps, access, type);
}

static bool starts_with_family(struct type *type, struct arena *arena)
{
	member_list members = { 0 };

	type_list_members(type, arena, &members);
	if (members.count && members.items->type->kind == TYPE_STRUCT && type->size > sizeof(struct in6_addr))
		return text_starts_with(members.items->type->name, "struct sockaddr");
	return members.count && text_ends_with(members.items->name, "family");
}

/* PK_FORM_STRING if the object is no address. */
static enum pk_form form_of(struct type *type, struct arena *arena)
{
	if (starts_with_family(type, arena) || (type->is_ip_address && type->size == sizeof(struct sockaddr_in6)))
		return PK_FORM_SOCKADDR;
	if (type_sequence(type) || type->kind == TYPE_POINTER)
		return PK_FORM_STRING;
	if (type->size == sizeof(struct in_addr))
		return PK_FORM_IPV4;
	return type->size == sizeof(struct in6_addr) ? PK_FORM_IPV6 : PK_FORM_STRING;
}

static int end_as_address(struct access *access, enum pk_form form)
{
	access->fetch.form = form;
	access->fetch.flags |= PK_FETCH_TEXT;
	access->fetch.max_length = PK_MAX_ADDRESS_LENGTH;
	return 0;
}

static int read_number_as_address(struct steps *steps, struct access *access)
{
	access->type = type_integer(sizeof(struct in_addr), false);
	return access_load(steps, access) ? -1 : end_as_address(access, PK_FORM_IPV4_NUMBER);
}

/* What does not fit in 32 bits is likelier a pointer, and so is unreadable. */
static int read_word_as_address(struct steps *steps, struct access *access)
{
	struct access limit = access_constant(access, 1ULL << 32, type_integer(sizeof(uint64_t), false));

	log_warning("ntop() takes %s for an IPv4 address itself; say so with (u32), or if it points to one, write "
		    "ntop(V,4), ntop(V,16) or ntop((struct sockaddr *)V)",
		    access->text);
	if (!access->is_untyped_memory && access_check_index(steps, access, &limit))
		return -1;
	return read_number_as_address(steps, access);
}

int read_as_ip_address(struct evaluation *evaluation, const struct call *call, struct access *access)
{
	struct steps *steps = &evaluation->steps;

	if (call && call->length) {
		if (call->spec->length != sizeof(struct in_addr) && call->spec->length != sizeof(struct in6_addr))
			return fail_input("the length of an IP address is 4 or 16");
		return access_as_text(access, 0)
			       ? -1
			       : end_as_address(access, call->spec->length == 4 ? PK_FORM_IPV4 : PK_FORM_IPV6);
	}
	if (access->type->kind == TYPE_INTEGER && access->type->size == sizeof(uint64_t))
		return read_word_as_address(steps, access);
	if (access->type->kind == TYPE_POINTER && access_dereference(steps, access))
		return -1;
	complete_type(evaluation, access);
	enum pk_form form = form_of(access->type, evaluation->arena);

	if (form == PK_FORM_STRING)
		return fail_input_hint("give the length of what it points to, as in ntop(V,4) or ntop(V,16)",
				       "%s: %s is not an IP address or a socket's", access->text, access->type->name);
	if (form == PK_FORM_IPV4)
		return read_number_as_address(steps, access);
	if (!access->is_in_memory || access->split) {
		access->fetch.source = PK_FROM_NOWHERE;
		access->unavailable = "ntop() needs an IPv6 or socket address in memory, and this is in registers";
	}
	if (access->fetch.pointer_size == sizeof(uint32_t))
		access->fetch.flags |= PK_FETCH_32_BIT;
	return end_as_address(access, form);
}
