#include "sys/proc/otel_context.h"

#include <sched.h>
#include <string.h>

#include "base/text.h"
#include "sys/proc/mappings.h"
#include "sys/proc/process.h"

#define SIGNATURE "OTEL_CTX"
#define FORMAT_VERSION 2
#define MAX_PAYLOAD_SIZE (1 << 20)
#define MAX_KEYS 256
#define MAX_READS 20

struct header {
	char signature[8];
	uint32_t version, payload_size;
	uint64_t timestamp; /* 0 during an update */
	uint64_t payload;
};

/* The numbers of the protobuf fields on the way to the keys. All are strings or messages. */
enum field_number {
	CONTEXT_RESOURCE = 1,
	CONTEXT_ATTRIBUTES = 2,
	RESOURCE_ATTRIBUTES = 1,
	ATTRIBUTE_KEY = 1,
	ATTRIBUTE_VALUE = 2,
	VALUE_STRING = 1,
	VALUE_ARRAY = 5,
	ARRAY_VALUES = 1,
};

enum wire_type {
	WIRE_VARINT = 0,
	WIRE_64_BITS = 1,
	WIRE_BYTES = 2,
	WIRE_32_BITS = 5,
};

struct bytes {
	const uint8_t *next;
	size_t left;
};

struct parser {
	struct arena *arena;
	struct otel_context *context;
	bool is_malformed;
};

static struct bytes take_bytes(struct parser *parser, struct bytes *from, uint64_t size)
{
	struct bytes taken = { from->next, size };

	parser->is_malformed |= size > from->left;
	if (parser->is_malformed)
		return (struct bytes){ from->next, 0 };
	*from = (struct bytes){ from->next + size, from->left - size };
	return taken;
}

static uint64_t take_varint(struct parser *parser, struct bytes *from)
{
	uint64_t number = 0;

	for (unsigned shift = 0; shift < 64 && from->left; shift += 7) {
		uint8_t byte = *from->next++;

		from->left--;
		number |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			return number;
	}
	parser->is_malformed = true;
	return 0;
}

/* Skips to the next string or message with that number. */
static bool take_field(struct parser *parser, struct bytes *message, enum field_number number, struct bytes *field)
{
	while (message->left && !parser->is_malformed) {
		uint64_t tag = take_varint(parser, message), type = tag & 7;

		if (type == WIRE_VARINT) {
			take_varint(parser, message);
		} else if (type == WIRE_64_BITS || type == WIRE_32_BITS) {
			take_bytes(parser, message, type == WIRE_64_BITS ? sizeof(uint64_t) : sizeof(uint32_t));
		} else if (type == WIRE_BYTES) {
			*field = take_bytes(parser, message, take_varint(parser, message));
			if (tag >> 3 == number)
				return !parser->is_malformed;
		} else {
			parser->is_malformed = true;
		}
	}
	return false;
}

/* Of a field that is not repeated, the last counts, and one that is absent is empty. */
static struct bytes field_of(struct parser *parser, struct bytes message, enum field_number number)
{
	struct bytes found = { message.next, 0 }, field;

	while (take_field(parser, &message, number, &field))
		found = field;
	return found;
}

/* One with a NUL in it is no name that a user can ask for, and must not pass for a shorter one. */
static const char *text_of(struct parser *parser, struct bytes message, enum field_number number)
{
	struct bytes text = field_of(parser, message, number);

	if (!text.left || memchr(text.next, '\0', text.left))
		return "";
	char *copy = arena_array(parser->arena, text.left + 1, 1);

	return memcpy(copy, text.next, text.left);
}

static void read_attributes(struct parser *parser, struct bytes message, enum field_number number)
{
	struct otel_context *context = parser->context;
	struct bytes attribute, item;

	while (take_field(parser, &message, number, &attribute)) {
		const char *key = text_of(parser, attribute, ATTRIBUTE_KEY);
		struct bytes value = field_of(parser, attribute, ATTRIBUTE_VALUE);

		if (text_equals(key, "threadlocal.schema_version"))
			context->schema = text_of(parser, value, VALUE_STRING);
		if (!text_equals(key, "threadlocal.attribute_key_map"))
			continue;
		struct bytes array = field_of(parser, value, VALUE_ARRAY);

		context->keys.count = 0;
		while (context->keys.count < MAX_KEYS && take_field(parser, &array, ARRAY_VALUES, &item))
			vec_push(parser->arena, &context->keys, text_of(parser, item, VALUE_STRING));
	}
}

bool otel_context_parse(const uint8_t *payload, size_t size, struct arena *arena, struct otel_context *context)
{
	struct parser parser = { arena, context, false };
	struct bytes message = { payload, size };

	/* Writers that follow an earlier draft put these among the resource's attributes. */
	read_attributes(&parser, field_of(&parser, message, CONTEXT_RESOURCE), RESOURCE_ATTRIBUTES);
	read_attributes(&parser, message, CONTEXT_ATTRIBUTES);
	return !parser.is_malformed;
}

static bool read_header(pid_t pid, uint64_t address, struct header *header)
{
	return process_read(pid, address, header, sizeof(*header)) &&
	       memcmp(header->signature, SIGNATURE, sizeof(header->signature)) == 0 &&
	       header->version == FORMAT_VERSION && header->payload_size <= MAX_PAYLOAD_SIZE;
}

/* The payload is whole if the timestamp is the same before and after it is read. */
static bool read_at(pid_t pid, uint64_t address, struct arena *arena, struct otel_context *context)
{
	struct header before, after;

	for (int try = 0; try < MAX_READS && read_header(pid, address, &before); try++) {
		uint8_t *payload = arena_array(arena, before.payload_size + 1, 1);
		bool was_read = process_read(pid, before.payload, payload, before.payload_size);

		if (before.timestamp && read_header(pid, address, &after) && after.timestamp == before.timestamp) {
			*context = (struct otel_context){ before.timestamp,
							  .timestamp_address =
								  address + offsetof(struct header, timestamp) };
			return was_read && otel_context_parse(payload, before.payload_size, arena, context);
		}
		sched_yield();
	}
	return false;
}

static bool is_context_mapping(const struct mapping *mapping)
{
	return text_starts_with(mapping->path, "/memfd:" SIGNATURE) ||
	       text_equals(mapping->path, "[anon:" SIGNATURE "]") ||
	       text_equals(mapping->path, "[anon_shmem:" SIGNATURE "]");
}

bool otel_context_read(pid_t pid, struct arena *arena, struct otel_context *context)
{
	mapping_list mappings = { 0 };

	(void)mappings_read(pid, arena, &mappings);
	vec_each(mapping, &mappings)
		if (is_context_mapping(mapping) && read_at(pid, mapping->start, arena, context))
			return true;
	return false;
}
