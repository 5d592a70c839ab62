/* The value of DIR/meta: what is written is read back, and no damage leads a reader out of it. */
#include "lang_support.h"

#include "store/pin/meta.h"

#define ROUNDS 300

static const char *random_name(struct arena *arena)
{
	size_t length = 1 + (size_t)random() % (random() % 8 ? 12 : 200);
	char *name = arena_array(arena, length + 1, 1);

	for (size_t i = 0; i < length; i++)
		name[i] = (char)(1 + random() % 255);
	return name;
}

static void add_random_probe(struct arena *arena, struct schema *schema)
{
	struct schema_probe probe = { .name = random_name(arena),
				      .is_skipped = random() % 2,
				      .partial = random() % 16 };

	for (uint32_t key = 0; key < schema->key_count; key++) {
		probe.keys[key].style = random() % (PROBEKIT_STACK + 1);
		for (long left = random() % 3; left; left--)
			vec_push(arena, &probe.keys[key].labels,
				 (struct label){ random_magnitude(), random_name(arena) });
	}
	vec_push(arena, &schema->probes, probe);
}

static struct pin_description random_description(struct arena *arena)
{
	struct pin_description description = { .schema.key_size = sizeof(struct probekit_key_head) };
	struct schema *schema = &description.schema;

	for (long left = random() % (PROBEKIT_MAX_KEYS + 1); left; left--) {
		uint32_t size = 8 * (1 + random() % 40);

		schema->keys[schema->key_count++] = (struct schema_key){ random_name(arena), schema->key_size, size };
		schema->key_size += size;
	}
	schema->sum = (struct schema_measure){ random() % 2 ? random_name(arena) : NULL, random() % PROBEKIT_FLOAT };
	schema->hist = (struct schema_measure){ random() % 2 ? random_name(arena) : NULL, random() % PROBEKIT_FLOAT };
	if (schema->sum.name && schema->key_count > 1 && random() % 2)
		schema->profile = (struct schema_profile){ .event = random_name(arena),
							   .is_clock = random() % 2,
							   .has_off_cpu = random() % 2,
							   .has_stack = random() % 2,
							   .is_by_stack = random() % 2,
							   .sample_ns = random_magnitude() };
	for (long left = random() % 5; left; left--)
		add_random_probe(arena, schema);
	for (long left = random() % 4; left; left--) {
		vec_push(arena, &description.states,
			 (struct pin_state){ random_magnitude(), left, random_name(arena) });
		vec_push(arena, &description.files, (struct pin_file){ { 1, [19] = (__u8)left }, random_name(arena) });
		vec_push(arena, &description.probed_files,
			 (struct probed_file){ { .inode.number = random_magnitude(), .has_path = left },
					       random_name(arena) });
		vec_push(arena, &description.file_uses, (struct probekit_file_use){ random() % 5, left });
	}
	return description;
}

/* For free(), so that a sanitizer sees any reach past its end. */
static struct probekit_meta *written(const struct pin_description *description, size_t spare_records, size_t *size)
{
	struct pin_layout laid_out = { 0 };

	*size = pin_meta_lay_out(&laid_out, description, spare_records);
	struct probekit_meta *meta = memcpy(xcalloc(1, *size), &laid_out, sizeof(laid_out));

	assert_succeeded(pin_meta_write(meta, description));
	return meta;
}

/* All that a reader would use, as text. */
static const char *spelled(struct arena *arena, const struct pin_description *description)
{
	const struct schema *schema = &description->schema;
	const struct schema_profile *profile = &schema->profile;
	const char *text = arena_printf(
		arena, "%u|%s %d|%s %d|%s %d%d%d%d %lu", schema->key_size, schema->sum.name ?: "", schema->sum.style,
		schema->hist.name ?: "", schema->hist.style, profile->event ?: "", profile->is_clock,
		profile->has_off_cpu, profile->has_stack, profile->is_by_stack, profile->sample_ns);

	for (const struct schema_key *key = schema->keys; key < schema->keys + schema->key_count; key++) {
		assert_true((uint64_t)key->offset + key->size <= schema->key_size && key->size >= sizeof(uint64_t));
		text = arena_printf(arena, "%s|key %s %u %u", text, key->name, key->offset, key->size);
	}
	vec_each(probe, &schema->probes) {
		text = arena_printf(arena, "%s|probe %s %d %u", text, probe->name, probe->is_skipped, probe->partial);
		for (const struct column *key = probe->keys; key < probe->keys + schema->key_count; key++) {
			text = arena_printf(arena, "%s|style %d", text, key->style);
			vec_each(label, &key->labels)
				text = arena_printf(arena, "%s|%lu %s", text, label->value, label->name);
		}
	}
	vec_each(state, &description->states)
		text = arena_printf(arena, "%s|state %lu %lu %s", text, state->value, state->set, state->name);
	vec_each(file, &description->files)
		text = arena_printf(arena, "%s|file %d %d %s", text, file->build_id[0], file->build_id[19], file->path);
	vec_each(file, &description->probed_files)
		text = arena_printf(arena, "%s|probed %llu %u %s", text, file->stamp.inode.number, file->stamp.has_path,
				    file->path);
	vec_each(use, &description->file_uses)
		text = arena_printf(arena, "%s|use %u %u", text, use->probe, use->file);
	return text;
}

static void assert_reads_back(struct arena *arena, const struct probekit_meta *meta, size_t size,
			      const struct pin_description *description)
{
	struct pin_description parsed;

	assert_succeeded(pin_meta_parse(meta, size, "DIR", arena, &parsed));
	assert_string_equal(spelled(arena, &parsed), spelled(arena, description));
	assert_int_equal(meta->revision % 2, 0);
}

static void descriptions_read_back(void **state)
{
	for (int round = 0; round < ROUNDS; round++) {
		struct pin_description description = random_description(*state);
		size_t size;
		struct probekit_meta *meta = written(&description, 0, &size);

		assert_reads_back(*state, meta, size, &description);
		free(meta);
	}
}

static void later_probes_fill_the_spare_room_and_no_more(void **state)
{
	struct pin_description description = random_description(*state);
	size_t size;
	struct probekit_meta *meta = written(&description, 2, &size);

	for (int i = 0; i < 2; i++)
		vec_push(*state, &description.schema.probes, (struct schema_probe){ .name = random_name(*state) });
	assert_succeeded(pin_meta_write(meta, &description));
	vec_push(*state, &description.schema.probes, (struct schema_probe){ .name = "one too many" });
	assert_int_equal(pin_meta_write(meta, &description), -1);
	description.schema.probes.count--;
	assert_reads_back(*state, meta, size, &description);
	free(meta);
}

static void damage_is_refused_or_harmless(void **state)
{
	int refused = 0;

	for (int round = 0; round < 10 * ROUNDS; round++) {
		struct arena arena = { 0 };
		struct pin_description description = random_description(&arena), parsed;
		size_t size;
		struct probekit_meta *meta = written(&description, 0, &size);

		assert_int_equal(pin_meta_parse(meta, (size_t)random() % size, "DIR", &arena, &parsed), -1);
		size_t place = (size_t)random() % (round % 2 ? size : offsetof(struct probekit_meta, sum));

		if (round % 8 == 0)
			place = sizeof(*meta) + (size_t)random() % sizeof(struct probekit_extension);
		((uint32_t *)meta)[place / 4] = (uint32_t)random_magnitude();
		if (pin_meta_parse(meta, size, "DIR", &arena, &parsed))
			refused++;
		else
			spelled(&arena, &parsed);
		free(meta);
		arena_free(&arena);
	}
	assert_in_range(refused, ROUNDS, 9 * ROUNDS);
	(void)state;
}

/* Without the flag, what follows struct probekit_meta is the first table. */
static void a_meta_with_no_extension_is_read(void **state)
{
	for (int round = 0; round < ROUNDS; round++) {
		struct pin_description description = random_description(*state);
		size_t size;
		struct probekit_meta *meta = written(&description, 0, &size);

		meta->head.flags &= ~PROBEKIT_HAS_EXTENSION;
		memset(meta + 1, 0xff, sizeof(struct probekit_extension));
		description.probed_files.count = description.file_uses.count = 0;
		vec_each(probe, &description.schema.probes)
			probe->partial = 0;
		assert_reads_back(*state, meta, size, &description);
		free(meta);
	}
}

/* Readers that were built against version 1 depend on these. */
static void the_layout_is_that_of_its_version(void **state)
{
	(void)state;
	assert_int_equal(PROBEKIT_LAYOUT_VERSION, 1);
	assert_int_equal(offsetof(struct probekit_meta, status), 144);
	assert_int_equal(offsetof(struct probekit_meta, keys), 208);
	assert_int_equal(sizeof(struct probekit_meta), 1312);
	assert_int_equal(sizeof(struct probekit_total), 96);
	assert_int_equal(sizeof(struct probekit_stack), 3984);
	assert_int_equal(offsetof(struct pin_layout, extension), sizeof(struct probekit_meta));
	assert_int_equal(sizeof(struct probekit_probe), 12);
	assert_int_equal(sizeof(struct probekit_probed_file), 80);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		arena_test(descriptions_read_back),
		arena_test(later_probes_fill_the_spare_room_and_no_more),
		arena_test(damage_is_refused_or_harmless),
		arena_test(a_meta_with_no_extension_is_read),
		cmocka_unit_test(the_layout_is_that_of_its_version),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
