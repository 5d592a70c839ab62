#include "engine/pin_meta.h"

#include <string.h>
#include <sys/param.h>

#include "base/error.h"

#define MAX_META_SIZE (256U << 20)
#define RECORD_ALIGNMENT sizeof(uint64_t)

/* One walk over a description measures its tables, and the same walk fills them. */
struct writing {
	struct probekit_meta *meta;
	bool fills;
};

static void add_record(const struct writing *writing, struct probekit_table *table, const void *head, size_t head_size,
		       const char *name)
{
	size_t name_size = strlen(name) + 1;

	if (writing->fills) {
		char *record = (char *)probekit_record(writing->meta, table, table->count);

		memset(record, 0, table->stride);
		memcpy(record, head, head_size);
		memcpy(record + head_size, name, name_size);
	} else {
		table->stride = (uint32_t)MAX(table->stride, roundup(head_size + name_size, RECORD_ALIGNMENT));
	}
	table->count++;
}

static void add_probe(const struct writing *writing, const struct schema *schema, const struct schema_probe *probe)
{
	struct probekit_meta *meta = writing->meta;
	struct probekit_probe record = { .is_skipped = probe->is_skipped };

	for (uint32_t key = 0; key < schema->key_count; key++) {
		record.key_styles[key] = (uint8_t)probe->keys[key].style;
		vec_each(label, &probe->keys[key].labels)
			add_record(writing, &meta->labels,
				   &(struct probekit_label){ label->value, meta->probes.count, key },
				   sizeof(struct probekit_label), label->name);
	}
	add_record(writing, &meta->probes, &record, sizeof(record), probe->name);
}

static void add_records(const struct writing *writing, const struct pin_description *description)
{
	const struct schema *schema = &description->schema;
	struct probekit_meta *meta = writing->meta;

	meta->keys.count = meta->probes.count = meta->labels.count = meta->states.count = meta->files.count = 0;
	for (const struct schema_key *key = schema->keys; key < schema->keys + schema->key_count; key++)
		add_record(writing, &meta->keys, &(struct probekit_key){ key->offset, key->size },
			   sizeof(struct probekit_key), key->name);
	vec_each(probe, &schema->probes)
		add_probe(writing, schema, probe);
	vec_each(state, &description->states)
		add_record(writing, &meta->states, &(struct probekit_state){ state->value, state->set },
			   sizeof(struct probekit_state), state->name);
	vec_each(file, &description->files)
		add_record(writing, &meta->files, file->build_id, sizeof(struct probekit_file), file->path);
}

static void place_table(struct probekit_table *table, size_t spare_records, size_t *size)
{
	table->offset = (uint32_t)*size;
	table->room = table->count + (uint32_t)spare_records;
	table->count = 0;
	if (spare_records)
		table->stride = MAX(table->stride, PROBEKIT_NAME_SIZE);
	*size += (size_t)table->room * table->stride;
}

/* These names are only shown, so a cut does no harm. */
static void set_name(char field[PROBEKIT_NAME_SIZE], const char *name)
{
	if (name)
		memcpy(field, name, strnlen(name, PROBEKIT_NAME_SIZE - 1));
}

size_t pin_meta_lay_out(struct probekit_meta *meta, const struct pin_description *description, size_t spare_records)
{
	const struct schema *schema = &description->schema;
	const struct schema_profile *profile = &schema->profile;
	size_t size = sizeof(*meta);

	meta->head.magic = PROBEKIT_MAGIC;
	meta->head.version = PROBEKIT_LAYOUT_VERSION;
	meta->head.flags = profile->is_clock * PROBEKIT_SAMPLES_TIME | profile->has_off_cpu * PROBEKIT_HAS_OFF_CPU |
			   profile->has_stack * PROBEKIT_ENDS_IN_STACK | profile->is_by_stack * PROBEKIT_SHOWN_BY_STACK;
	meta->head.flags |= PROBEKIT_COUNTS_UNMATCHED;
	meta->sample_ns = profile->sample_ns;
	meta->key_size = schema->key_size;
	set_name(meta->sum, schema->sum.name);
	set_name(meta->hist, schema->hist.name);
	set_name(meta->sampled_event, profile->event);
	add_records(&(struct writing){ meta, false }, description);
	place_table(&meta->keys, 0, &size);
	place_table(&meta->probes, spare_records, &size);
	place_table(&meta->labels, schema->key_count ? spare_records : 0, &size);
	place_table(&meta->states, description->states.count ? spare_records : 0, &size);
	place_table(&meta->files, 0, &size);
	if (size <= MAX_META_SIZE)
		return size;
	error_set(STATUS_BAD_INPUT, "the names of this trace's probes and labels take more than %u MiB",
		  MAX_META_SIZE >> 20);
	error_hint("pin fewer probes");
	return 0;
}

static bool fits(const struct probekit_table *needed, const struct probekit_table *table)
{
	return needed->count <= table->room && needed->stride <= table->stride;
}

int pin_meta_write(struct probekit_meta *meta, const struct pin_description *description)
{
	struct probekit_meta needed = { 0 };

	add_records(&(struct writing){ &needed, false }, description);
	if (!fits(&needed.keys, &meta->keys) || !fits(&needed.probes, &meta->probes) ||
	    !fits(&needed.labels, &meta->labels) || !fits(&needed.states, &meta->states) ||
	    !fits(&needed.files, &meta->files))
		return fail_system_hint("name the library with -x FILE",
					"the pinned trace has no room for the names in a file that was loaded later");
	__atomic_add_fetch(&meta->revision, 1, __ATOMIC_SEQ_CST);
	meta->sum_style = description->schema.sum.style;
	meta->hist_style = description->schema.hist.style;
	add_records(&(struct writing){ meta, true }, description);
	__atomic_add_fetch(&meta->revision, 1, __ATOMIC_SEQ_CST);
	return 0;
}

bool pin_meta_has_magic(const void *value, size_t size)
{
	return size >= offsetof(struct probekit_meta_head, flags) && *(const __u64 *)value == PROBEKIT_MAGIC;
}

int pin_meta_check_version(const void *value, const char *folder)
{
	uint32_t version;

	memcpy(&version, (const char *)value + offsetof(struct probekit_meta_head, version), sizeof(version));
	if (version == PROBEKIT_LAYOUT_VERSION)
		return 0;
	return fail_input_hint("use the tracepin of the Probekit that pinned it",
			       "%s has layout version %u, but this Probekit knows only version %d", folder, version,
			       PROBEKIT_LAYOUT_VERSION);
}

static bool table_is_sound(const struct probekit_meta *meta, size_t size, const struct probekit_table *table,
			   size_t head_size)
{
	if (!table->count)
		return true;
	if (table->offset % RECORD_ALIGNMENT || table->stride % RECORD_ALIGNMENT || table->stride <= head_size ||
	    table->offset + (uint64_t)table->count * table->stride > size)
		return false;
	for (uint32_t i = 0; i < table->count; i++)
		if (((const char *)probekit_record(meta, table, i))[table->stride - 1])
			return false;
	return true;
}

static bool is_sound(const struct probekit_meta *meta, size_t size)
{
	const size_t last = PROBEKIT_NAME_SIZE - 1;

	return size >= sizeof(*meta) && meta->status <= PROBEKIT_STOPPED && meta->sum_style < PROBEKIT_FLOAT &&
	       meta->hist_style < PROBEKIT_FLOAT && meta->key_size >= sizeof(struct probekit_key_head) &&
	       !meta->sum[last] && !meta->hist[last] && !meta->sampled_event[last] && !meta->scope[last] &&
	       meta->keys.count <= PROBEKIT_MAX_KEYS &&
	       table_is_sound(meta, size, &meta->keys, sizeof(struct probekit_key)) &&
	       table_is_sound(meta, size, &meta->probes, sizeof(struct probekit_probe)) &&
	       table_is_sound(meta, size, &meta->labels, sizeof(struct probekit_label)) &&
	       table_is_sound(meta, size, &meta->states, sizeof(struct probekit_state)) &&
	       table_is_sound(meta, size, &meta->files, sizeof(struct probekit_file));
}

static bool parse_shape(const struct probekit_meta *meta, struct schema *schema)
{
	uint32_t flags = meta->head.flags;

	schema->key_size = meta->key_size;
	schema->sum = (struct schema_measure){ *meta->sum ? meta->sum : NULL, meta->sum_style };
	schema->hist = (struct schema_measure){ *meta->hist ? meta->hist : NULL, meta->hist_style };
	for (; schema->key_count < meta->keys.count; schema->key_count++) {
		const struct probekit_key *key = probekit_record(meta, &meta->keys, schema->key_count);

		if (key->size < sizeof(uint64_t) || (uint64_t)key->offset + key->size > meta->key_size)
			return false;
		schema->keys[schema->key_count] = (struct schema_key){ key->name, key->offset, key->size };
	}
	if (!*meta->sampled_event)
		return true;
	schema->profile = (struct schema_profile){ .event = meta->sampled_event,
						   .is_clock = flags & PROBEKIT_SAMPLES_TIME,
						   .has_off_cpu = flags & PROBEKIT_HAS_OFF_CPU,
						   .has_stack = flags & PROBEKIT_ENDS_IN_STACK,
						   .is_by_stack = flags & PROBEKIT_SHOWN_BY_STACK,
						   .sample_ns = meta->sample_ns };
	/* A profile's first key is the state. */
	return schema->sum.name && schema->key_count > schema->profile.has_stack;
}

static bool parse_probes(const struct probekit_meta *meta, struct arena *arena, struct schema *schema)
{
	for (uint32_t i = 0; i < meta->probes.count; i++) {
		const struct probekit_probe *record = probekit_record(meta, &meta->probes, i);
		struct schema_probe *probe =
			vec_push(arena, &schema->probes,
				 (struct schema_probe){ .name = record->name, .is_skipped = record->is_skipped });

		for (uint32_t key = 0; key < schema->key_count; key++) {
			if (record->key_styles[key] > PROBEKIT_STACK)
				return false;
			probe->keys[key] = (struct column){ .is_known = true, .style = record->key_styles[key] };
		}
	}
	for (uint32_t i = 0; i < meta->labels.count; i++) {
		const struct probekit_label *label = probekit_record(meta, &meta->labels, i);

		if (label->probe >= schema->probes.count || label->key >= schema->key_count)
			return false;
		vec_push(arena, &schema->probes.items[label->probe].keys[label->key].labels,
			 (struct label){ label->value, label->name });
	}
	return true;
}

int pin_meta_parse(const void *value, size_t size, const char *folder, struct arena *arena,
		   struct pin_description *description)
{
	const struct probekit_meta *meta = value;

	*description = (struct pin_description){ 0 };
	if (!pin_meta_has_magic(value, size))
		return fail_input("%s is not a Probekit trace: its meta is another program's", folder);
	if (pin_meta_check_version(value, folder))
		return -1;
	if (!is_sound(meta, size) || !parse_shape(meta, &description->schema) ||
	    !parse_probes(meta, arena, &description->schema))
		return fail_input_hint("clear it with tracepin remove", "%s/meta is damaged", folder);
	for (uint32_t i = 0; i < meta->states.count; i++) {
		const struct probekit_state *state = probekit_record(meta, &meta->states, i);

		vec_push(arena, &description->states, (struct pin_state){ state->value, state->set, state->name });
	}
	for (uint32_t i = 0; i < meta->files.count; i++) {
		const struct probekit_file *record = probekit_record(meta, &meta->files, i);
		struct pin_file *file = vec_push(arena, &description->files, (struct pin_file){ .path = record->path });

		memcpy(file->build_id, record->build_id, sizeof(file->build_id));
	}
	return 0;
}
