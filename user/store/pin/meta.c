#include "store/pin/meta.h"

#include <string.h>
#include <sys/param.h>

#include "base/error.h"

#define MAX_META_SIZE (256U << 20)
#define RECORD_ALIGNMENT sizeof(uint64_t)

/* One walk over a description measures its tables, and the same walk fills them. */
struct writing {
	struct probekit_meta *meta;
	struct probekit_extension *extension;
	bool fills;
};

/* `name` is NULL in a table whose records have none. */
static void add_record(const struct writing *writing, struct probekit_table *table, const void *head, size_t head_size,
		       const char *name)
{
	size_t name_size = name ? strlen(name) + 1 : 0;

	if (writing->fills) {
		char *record = (char *)probekit_record(writing->meta, table, table->count);

		memset(record, 0, table->stride);
		memcpy(record, head, head_size);
		memcpy(record + head_size, name ?: "", name_size);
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
	add_record(writing, &writing->extension->coverage, &(struct probekit_coverage){ probe->partial },
		   sizeof(struct probekit_coverage), NULL);
}

static void add_records(const struct writing *writing, const struct pin_description *description)
{
	const struct schema *schema = &description->schema;
	struct probekit_meta *meta = writing->meta;
	struct probekit_extension *extension = writing->extension;

	meta->keys.count = meta->probes.count = meta->labels.count = meta->states.count = meta->files.count = 0;
	extension->coverage.count = extension->probed_files.count = extension->file_uses.count = 0;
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
	vec_each(file, &description->probed_files)
		add_record(writing, &extension->probed_files, &file->stamp, sizeof(file->stamp), file->path);
	vec_each(use, &description->file_uses)
		add_record(writing, &extension->file_uses, use, sizeof(*use), NULL);
}

/* `spare_stride` is enough for any record that may come later. */
static void place_table(struct probekit_table *table, size_t spare_records, uint32_t spare_stride, size_t *size)
{
	table->offset = (uint32_t)*size;
	table->room = table->count + (uint32_t)spare_records;
	table->count = 0;
	if (spare_records)
		table->stride = MAX(table->stride, spare_stride);
	*size += (size_t)table->room * table->stride;
}

/* These names are only shown, so a cut does no harm. */
static void set_name(char field[PROBEKIT_NAME_SIZE], const char *name)
{
	if (name)
		memcpy(field, name, strnlen(name, PROBEKIT_NAME_SIZE - 1));
}

size_t pin_meta_lay_out(struct pin_layout *layout, const struct pin_description *description, size_t spare_records)
{
	struct probekit_meta *meta = &layout->meta;
	struct probekit_extension *extension = &layout->extension;
	const struct schema *schema = &description->schema;
	const struct schema_profile *profile = &schema->profile;
	size_t size = sizeof(*layout);

	meta->head.magic = PROBEKIT_MAGIC;
	meta->head.version = PROBEKIT_LAYOUT_VERSION;
	meta->head.flags = profile->is_clock * PROBEKIT_SAMPLES_TIME | profile->has_off_cpu * PROBEKIT_HAS_OFF_CPU |
			   profile->has_stack * PROBEKIT_ENDS_IN_STACK | profile->is_by_stack * PROBEKIT_SHOWN_BY_STACK;
	meta->head.flags |= PROBEKIT_COUNTS_UNMATCHED | PROBEKIT_HAS_EXTENSION;
	meta->head.flags |= schema->has_unfinished * PROBEKIT_HAS_UNFINISHED;
	extension->size = sizeof(*extension);
	meta->sample_ns = profile->sample_ns;
	meta->key_size = schema->key_size;
	set_name(meta->sum, schema->sum.name);
	set_name(meta->hist, schema->hist.name);
	set_name(meta->sampled_event, profile->event);
	add_records(&(struct writing){ meta, extension, false }, description);
	place_table(&meta->keys, 0, 0, &size);
	place_table(&meta->probes, spare_records, PROBEKIT_NAME_SIZE, &size);
	place_table(&meta->labels, schema->key_count ? spare_records : 0, PROBEKIT_NAME_SIZE, &size);
	place_table(&meta->states, description->states.count ? spare_records : 0, PROBEKIT_NAME_SIZE, &size);
	place_table(&meta->files, 0, 0, &size);
	place_table(&extension->coverage, spare_records, sizeof(struct probekit_coverage), &size);
	place_table(&extension->probed_files, 0, 0, &size);
	place_table(&extension->file_uses, 0, 0, &size);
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
	struct probekit_extension *extension = &((struct pin_layout *)meta)->extension, more = { 0 };
	struct probekit_meta needed = { 0 };

	add_records(&(struct writing){ &needed, &more, false }, description);
	if (!fits(&needed.keys, &meta->keys) || !fits(&needed.probes, &meta->probes) ||
	    !fits(&needed.labels, &meta->labels) || !fits(&needed.states, &meta->states) ||
	    !fits(&needed.files, &meta->files) || !fits(&more.coverage, &extension->coverage) ||
	    !fits(&more.probed_files, &extension->probed_files) || !fits(&more.file_uses, &extension->file_uses))
		return fail_system_hint("name the library with -x FILE",
					"the pinned trace has no room for the names in a file that was loaded later");
	__atomic_add_fetch(&meta->revision, 1, __ATOMIC_SEQ_CST);
	meta->sum_style = description->schema.sum.style;
	meta->hist_style = description->schema.hist.style;
	add_records(&(struct writing){ meta, extension, true }, description);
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

static bool records_fit(size_t size, const struct probekit_table *table, size_t least_stride)
{
	return !table->count ||
	       (table->offset % RECORD_ALIGNMENT == 0 && table->stride % RECORD_ALIGNMENT == 0 &&
		table->stride >= least_stride && table->offset + (uint64_t)table->count * table->stride <= size);
}

/* For a table whose records end in a name. */
static bool table_is_sound(const struct probekit_meta *meta, size_t size, const struct probekit_table *table,
			   size_t head_size)
{
	if (!records_fit(size, table, head_size + 1))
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
	schema->has_unfinished = flags & PROBEKIT_HAS_UNFINISHED;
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
			if (record->key_styles[key] > PROBEKIT_FLAGS)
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

static bool extension_is_sound(const struct probekit_meta *meta, size_t size,
			       const struct probekit_extension *extension)
{
	return size >= sizeof(struct pin_layout) && extension->size >= sizeof(*extension) &&
	       extension->coverage.count == meta->probes.count &&
	       records_fit(size, &extension->coverage, sizeof(struct probekit_coverage)) &&
	       table_is_sound(meta, size, &extension->probed_files, sizeof(struct probekit_probed_file)) &&
	       records_fit(size, &extension->file_uses, sizeof(struct probekit_file_use));
}

static bool parse_extension(const struct probekit_meta *meta, size_t size, struct arena *arena,
			    struct pin_description *description)
{
	const struct probekit_extension *extension = probekit_extension(meta);

	if (!extension)
		return true;
	if (!extension_is_sound(meta, size, extension))
		return false;
	for (uint32_t i = 0; i < extension->coverage.count; i++) {
		const struct probekit_coverage *coverage = probekit_record(meta, &extension->coverage, i);

		description->schema.probes.items[i].partial = (uint32_t)coverage->partial;
	}
	for (uint32_t i = 0; i < extension->probed_files.count; i++) {
		const struct probekit_probed_file *file = probekit_record(meta, &extension->probed_files, i);

		vec_push(arena, &description->probed_files, (struct probed_file){ file->stamp, file->path });
	}
	for (uint32_t i = 0; i < extension->file_uses.count; i++)
		vec_push(arena, &description->file_uses,
			 *(const struct probekit_file_use *)probekit_record(meta, &extension->file_uses, i));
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
	    !parse_probes(meta, arena, &description->schema) || !parse_extension(meta, size, arena, description))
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
