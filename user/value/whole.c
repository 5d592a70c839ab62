/*
 * Each field is read by itself, so padding never gets into a key, a value may be split over registers, and one bad
 * pointer leaves the other fields readable. probekit/pinned.h describes the nodes.
 */
#include "value/whole.h"

#include <sys/param.h>

#include "base/text.h"
#include "value/arithmetic.h"
#include "value/members.h"
#include "value/network.h"
#include "value/present.h"
#include "value/text.h"

#define MAX_DEPTH 8
/* So that one long array leaves room for the fields after it. */
#define MAX_INNER_ELEMENTS 16
#define NO_ELEMENT (-1)

struct builder {
	struct arena *arena;
	field_list *fields;
	label_list *nodes;
	uint32_t text_size;
	unsigned room;		 /* for more numbers and strings, whether or not they can be read */
	int element;		 /* of the slice that is being read, or NO_ELEMENT */
	VEC(const char *) bases; /* the virtual ones that the current struct has shown */
};

/* An object, with steps of its own. */
struct part {
	struct evaluation evaluation;
	struct access access;
	unsigned depth;
};

static void add_part(struct builder *builder, struct part *part, const char *name);

static struct part part_within(const struct part *whole)
{
	struct part part = *whole;

	part.evaluation.steps = steps_copy(&whole->evaluation.steps);
	part.access.is_number = false;
	part.depth++;
	return part;
}

static size_t add_node(struct builder *builder, const char *name, uint64_t value)
{
	vec_push(builder->arena, builder->nodes, (struct label){ value, name });
	return builder->nodes->count - 1;
}

static void add_opaque(struct builder *builder, const char *name)
{
	add_node(builder, name, PROBEKIT_NODE(PROBEKIT_NODE_OPAQUE, 0, 0));
	builder->room -= builder->room > 0;
}

/* False if it can never be read. */
static bool add_field(struct builder *builder, struct part *part, enum pk_field kind, struct column *column)
{
	struct steps *steps = &part->evaluation.steps;
	struct pk_fetch *fetch = &part->access.fetch;

	if (present(&part->evaluation, &part->access, column) || steps->unreadable || fetch->source == PK_FROM_NOWHERE)
		return false;
	fetch->field = builder->element == NO_ELEMENT ? kind : PK_FIELD_ELEMENT;
	fetch->element = (uint8_t)MAX(builder->element, 0);
	if ((fetch->flags & PK_FETCH_COUNTED) && fetch->form == PK_FORM_STRING)
		fetch->max_length = MIN(fetch->max_length, fetch->length);
	vec_push(builder->arena, builder->fields, (struct field){ *fetch, steps->list });
	builder->text_size +=
		fetch->flags & PK_FETCH_TEXT ? fetch->max_length + PK_TEXT_FIELD_EXTRA : PK_NUMBER_FIELD_SIZE;
	builder->room--;
	return true;
}

static void add_leaf(struct builder *builder, struct part *part, const char *name)
{
	struct access *access = &part->access;
	struct column column;

	if ((access_is_big_endian(access) && !access->type->is_ip_address &&
	     access_from_network(&part->evaluation.steps, access, (unsigned)access->type->size)) ||
	    !add_field(builder, part, PK_FIELD, &column)) {
		add_opaque(builder, name);
	} else if (column.style == PROBEKIT_TEXT) {
		add_node(builder, name, PROBEKIT_NODE(PROBEKIT_NODE_STRING, 0, 0));
	} else {
		add_node(builder, name, PROBEKIT_NODE(PROBEKIT_NODE_NUMBER, column.style, column.labels.count));
		vec_each(label, &column.labels)
			add_node(builder, label->name, label->value);
	}
}

static bool is_new_base(struct builder *builder, size_t first_base, const char *name)
{
	for (size_t i = first_base; i < builder->bases.count; i++)
		if (text_equals(builder->bases.items[i], name))
			return false;
	vec_push(builder->arena, &builder->bases, name);
	return true;
}

/* Adds to the struct's node at `node`. The fields of its bases count as its own. */
static void add_members(struct builder *builder, const struct part *whole, size_t node, size_t first_base)
{
	member_list members = { 0 };
	virtual_base_list bases = { 0 };

	type_list_members(whole->access.type, builder->arena, &members);
	vec_each(member, &members) {
		/* The pointer to a class's methods differs between processes, and would split a key. */
		if (text_starts_with(member->name, "_vptr"))
			continue;
		if (!builder->room) {
			builder->nodes->items[node].value |= PROBEKIT_NODE_IS_CUT;
			return;
		}
		struct part part = part_within(whole);

		builder->nodes->items[node].value += PROBEKIT_NODE(0, 0, 1);
		if (access_member(&part.access, member))
			add_opaque(builder, member->name);
		else
			add_part(builder, &part, member->name);
	}
	type_list_virtual_bases(whole->access.type, builder->arena, &bases);
	vec_each(base, &bases) {
		struct part part = part_within(whole);

		if (!is_new_base(builder, first_base, base->type->name))
			continue;
		if (access_virtual_base(&part.evaluation.steps, &part.access, base))
			builder->nodes->items[node].value |= PROBEKIT_NODE_IS_CUT;
		else
			add_members(builder, &part, node, first_base);
	}
}

static void add_struct(struct builder *builder, const struct part *whole, const char *name)
{
	size_t first_base = builder->bases.count;
	unsigned room = builder->room;

	add_members(builder, whole, add_node(builder, name, PROBEKIT_NODE(PROBEKIT_NODE_STRUCT, 0, 0)), first_base);
	builder->bases.count = first_base;
	/* An empty struct takes room too, which bounds the nodes. */
	builder->room -= builder->room == room;
}

static void add_element(struct builder *builder, const struct part *array, unsigned number)
{
	struct part part = part_within(array);
	struct type *u64 = type_integer(sizeof(uint64_t), false);
	struct access index = access_constant(&part.access, number, u64);

	if (access_element(&part.evaluation.steps, &part.access, &index, u64))
		add_opaque(builder, "");
	else
		add_part(builder, &part, "");
}

/* All elements share the nodes of the first, so each gets the room that it took. Gives how many were added. */
static unsigned add_elements(struct builder *builder, const struct part *array, uint64_t length, bool is_slice)
{
	unsigned room = builder->room;

	builder->element = is_slice ? 0 : builder->element;
	add_element(builder, array, 0);
	size_t nodes = builder->nodes->count;
	unsigned each = room - builder->room;
	unsigned count = (unsigned)MIN(MIN(length, room / each), array->depth ? MAX_INNER_ELEMENTS : PK_MAX_FIELDS);

	for (unsigned i = 1; i < count; i++) {
		builder->element = is_slice ? (int)i : builder->element;
		builder->room = each;
		add_element(builder, array, i);
		builder->nodes->count = nodes;
	}
	builder->element = is_slice ? NO_ELEMENT : builder->element;
	builder->room = room - count * each;
	return count;
}

static void add_array(struct builder *builder, const struct part *array, const char *name)
{
	uint64_t size = type_target(array->access.type)->size, length = size ? array->access.type->size / size : 0;

	if (!length) {
		add_opaque(builder, name);
		return;
	}
	size_t node = add_node(builder, name, 0);
	unsigned count = add_elements(builder, array, length, false);

	builder->nodes->items[node].value =
		PROBEKIT_NODE(PROBEKIT_NODE_ARRAY, 0, count) | (count < length ? PROBEKIT_NODE_IS_CUT : 0);
}

static int open_slice(struct part *slice, struct access *count)
{
	struct steps *steps = &slice->evaluation.steps;

	if (!slice->access.is_dynamic)
		return access_open_sequence(steps, &slice->access, count);
	if (access_dynamic_count(steps, &slice->access, count))
		return -1;
	slice->access.is_dynamic = false;
	return 0;
}

/* BPF keeps one length at a time, so a slice within a slice is not read. */
static void add_slice(struct builder *builder, struct part *slice, const char *name)
{
	struct access length;
	struct column column;

	if (builder->element != NO_ELEMENT || builder->room < 2 || open_slice(slice, &length) ||
	    !add_field(builder, &(struct part){ part_within(slice).evaluation, length, 0 }, PK_FIELD_COUNT, &column)) {
		add_opaque(builder, name);
		return;
	}
	size_t node = add_node(builder, name, 0);
	unsigned count = add_elements(builder, slice, UINT64_MAX, true);

	builder->nodes->items[node].value = PROBEKIT_NODE(PROBEKIT_NODE_SLICE, 0, count);
}

/* It needs room for one field, and takes at least that. */
static void add_part(struct builder *builder, struct part *part, const char *name)
{
	struct access *access = &part->access;

	if (part->depth > MAX_DEPTH || access_unwrap(access, builder->arena))
		add_opaque(builder, name);
	else if (!access_is_whole(access))
		add_leaf(builder, part, name);
	else if (access->is_dynamic || access_sequence(access))
		add_slice(builder, part, name);
	else if (access->type->kind == TYPE_ARRAY)
		add_array(builder, part, name);
	else
		add_struct(builder, part, name);
}

bool access_is_whole(const struct access *access)
{
	enum type_kind kind = access->type->kind;

	if ((access->fetch.flags & PK_FETCH_TEXT) || access->is_hex || (access->is_number && kind == TYPE_POINTER) ||
	    access->type->is_ip_address || access_is_string(access))
		return false;
	return kind == TYPE_STRUCT || kind == TYPE_ARRAY || access_sequence(access);
}

uint32_t read_whole(const struct evaluation *evaluation, const struct access *access, field_list *fields,
		    struct column *column)
{
	struct builder builder = { evaluation->arena, fields, &column->labels, .room = PK_MAX_FIELDS,
				   .element = NO_ELEMENT };
	struct part whole = { *evaluation, *access, 0 };

	*column = (struct column){ .is_known = true, .style = PROBEKIT_FIELDS };
	add_part(&builder, &whole, "");
	return builder.text_size;
}
