#include <stdlib.h>
#include <string.h>

#include "elf_support.h"
#include "sys/proc/otel_context.h"

/* A ProcessContext, as protobuf encodes it. Each piece starts with its field's tag and its length. */
#define SCHEMA "\x12\x26\x0a\x1athreadlocal.schema_version\x12\x08\x0a\x06tls_v1"
#define KEY_MAP                                                                                                        \
	"\x12\x37\x0a\x1dthreadlocal.attribute_key_map\x12\x16\x2a\x14\x0a\x08\x0a\x06region\x0a\x08\x0a\x06tenant"
/* A varint, 8 bytes, a string and 4 bytes, in fields that a later version might add. */
#define LATER_FIELDS "\x18\xac\x02\x21--------\x2a\x02--\x35----"

static bool parse(const char *payload, size_t size, struct otel_context *context)
{
	/* With no room to spare, so that a sanitizer sees a read past its end. */
	uint8_t *copy = memcpy(malloc(size + !size), payload, size);

	*context = (struct otel_context){ 0 };
	bool is_sound = otel_context_parse(copy, size, &elf_test_arena, context);

	free(copy);
	return is_sound;
}

static void keys_are_numbered_in_order_and_other_fields_are_skipped(void **state)
{
	static const char payload[] = LATER_FIELDS KEY_MAP LATER_FIELDS SCHEMA;
	struct otel_context context;

	(void)state;
	assert_true(parse(payload, sizeof(payload) - 1, &context));
	assert_string_equal(context.schema, "tls_v1");
	assert_int_equal(context.keys.count, 2);
	assert_string_equal(context.keys.items[0], "region");
	assert_string_equal(context.keys.items[1], "tenant");
}

static void a_payload_that_is_cut_within_a_field_is_malformed(void **state)
{
	static const char payload[] = SCHEMA KEY_MAP;
	struct otel_context context;

	(void)state;
	for (size_t size = 1; size < sizeof(payload) - 1; size++)
		assert_int_equal(parse(payload, size, &context), size == sizeof(SCHEMA) - 1);
}

/* A key's number decides which attribute is shown, so damage may hide a key but must not move it. */
static void one_damaged_byte_never_makes_a_later_key_of_an_earlier_one(void **state)
{
	unsigned seed = 1, accepted = 0;

	(void)state;
	for (int round = 0; round < 20000; round++) {
		char payload[] = SCHEMA KEY_MAP;
		struct otel_context context;

		payload[rand_r(&seed) % (sizeof(payload) - 1)] = (char)rand_r(&seed);
		if (!parse(payload, sizeof(payload) - 1, &context))
			continue;
		accepted++;
		for (size_t i = 1; i < context.keys.count; i++)
			assert_string_not_equal(context.keys.items[i], "region");
	}
	assert_in_range(accepted, 1, 19999);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		elf_test(keys_are_numbered_in_order_and_other_fields_are_skipped),
		elf_test(a_payload_that_is_cut_within_a_field_is_malformed),
		elf_test(one_damaged_byte_never_makes_a_later_key_of_an_earlier_one),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
