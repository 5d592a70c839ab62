#include "store/recording/segment.h"

#include <stdlib.h>

#include "report/cells.h"
#include "store/recording/entries.h"

/* Far more than a tracer takes, with inlined and Python frames. */
#define MAX_DEPTH 8192
/* No row takes fewer bytes of the file. */
#define LEAST_ROW_SIZE 4

enum entry_type {
	ENTRY_NONE,
	ENTRY_CELL,
	ENTRY_FRAME,
	ENTRY_STACK,
	ENTRY_SERIES,
};

struct segment_entry {
	enum entry_type type;
	union {
		uint32_t depth; /* of a stack, in nodes */
		bool is_other;
	};
	union {
		const struct cell *cell;
		const struct frame *frame; /* also a stack's innermost; NULL where its outer frames are missing */
		const char *probe;
	};
	union {
		const struct segment_entry *caller;
		const struct segment_entry *const *keys; /* NULL for a stack that was lost */
	};
};

static const struct segment_entry empty_stack = { .type = ENTRY_STACK };

static struct segment_entry *entry_of(struct segment *segment, const struct field *id, enum entry_type type)
{
	uint64_t index = (uint64_t)id->integer - (uint64_t)segment->first_id;

	if (id->type != FIELD_INTEGER || index >= segment->size || segment->entries[index].type != type)
		return NULL;
	return &segment->entries[index];
}

static const struct segment_entry *stack_of(struct segment *segment, const struct field *id)
{
	return id->type == FIELD_INTEGER && id->integer == EMPTY_STACK_ID ? &empty_stack
									  : entry_of(segment, id, ENTRY_STACK);
}

/* Each of these takes the fields after the id. */
typedef bool entry_taker(struct segment *segment, const struct field *fields, struct segment_entry *entry);

static bool take_cell(struct segment *segment, const struct field *fields, struct segment_entry *entry)
{
	struct cell *cell = arena_new(&segment->arena, struct cell);

	*entry = (struct segment_entry){ ENTRY_CELL, .cell = cell };
	return cell_from_row(fields, cell, &segment->arena);
}

static bool take_frame(struct segment *segment, const struct field *fields, struct segment_entry *entry)
{
	struct frame *frame = arena_new(&segment->arena, struct frame);

	*entry = (struct segment_entry){ ENTRY_FRAME, .frame = frame };
	return frame_from_row(fields, frame, &segment->arena);
}

/* A caller must have been taken already, so there can be no circle. */
static bool take_stack(struct segment *segment, const struct field *fields, struct segment_entry *entry)
{
	const struct segment_entry *caller = stack_of(segment, &fields[0]);
	const struct segment_entry *frame = entry_of(segment, &fields[1], ENTRY_FRAME);

	if (!caller || caller->depth == MAX_DEPTH || (!frame && (fields[1].type != FIELD_NULL || caller->depth)))
		return false;
	*entry = (struct segment_entry){ ENTRY_STACK, .depth = caller->depth + 1, .frame = frame ? frame->frame : NULL,
					 .caller = caller };
	return true;
}

static bool take_series(struct segment *segment, const struct field *fields, struct segment_entry *entry)
{
	const struct recording_shape *shape = segment->shape;
	const struct segment_entry *probe = entry_of(segment, &fields[0], ENTRY_CELL);
	const struct segment_entry **keys = arena_array(&segment->arena, shape->key_count, sizeof(void *));

	if (!probe || probe->cell->kind != CELL_TEXT)
		return false;
	*entry = (struct segment_entry){ ENTRY_SERIES, .is_other = fields[1].integer, .probe = probe->cell->text,
					 .keys = keys };
	for (uint32_t i = 0; i < shape->key_count && !entry->is_other; i++) {
		const struct field *key = &fields[SERIES_HEAD_FIELDS - 1 + i];

		keys[i] = shape->is_stack[i] ? stack_of(segment, key) : entry_of(segment, key, ENTRY_CELL);
		if (!keys[i] && !(shape->is_stack[i] && key->type == FIELD_NULL))
			return false;
	}
	return true;
}

/* Gives the checksum of the rows. */
static uint32_t load_table(struct segment *segment, struct database *database, const char *columns_from, size_t count,
			   entry_taker *take)
{
	struct sqlite3_stmt *query =
		database_query(database,
			       arena_printf(&segment->arena,
					    "SELECT id, %s WHERE id >= ?1 AND id < ?1 + ?2 ORDER BY id", columns_from),
			       FIELDS(field_integer((uint64_t)segment->first_id), field_integer(segment->size)));
	struct field fields[MAX_FIELDS];
	uint32_t contents = 0;

	while (database_next(database, query, fields, 1 + count)) {
		struct segment_entry *entry = entry_of(segment, &fields[0], ENTRY_NONE);

		contents += fields_checksum(fields, 1 + count);
		if (!entry || !take(segment, fields + 1, entry))
			database_fail_damaged(database, "a key or a stack is malformed");
	}
	return contents;
}

int segment_load(struct segment *segment, struct database *database, const struct recording_shape *shape, int64_t id)
{
	int64_t file_size = database_number(database, "PRAGMA page_count", NULL, 0) *
			    database_number(database, "PRAGMA page_size", NULL, 0);
	struct sqlite3_stmt *query =
		database_query(database, "SELECT id, size, contents, checksum FROM segments WHERE id = ?",
			       FIELDS(field_integer((uint64_t)id)));
	struct field head[3];

	segment_free(segment);
	if (!database_next_checked(database, query, head, COUNT_OF(head)) || id < 1 || head[1].integer < 0 ||
	    head[1].integer > file_size / LEAST_ROW_SIZE)
		return database_fail_damaged(database, "the keys of some seconds are missing");
	database_end_query(query);
	*segment = (struct segment){ id, (size_t)head[1].integer, .shape = shape };
	segment->entries = xcalloc(segment->size + 1, sizeof(*segment->entries));
	const char *series = arena_printf(&segment->arena, "probe, is_other%s FROM series",
					  layout_key_columns(shape, &segment->arena));
	uint32_t contents = load_table(segment, database, CELL_COLUMNS " FROM cells", CELL_FIELDS, take_cell);

	contents += load_table(segment, database, FRAME_COLUMNS " FROM frames", FRAME_FIELDS, take_frame);
	contents += load_table(segment, database, "caller, frame FROM stacks", 2, take_stack);
	contents += load_table(segment, database, series, SERIES_HEAD_FIELDS - 1 + shape->key_count, take_series);
	if (contents != head[2].integer)
		database_fail_damaged(database, "its keys and stacks do not match their checksum");
	return database->has_failed ? -1 : 0;
}

void segment_free(struct segment *segment)
{
	free(segment->entries);
	arena_free(&segment->arena);
	*segment = (struct segment){ 0 };
}

static const struct stack *unfold(struct segment *segment, size_t key, const struct segment_entry *node)
{
	segment->frames[key].count = 0;
	for (; node->frame; node = node->caller)
		vec_push(&segment->arena, &segment->frames[key], *node->frame);
	segment->stacks[key] =
		(struct stack){ segment->frames[key].items, segment->frames[key].count, node->depth > 0 };
	return &segment->stacks[key];
}

bool segment_series(struct segment *segment, size_t index, bool wants_stacks, struct row *row)
{
	const struct segment_entry *series = &segment->entries[index];

	if (series->type != ENTRY_SERIES)
		return false;
	*row = (struct row){ series->probe, series->is_other, .keys = series->is_other ? NULL : segment->cells };
	for (size_t i = 0; row->keys && i < segment->shape->key_count; i++) {
		const struct segment_entry *key = series->keys[i];

		if (segment->shape->is_stack[i])
			segment->cells[i] = cell_from_stack(key && wants_stacks ? unfold(segment, i, key) : NULL);
		else
			segment->cells[i] = *key->cell;
	}
	return true;
}
