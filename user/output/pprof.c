/* A gzipped pprof profile. Frames are already named, and keys such as the state are labels. */
#include <errno.h>
#include <pprof.pb-c.h>
#include <zlib.h>

#include "base/log.h"
#include "output/format.h"
#include "output/paths.h"

#define MAPPING_ID 1
#define GZIP_WINDOW_BITS (MAX_WBITS + 16)
#define ZLIB_MEMORY_LEVEL 8
#define DEFLATE_STEP 16384

struct string {
	int64_t index;
	uint64_t location_id; /* 0 until it is the name of a frame */
};

struct builder {
	struct arena arena;
	struct hashmap strings_by_text;
	VEC(char *) strings;
	VEC(Pprof__ValueType *) types;
	VEC(Pprof__Sample *) samples;
	VEC(Pprof__Location *) locations;
	VEC(Pprof__Function *) functions;
};

#define new_message(builder, type, initial) ((type *)arena_copy(&(builder)->arena, &(type)initial, sizeof(type)))

static struct string *intern(struct builder *builder, const char *text, size_t length)
{
	void **slot = hashmap_slot(&builder->strings_by_text, text, length);

	if (!*slot) {
		struct string string = { .index = (int64_t)builder->strings.count };

		*slot = arena_copy(&builder->arena, &string, sizeof(string));
		vec_push(&builder->arena, &builder->strings, arena_strndup(&builder->arena, text, length));
	}
	return *slot;
}

static int64_t index_of(struct builder *builder, const char *name)
{
	struct buffer escaped = { 0 };

	put_name(&escaped, name, ESCAPE_BARE);
	int64_t index = intern(builder, escaped.data ?: "", escaped.used)->index;

	buffer_free(&escaped);
	return index;
}

static uint64_t location_of(struct builder *builder, struct string *name)
{
	if (name->location_id)
		return name->location_id;
	Pprof__Function *function = new_message(builder, Pprof__Function, PPROF__FUNCTION__INIT);
	Pprof__Location *location = new_message(builder, Pprof__Location, PPROF__LOCATION__INIT);

	/* pprof numbers these from 1. */
	name->location_id = builder->locations.count + 1;
	function->id = name->location_id;
	location->id = name->location_id;
	function->name = name->index;
	location->mapping_id = MAPPING_ID;
	location->line = new_message(builder, Pprof__Line, PPROF__LINE__INIT);
	location->line->function_id = function->id;
	vec_push(&builder->arena, &builder->functions, function);
	vec_push(&builder->arena, &builder->locations, location);
	return name->location_id;
}

static void add_type(struct builder *builder, const char *name, bool is_time)
{
	Pprof__ValueType *type = new_message(builder, Pprof__ValueType, PPROF__VALUE_TYPE__INIT);

	type->type = index_of(builder, name);
	type->unit = index_of(builder, is_time ? "nanoseconds" : "count");
	vec_push(&builder->arena, &builder->types, type);
}

/* A count, then any sum, and then the same two for time off the CPU. */
static void add_types(struct builder *builder, const struct table *table, const struct profile *profile)
{
	add_type(builder, profile ? "samples" : "hits", false);
	if (profile)
		add_type(builder, profile->is_clock ? "cpu" : profile->event, profile->is_clock);
	else if (table->shape.sum.name)
		add_type(builder, table->shape.sum.name, table->shape.sum.style == PROBEKIT_NANOSECONDS);
	if (profile && profile->has_off_cpu) {
		add_type(builder, "waits", false);
		add_type(builder, "off-cpu", true);
	}
}

static int64_t narrowed(wide_int value)
{
	if (value >= INT64_MIN && value <= INT64_MAX)
		return (int64_t)value;
	log_warning("a sum does not fit pprof's 64 bits, and is capped; --format json has it whole");
	return value < 0 ? INT64_MIN : INT64_MAX;
}

static void add_steps(struct builder *builder, Pprof__Sample *sample, const struct path *path)
{
	sample->location_id = arena_array(&builder->arena, path->steps.count, sizeof(uint64_t));
	sample->label = arena_array(&builder->arena, path->steps.count, sizeof(Pprof__Label *));
	for (size_t i = path->steps.count; i-- > 0;) {
		const struct step *step = &path->steps.items[i];
		struct string *name = intern(builder, path->names.data + step->start, step->length);

		/* With no frames at all, the last key stands in, so that the sample shows in every view. */
		if (step->kind != STEP_KEY || !sample->n_location_id)
			sample->location_id[sample->n_location_id++] = location_of(builder, name);
		if (step->kind == STEP_KEY) {
			Pprof__Label *label = new_message(builder, Pprof__Label, PPROF__LABEL__INIT);

			label->key = index_of(builder, step->key_name);
			label->str = name->index;
			sample->label[sample->n_label++] = label;
		}
	}
}

static void add_sample(struct builder *builder, const struct path *path)
{
	Pprof__Sample *sample = new_message(builder, Pprof__Sample, PPROF__SAMPLE__INIT);
	int64_t values[4] = { 0 }, *pair = path->is_off_cpu ? &values[2] : &values[0];

	pair[0] = narrowed(path->count);
	pair[1] = narrowed(path->sum);
	sample->n_value = builder->types.count;
	sample->value = arena_copy(&builder->arena, values, sizeof(values));
	add_steps(builder, sample, path);
	vec_push(&builder->arena, &builder->samples, sample);
}

static void put_gzipped(struct writer *writer, uint8_t *data, size_t size)
{
	z_stream stream = { .next_in = data, .avail_in = (uInt)size };
	int status = deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW_BITS, ZLIB_MEMORY_LEVEL,
				  Z_DEFAULT_STRATEGY);

	while (status == Z_OK) {
		stream.next_out = (Bytef *)buffer_room(&writer->buffer, DEFLATE_STEP);
		stream.avail_out = DEFLATE_STEP;
		status = deflate(&stream, Z_FINISH);
		writer->buffer.used += DEFLATE_STEP - stream.avail_out;
	}
	deflateEnd(&stream);
	if (status != Z_STREAM_END)
		writer->failure = ENOMEM;
}

static void put_message(struct output *output, struct builder *builder, const struct profile *profile)
{
	Pprof__Profile message = PPROF__PROFILE__INIT;
	Pprof__Mapping mapping = PPROF__MAPPING__INIT;
	Pprof__ValueType *weight = builder->types.items[builder->types.count > 1];

	/* Without this, pprof would look for binaries to name the frames from. */
	mapping.id = MAPPING_ID;
	mapping.has_functions = true;
	message.mapping = &mapping;
	message.sample_type = builder->types.items;
	message.n_sample_type = builder->types.count;
	message.sample = builder->samples.items;
	message.n_sample = builder->samples.count;
	message.location = builder->locations.items;
	message.n_location = builder->locations.count;
	message.function = builder->functions.items;
	message.n_function = builder->functions.count;
	message.string_table = builder->strings.items;
	message.n_string_table = builder->strings.count;
	message.time_nanos = (int64_t)output->start_unix_ns;
	message.period_type = weight;
	message.period = profile && profile->is_clock ? (int64_t)profile->sample_ns : 0;
	message.default_sample_type = weight->type;
	uint8_t *packed = arena_array(&builder->arena, 1, pprof__profile__get_packed_size(&message));

	put_gzipped(&output->writer, packed, pprof__profile__pack(&message, packed));
}

static void write_profile(struct output *output, const struct table *table, const struct profile *profile)
{
	struct path_walk walk = { .table = table, .profile = profile, .dialect = ESCAPE_BARE };
	struct builder builder = { 0 };

	intern(&builder, "", 0);
	add_types(&builder, table, profile);
	for (const struct path *path = path_next(&walk); path; path = path_next(&walk))
		add_sample(&builder, path);
	put_message(output, &builder, profile);
	hashmap_free(&builder.strings_by_text);
	arena_free(&builder.arena);
}

const struct format pprof_format = {
	.name = "pprof",
	.shows = OUTPUT_TOTALS_BY_STACK | OUTPUT_PROFILE,
	.paths = write_profile,
};
