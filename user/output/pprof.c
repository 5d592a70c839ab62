/*
 * A gzipped pprof profile. Frames are already named, and keys such as the state are labels. Each frame in a file also
 * has its link-time address and the file's build ID, so that pprof can name it again from an unstripped copy.
 */
#include <errno.h>
#include <pprof.pb-c.h>
#include <zlib.h>

#include "base/log.h"
#include "output/format.h"
#include "output/paths.h"

#define GZIP_WINDOW_BITS (MAX_WBITS + 16)
#define ZLIB_MEMORY_LEVEL 8
#define DEFLATE_STEP 16384

struct builder {
	struct arena arena;
	struct hashmap strings_by_text, mappings_by_key, functions_by_key, locations_by_key;
	VEC(char *) strings;
	VEC(Pprof__ValueType *) types;
	VEC(Pprof__Sample *) samples;
	VEC(Pprof__Mapping *) mappings;
	VEC(Pprof__Location *) locations;
	VEC(Pprof__Function *) functions;
	bool has_program;
};

#define new_message(builder, type, initial) ((type *)arena_copy(&(builder)->arena, &(type)initial, sizeof(type)))

static int64_t intern(struct builder *builder, const char *text, size_t length)
{
	void **slot = hashmap_slot(&builder->strings_by_text, text, length);

	if (!*slot) {
		*slot = arena_copy(&builder->arena, &(int64_t){ (int64_t)builder->strings.count }, sizeof(int64_t));
		vec_push(&builder->arena, &builder->strings, arena_strndup(&builder->arena, text, length));
	}
	return *(int64_t *)*slot;
}

static int64_t index_of(struct builder *builder, const char *name)
{
	struct buffer escaped = { 0 };

	put_name(&escaped, name, ESCAPE_BARE);
	int64_t index = intern(builder, escaped.data ?: "", escaped.used);

	buffer_free(&escaped);
	return index;
}

static int64_t name_of(struct builder *builder, const struct path *path, const struct step *step)
{
	return intern(builder, path->names.data + step->start, step->length);
}

/* pprof leaves alone a mapping whose name is in brackets. */
static struct code_segment segment_of(const struct frame *frame)
{
	if (frame && frame->place && frame->place->segment)
		return *frame->place->segment;
	const char *name = !frame			 ? ""
			   : frame->is_kernel		 ? "[kernel]"
			   : frame->kind == FRAME_PYTHON ? "[python]"
							 : "[anon]";

	return (struct code_segment){ .path = name, .build_id = "" };
}

static Pprof__Mapping *mapping_of(struct builder *builder, const struct code_segment *segment)
{
	int64_t key[] = { index_of(builder, segment->path), index_of(builder, segment->build_id),
			  (int64_t)segment->start };
	void **slot = hashmap_slot(&builder->mappings_by_key, key, sizeof(key));

	if (*slot)
		return *slot;
	Pprof__Mapping *mapping = *slot = new_message(builder, Pprof__Mapping, PPROF__MAPPING__INIT);

	/* pprof numbers all of its objects from 1. */
	mapping->id = builder->mappings.count + 1;
	mapping->filename = key[0];
	mapping->build_id = key[1];
	mapping->memory_start = segment->start;
	mapping->memory_limit = segment->end;
	mapping->file_offset = segment->offset;
	mapping->has_functions = true;
	vec_push(&builder->arena, &builder->mappings, mapping);
	/* A file that is named on pprof's command line stands for the first. */
	if (segment->is_program && !builder->has_program) {
		builder->mappings.items[builder->mappings.count - 1] = builder->mappings.items[0];
		builder->mappings.items[0] = mapping;
		builder->has_program = true;
	}
	return mapping;
}

static Pprof__Line *new_line(struct builder *builder, const struct path *path, const struct step *step)
{
	const struct code_place *place = step->frame ? step->frame->place : NULL;
	int64_t key[] = { place && place->function ? index_of(builder, place->function) : name_of(builder, path, step),
			  place ? index_of(builder, place->source) : 0 };
	void **slot = hashmap_slot(&builder->functions_by_key, key, sizeof(key));
	Pprof__Line *line = new_message(builder, Pprof__Line, PPROF__LINE__INIT);

	if (!*slot) {
		Pprof__Function *function = *slot = new_message(builder, Pprof__Function, PPROF__FUNCTION__INIT);

		function->id = builder->functions.count + 1;
		function->name = key[0];
		function->filename = key[1];
		vec_push(&builder->arena, &builder->functions, function);
	}
	line->function_id = ((Pprof__Function *)*slot)->id;
	line->line = place ? place->line : 0;
	return line;
}

/* pprof looks for a file only if its mapping claims nothing. So one in which a function has no name claims nothing. */
static void note_what_is_known(Pprof__Mapping *mapping, const struct code_place *place)
{
	mapping->has_functions &= !place || place->function || !place->segment;
	mapping->has_line_numbers = mapping->has_functions && (mapping->has_line_numbers || (place && place->line));
	mapping->has_filenames = mapping->has_line_numbers;
	mapping->has_inline_frames = mapping->has_line_numbers;
}

/* For the `count` steps that end in `innermost`: one frame, and the calls that were inlined in it. */
static uint64_t location_of(struct builder *builder, const struct path *path, const struct step *innermost,
			    size_t count)
{
	const struct code_place *place = innermost->frame ? innermost->frame->place : NULL;
	uint64_t key[] = { (uintptr_t)place, place ? count : (uint64_t)name_of(builder, path, innermost),
			   innermost->kind };
	void **slot = hashmap_slot(&builder->locations_by_key, key, sizeof(key));

	if (*slot)
		return ((Pprof__Location *)*slot)->id;
	Pprof__Location *location = *slot = new_message(builder, Pprof__Location, PPROF__LOCATION__INIT);
	struct code_segment segment = segment_of(innermost->frame);
	Pprof__Mapping *mapping = mapping_of(builder, &segment);

	location->id = builder->locations.count + 1;
	location->mapping_id = mapping->id;
	location->address = place ? place->address : 0;
	location->line = arena_array(&builder->arena, count, sizeof(Pprof__Line *));
	for (; location->n_line < count; location->n_line++)
		location->line[location->n_line] = new_line(builder, path, innermost - location->n_line);
	note_what_is_known(mapping, place ? innermost[1 - (ptrdiff_t)count].frame->place : NULL);
	vec_push(&builder->arena, &builder->locations, location);
	return location->id;
}

static bool shares_address(const struct step *inner, const struct step *outer)
{
	return inner->frame && inner->frame->is_inlined && inner->frame->place && outer->frame && outer->frame->place &&
	       outer->frame->place->address == inner->frame->place->address;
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
	for (size_t left = path->steps.count, count; left > 0; left -= count) {
		const struct step *step = &path->steps.items[left - 1];

		for (count = 1; count < left && shares_address(step - count + 1, step - count);)
			count++;
		/* With no frames at all, the last key stands in, so that the sample shows in every view. */
		if (step->kind != STEP_KEY || !sample->n_location_id)
			sample->location_id[sample->n_location_id++] = location_of(builder, path, step, count);
		if (step->kind == STEP_KEY) {
			Pprof__Label *label = new_message(builder, Pprof__Label, PPROF__LABEL__INIT);

			label->key = index_of(builder, step->key_name);
			label->str = name_of(builder, path, step);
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
	Pprof__ValueType *weight = builder->types.items[builder->types.count > 1];

	message.mapping = builder->mappings.items;
	message.n_mapping = builder->mappings.count;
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
	message.duration_nanos = (int64_t)output->duration_ns;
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
	hashmap_free(&builder.mappings_by_key);
	hashmap_free(&builder.functions_by_key);
	hashmap_free(&builder.locations_by_key);
	arena_free(&builder.arena);
}

const struct format pprof_format = {
	.name = "pprof",
	.shows = OUTPUT_TOTALS_BY_STACK | OUTPUT_PROFILE,
	.paths = write_profile,
};
