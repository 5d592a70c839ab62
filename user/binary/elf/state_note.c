#include "binary/elf/state_note.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/text.h"
#include "binary/elf/variables_place.h"
#include "probekit/state.h"

#define OWNER "probekit"
#define MAX_RECORDS 4096

struct record {
	struct probekit_record_ head;
	const uint8_t *values;
	const char *state, *field, *names;
	uint64_t target; /* of a place */
};

struct reader {
	const struct binary *file;
	struct arena *arena;
	VEC(struct record) records;
};

static int fail_damaged(const struct reader *reader)
{
	return fail_input_hint("rebuild it with an unchanged probekit/state.h, or name the state with --watch",
			       "%s has a damaged state annotation", reader->file->path);
}

static const char *take_string(const uint8_t **at, const uint8_t *end)
{
	const uint8_t *start = *at, *terminator = memchr(start, '\0', end - start);

	*at = terminator ? terminator + 1 : end;
	return terminator ? (const char *)start : NULL;
}

static bool is_integer_size(unsigned size)
{
	return size == 1 || size == 2 || size == 4 || size == 8;
}

static int read_record(struct reader *reader, const uint8_t *bytes, size_t size, uint64_t address)
{
	struct record record = { .field = "", .names = "" };
	const uint8_t *end = bytes + size;

	if (size < sizeof(record.head))
		return fail_damaged(reader);
	if (reader->records.count == MAX_RECORDS)
		return fail_input("%s has more than %d state annotations, fields and lists of names",
				  reader->file->path, MAX_RECORDS);
	memcpy(&record.head, bytes, sizeof(record.head));
	const uint8_t *at = bytes + sizeof(record.head);
	uint8_t kind = record.head.kind;

	record.values = at;
	if (kind == 'N') {
		if (!is_integer_size(record.head.size) ||
		    (uint32_t)record.head.number > (size_t)(end - at) / record.head.size)
			return fail_damaged(reader);
		at += (size_t)record.head.number * record.head.size;
	}
	record.target = address + offsetof(struct probekit_record_, number) + record.head.number;
	record.state = take_string(&at, end);
	if (kind == 'F' || kind == 'N')
		record.field = take_string(&at, end);
	if (kind == 'N')
		record.names = take_string(&at, end);
	if (!record.state || !record.field || !record.names || !kind || !strchr("GTFN", kind))
		return fail_damaged(reader);
	vec_push(reader->arena, &reader->records, record);
	return 0;
}

static uint64_t padded(uint64_t size)
{
	return (size + 3) & ~3ULL;
}

static int read_notes(struct reader *reader, const uint8_t *bytes, size_t size, uint64_t address)
{
	Elf32_Nhdr note;

	for (uint64_t at = 0, body; at + sizeof(note) <= size; at = body + padded(note.n_descsz)) {
		memcpy(&note, bytes + at, sizeof(note));
		body = at + sizeof(note) + padded(note.n_namesz);
		if (body > size)
			break;
		if (note.n_namesz != sizeof(OWNER) || memcmp(bytes + at + sizeof(note), OWNER, sizeof(OWNER)) != 0)
			continue;
		if (note.n_type != PROBEKIT_STATE_VERSION)
			return fail_input_hint(
				"use a newer Probekit, or name the state with --watch",
				"%s has state annotations of version %u, and this Probekit reads version %d",
				reader->file->path, note.n_type, PROBEKIT_STATE_VERSION);
		if (note.n_descsz > size - body)
			return fail_damaged(reader);
		if (read_record(reader, bytes + body, note.n_descsz, address + body) < 0)
			return -1;
	}
	return 0;
}

static struct location thread_place(const struct binary *file, uint64_t address)
{
	uint8_t code[TLS_LOAD_SIZE] = { 0 };
	size_t size;
	const uint8_t *bytes = binary_bytes_at(file, address, &size);

	if (bytes)
		memcpy(code, bytes, size < sizeof(code) ? size : sizeof(code));
	struct tls_offset_load load = file->arch->tls.read_offset_load(code, address);

	if (load.relative_to == BASE_NONE)
		return location_unavailable("the linker rewrote the code that locates it in an unknown way");
	return variable_in_thread(file, load.relative_to, load.got_address, load.offset);
}

/* The names are the macro's arguments as they were typed: "IDLE, Phase::Parse". */
static void add_names(struct arena *arena, const struct record *list, struct type *type)
{
	const char *at = list->names;
	unsigned spare_bits = 64 - 8 * list->head.size;

	type->kind = TYPE_ENUM;
	for (int32_t i = 0; i < list->head.number && *at; i++) {
		const char *name = arena_strndup(arena, at, strcspn(at, ","));
		struct label label = { 0 };

		at += strlen(name);
		at += strspn(at, ", ");
		label.name = strrchr(name, ':') ? strrchr(name, ':') + 1 : name;
		memcpy(&label.value, list->values + (size_t)i * list->head.size, list->head.size);
		if (type->is_signed)
			label.value = (int64_t)(label.value << spare_bits) >> spare_bits;
		vec_push(arena, &type->enumerators, label);
	}
}

static struct type *field_type(struct reader *reader, const struct record *field)
{
	struct type *type = arena_new(reader->arena, struct type);
	uint8_t encoding = field->head.encoding, size = field->head.size;

	if ((encoding == 's' || encoding == 'u') && is_integer_size(size))
		*type = *type_integer(size, encoding == 's');
	else if (encoding == 'f' && (size == 4 || size == 8))
		*type = *type_float(size);
	else if (encoding == 't')
		*type = (struct type){
			.kind = TYPE_ARRAY, .name = "char[]", .size = size, .target = type_target(type_string())
		};
	else
		*type = (struct type){ .kind = TYPE_OPAQUE, .name = "struct", .size = size };
	vec_each(list, &reader->records)
		if (list->head.kind == 'N' && type->kind == TYPE_INTEGER && list->head.size == size &&
		    text_equals(list->state, field->state) && text_equals(list->field, field->field))
			add_names(reader->arena, list, type);
	return type;
}

/* Records are sorted so that a state's place comes first, then its own type, then its fields. */
static int add_annotation(struct reader *reader, const struct record *place, argument_list *annotations)
{
	const struct record *end = reader->records.items + reader->records.count, *at = place + 1;

	if (at == end || at->head.kind != 'F' || *at->field || !text_equals(at->state, place->state) ||
	    at->head.size > PROBEKIT_STATE_MAX_SIZE)
		return fail_damaged(reader);
	struct type *type = field_type(reader, at);

	while (++at < end && at->head.kind == 'F' && text_equals(at->state, place->state)) {
		if (at->head.offset + at->head.size > type->size || !*at->field ||
		    (type->kind != TYPE_OPAQUE && type->kind != TYPE_STRUCT))
			return fail_damaged(reader);
		struct member member = { arena_strdup(reader->arena, at->field), field_type(reader, at),
					 at->head.offset * 8ULL, 0 };

		type->kind = TYPE_STRUCT;
		vec_push(reader->arena, &type->members, member);
	}
	struct argument annotation = {
		.name = arena_strdup(reader->arena, place->state),
		.type = type,
		.location = place->head.kind == 'G' ? variable_at_address(reader->file, place->target)
						    : thread_place(reader->file, place->target),
	};

	vec_push(reader->arena, annotations, annotation);
	return 0;
}

static int rank(const struct record *record)
{
	if (record->head.kind == 'F')
		return *record->field ? 2 + record->head.offset : 1;
	return record->head.kind == 'N' ? INT16_MAX : 0;
}

static int compare_records(const void *left, const void *right)
{
	const struct record *a = left, *b = right;
	int order = strcmp(a->state, b->state);

	return order ? order : rank(a) - rank(b);
}

static int add_annotations(struct reader *reader, argument_list *annotations)
{
	if (reader->records.count)
		qsort(reader->records.items, reader->records.count, sizeof(struct record), compare_records);
	vec_each(record, &reader->records)
		if (rank(record) == 0 && add_annotation(reader, record, annotations) < 0)
			return -1;
	return 0;
}

int state_notes_parse(const struct binary *file, const struct note_block *blocks, size_t count, struct arena *arena,
		      argument_list *annotations)
{
	struct reader reader = { .file = file, .arena = arena };

	for (size_t i = 0; i < count; i++)
		if (read_notes(&reader, blocks[i].bytes, blocks[i].size, blocks[i].address) < 0)
			return -1;
	return add_annotations(&reader, annotations);
}

static struct note_block block_at(const struct binary *file, uint64_t address, uint64_t size)
{
	size_t available;
	const uint8_t *bytes = binary_bytes_at(file, address, &available);

	return (struct note_block){ bytes, size < available ? size : available, address };
}

/* A linker may pad between the notes of a segment, so segments are read only where the sections are gone. */
int binary_annotations(struct binary *file, struct arena *arena, argument_list *annotations)
{
	VEC(struct note_block) blocks = { 0 };

	vec_each(section, &file->sections)
		if (section->header.sh_type == SHT_NOTE && (section->header.sh_flags & SHF_ALLOC))
			vec_push(arena, &blocks, block_at(file, section->header.sh_addr, section->header.sh_size));
	vec_each(segment, &file->segments)
		if (!file->header.e_shnum && segment->p_type == PT_NOTE)
			vec_push(arena, &blocks, block_at(file, segment->p_vaddr, segment->p_filesz));
	return state_notes_parse(file, blocks.items, blocks.count, arena, annotations);
}
