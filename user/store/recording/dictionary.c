#include "store/recording/dictionary.h"

#include "report/cells.h"
#include "report/intervals.h"
#include "store/recording/entries.h"

#define PUT_FRAME "INSERT OR REPLACE INTO frames VALUES(?,?,?,?,?,?,?)"
#define PUT_SEGMENT "INSERT OR REPLACE INTO segments VALUES(?,?,?,?)"

/* An id is never 0, and is kept in place of a pointer. */
static int64_t id_in(void *const *slot)
{
	return (int64_t)(intptr_t)*slot;
}

static void keep_id(void **slot, int64_t id)
{
	*slot = (void *)(intptr_t)id; /* NOLINT(performance-no-int-to-ptr) */
}

/* `fields` starts with room for the id. */
static int64_t add_entry(struct dictionary *dictionary, const char *sql, struct field *fields, size_t count)
{
	fields[0] = field_integer((uint64_t)(dictionary->first_id + dictionary->size++));
	dictionary->contents += database_put(dictionary->database, sql, fields, count);
	return fields[0].integer;
}

static int64_t find_or_add(struct dictionary *dictionary, struct hashmap *known, const char *sql, struct field *fields,
			   size_t count)
{
	struct buffer *key = &dictionary->key;

	key->used = 0;
	for (const struct field *field = fields + 1; field < fields + count; field++) {
		put_char(key, (char)field->type);
		if (field->type == FIELD_INTEGER) {
			put_bytes(key, &field->integer, sizeof(field->integer));
		} else if (field->type == FIELD_REAL) {
			put_bytes(key, &field->real, sizeof(field->real));
		} else if (field->type == FIELD_TEXT) {
			put_bytes(key, &field->length, sizeof(field->length));
			put_bytes(key, field->text, field->length);
		}
	}
	void **slot = hashmap_slot(known, key->data, key->used);

	if (!*slot)
		keep_id(slot, add_entry(dictionary, sql, fields, count));
	return id_in(slot);
}

static int64_t cell_id(struct dictionary *dictionary, const struct cell *cell)
{
	struct field fields[1 + CELL_FIELDS];
	struct arena scratch = { 0 };

	cell_to_fields(cell, fields + 1, &scratch);
	int64_t id = find_or_add(dictionary, &dictionary->cells, "INSERT INTO cells VALUES(?,?,?,?,?,?)", fields,
				 COUNT_OF(fields));

	arena_free(&scratch);
	return id;
}

static int64_t frame_id(struct dictionary *dictionary, const struct frame *frame)
{
	uint64_t key[] = { (uintptr_t)frame->function, (uintptr_t)frame->file,
			   frame->function ? frame->is_inlined : frame->offset };
	void **slot = hashmap_slot(&dictionary->frames_of_table, key, sizeof(key));
	struct field fields[1 + FRAME_FIELDS];

	if (!*slot) {
		frame_to_fields(frame, fields + 1);
		keep_id(slot, find_or_add(dictionary, &dictionary->frames, PUT_FRAME, fields, COUNT_OF(fields)));
	}
	return id_in(slot);
}

/* With a `frame` of 0, the node stands for outer frames that are missing. */
static int64_t node_id(struct dictionary *dictionary, int64_t caller, int64_t frame)
{
	void **slot = hashmap_slot(&dictionary->stacks, (int64_t[]){ caller, frame }, 2 * sizeof(int64_t));

	if (!*slot) {
		struct field fields[3] = { [1] = field_integer((uint64_t)caller) };

		if (frame)
			fields[2] = field_integer((uint64_t)frame);
		keep_id(slot, add_entry(dictionary, "INSERT INTO stacks VALUES(?,?,?)", fields, COUNT_OF(fields)));
	}
	return id_in(slot);
}

static struct field stack_reference(struct dictionary *dictionary, const struct cell *cell)
{
	if (cell->kind != CELL_STACK)
		return (struct field){ .type = FIELD_NULL };
	int64_t id = cell->stack->is_cut ? node_id(dictionary, EMPTY_STACK_ID, 0) : EMPTY_STACK_ID;

	for (size_t i = cell->stack->count; i-- > 0;)
		id = node_id(dictionary, id, frame_id(dictionary, &cell->stack->frames[i]));
	return field_integer((uint64_t)id);
}

int64_t dictionary_series(struct dictionary *dictionary, const struct row *row)
{
	const struct recording_shape *shape = dictionary->shape;
	struct field fields[SERIES_HEAD_FIELDS + PROBEKIT_MAX_KEYS] = { 0 };
	struct cell probe = cell_from_text(row->probe, strlen(row->probe), false);
	size_t count = SERIES_HEAD_FIELDS + shape->key_count;

	fields[1] = field_integer((uint64_t)cell_id(dictionary, &probe));
	fields[2] = field_integer(row->is_other);
	for (uint32_t i = 0; row->keys && i < shape->key_count; i++)
		fields[SERIES_HEAD_FIELDS + i] = shape->is_stack[i]
							 ? stack_reference(dictionary, &row->keys[i])
							 : field_integer((uint64_t)cell_id(dictionary, &row->keys[i]));
	if (!dictionary->series_insertion)
		dictionary->series_insertion = layout_insertion("series", count, &dictionary->arena);
	return find_or_add(dictionary, &dictionary->series, dictionary->series_insertion, fields, count);
}

void dictionary_end_table(struct dictionary *dictionary)
{
	hashmap_free(&dictionary->frames_of_table);
	database_put_checked(dictionary->database, PUT_SEGMENT,
			     FIELDS(field_integer((uint64_t)dictionary->first_id),
				    field_integer((uint64_t)dictionary->size), field_integer(dictionary->contents)));
}

void dictionary_free(struct dictionary *dictionary)
{
	hashmap_free(&dictionary->cells);
	hashmap_free(&dictionary->frames);
	hashmap_free(&dictionary->stacks);
	hashmap_free(&dictionary->series);
	hashmap_free(&dictionary->frames_of_table);
	buffer_free(&dictionary->key);
	arena_free(&dictionary->arena);
}

static void replace_frame(struct database *database, int64_t id, const struct frame *old, const struct frame *named)
{
	struct field fields[1 + FRAME_FIELDS] = { field_integer((uint64_t)id) }, segment[3];
	struct sqlite3_stmt *query = database_query(
		database, "SELECT id, size, contents, checksum FROM segments WHERE id <= ? ORDER BY id DESC LIMIT 1",
		fields, 1);

	if (!database_next_checked(database, query, segment, COUNT_OF(segment)))
		return;
	database_end_query(query);
	frame_to_fields(old, fields + 1);
	uint32_t contents = (uint32_t)segment[2].integer - fields_checksum(fields, COUNT_OF(fields));

	frame_to_fields(named, fields + 1);
	contents += database_put(database, PUT_FRAME, fields, COUNT_OF(fields));
	database_put_checked(database, PUT_SEGMENT, FIELDS(segment[0], segment[1], field_integer(contents)));
}

/* A row whose keys are the frame's id, and a stack that has the frame twice: as the innermost, and as a caller. */
static const struct row *row_of_frame(int64_t id, const struct frame *frame, struct arena *arena)
{
	const struct frame frames[] = { *frame, *frame };
	struct stack stack = { arena_copy(arena, frames, sizeof(frames)), .count = COUNT_OF(frames) };
	const struct cell keys[] = { { CELL_INTEGER, .integer = id },
				     cell_from_stack(arena_copy(arena, &stack, sizeof(stack))) };

	return arena_copy(arena, &(struct row){ "", .keys = arena_copy(arena, keys, sizeof(keys)) },
			  sizeof(struct row));
}

void dictionary_name_late_frames(struct database *database, int64_t first_id, struct trace_source *source)
{
	struct sqlite3_stmt *query =
		database_query(database, "SELECT id, " FRAME_COLUMNS " FROM frames WHERE id >= ? AND function IS NULL",
			       FIELDS(field_integer((uint64_t)first_id)));
	struct field fields[1 + FRAME_FIELDS];
	VEC(const struct row *) rows = { 0 };
	struct arena arena = { 0 };
	struct frame frame;

	while (database_next(database, query, fields, COUNT_OF(fields)))
		if (frame_from_row(fields + 1, &frame, &arena))
			vec_push(&arena, &rows, row_of_frame(fields[0].integer, &frame, &arena));
	struct table *named =
		rows_name_late_frames(source, &(struct table_shape){ .key_count = 2 }, rows.items, rows.count);

	/* A caller is named by the byte before its address. The frame may be either, so both must have one name. */
	for (size_t i = 0; i < rows.count; i++) {
		const struct cell *keys = rows.items[i]->keys;
		const struct frame *frames = named->rows.items[i]->keys[1].stack->frames;

		if (frames[0].function && frames[0].function == frames[1].function)
			replace_frame(database, (int64_t)keys[0].integer, keys[1].stack->frames, frames);
	}
	table_free(named);
	arena_free(&arena);
}
