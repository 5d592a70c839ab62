#include "engine/decoder.h"

#include <string.h>

#include "output/fields.h"
#include "report/cells.h"

static bool has_bit(uint64_t mask, unsigned slot)
{
	return slot < PK_MAX_SLOTS && mask >> slot & 1;
}

static struct cell cell_in_slot(struct decoder *decoder, const struct pk_event *record, unsigned slot,
				const struct column *column)
{
	if (!has_bit(record->readable, slot))
		return (struct cell){ .kind = has_bit(record->negative, slot) ? CELL_NULL : CELL_UNREADABLE };
	uint64_t word = record->slots[slot];

	if (column->style == PROBEKIT_FIELDS && has_bit(record->is_text, slot))
		return cell_from_fields(column, (const char *)record + PK_TEXT_OFFSET(word), PK_TEXT_LENGTH(word),
					&decoder->texts);
	if (column->style == PROBEKIT_FLAGS)
		return cell_from_flags(column, word, has_bit(record->negative, slot), &decoder->texts);
	if (has_bit(record->is_text, slot))
		return cell_from_text((const char *)record + PK_TEXT_OFFSET(word), PK_TEXT_LENGTH(word),
				      PK_TEXT_IS_CUT(word));
	if (column->style != PROBEKIT_STACK)
		return cell_from_word(column, word, has_bit(record->negative, slot));
	struct cell cell = map_reader_cell(decoder->maps, column, word, false);

	decoder->stacks_lost += cell.kind == CELL_UNREADABLE;
	return cell;
}

static enum call_role role_of(const struct schema *schema, const struct pk_event *record)
{
	if (!schema->records.has_graph || !(record->flags & PK_EVENT_SPAN))
		return CALL_PLAIN;
	if (!(record->flags & PK_EVENT_ROOT))
		return CALL_INNER;
	return record->flags & PK_EVENT_REJECTED ? CALL_REJECTED_ROOT : CALL_ROOT;
}

static void note_option(struct decoder *decoder, const struct pk_event *record)
{
	const char *option = decoder->schema->probes.items[record->probe].needed_option;

	if (!option || decoder->options_seen_count == MAX_OPTIONS_SEEN)
		return;
	for (size_t i = 0; i < decoder->options_seen_count; i++)
		if (strcmp(decoder->options_seen[i], option) == 0)
			return;
	decoder->options_seen[decoder->options_seen_count++] = option;
}

const struct event *decoder_event(struct decoder *decoder, const struct pk_event *record)
{
	const struct schema *schema = decoder->schema;
	const struct view *view = &schema->views.items[record->view];
	bool is_span = (record->flags & PK_EVENT_SPAN) && !view->is_return;

	for (size_t i = 0; i < view->values.count; i++)
		decoder->cells[i] =
			cell_in_slot(decoder, record, view->values.items[i].slot, &view->values.items[i].column);
	note_option(decoder, record);
	memcpy(decoder->comm, record->comm, PK_COMM_SIZE);
	decoder->event = (struct event){
		.time_ns = record->time_ns + (is_span ? 0 : record->duration_ns),
		.duration_ns = is_span ? record->duration_ns : 0,
		.is_span = is_span,
		.is_unfinished = record->flags & PK_EVENT_UNFINISHED,
		.may_overlap = is_span && view->may_overlap,
		.call_role = role_of(schema, record),
		.probe = schema->probes.items[record->probe].name,
		.pid = record->pid,
		.tid = record->tid,
		.cpu = record->cpu,
		.comm = decoder->comm,
		.value_count = view->values.count,
		.names = view->names.items,
		.values = decoder->cells,
	};
	return &decoder->event;
}

static bool has_room(struct table *table, const char *probe, const struct cell *keys, size_t limit)
{
	return table->rows.count < limit || table_find(table, &(struct row){ .probe = probe, .keys = keys });
}

void decoder_add_to_totals(struct decoder *decoder, const struct pk_event *record, struct table *table)
{
	const struct record_layout *layout = &decoder->schema->records;
	const struct schema_probe *probe = &decoder->schema->probes.items[record->probe];
	const struct column number = { .style = PROBEKIT_DECIMAL };
	struct cell sum = cell_in_slot(decoder, record, layout->sum_slot, &number);
	struct cell hist = cell_in_slot(decoder, record, layout->hist_slot, &number);
	struct cell *keys = decoder->cells;

	note_option(decoder, record);
	for (uint32_t i = 0; i < decoder->schema->key_count; i++)
		keys[i] = cell_in_slot(decoder, record, layout->key_slots[i], &probe->keys[i]);
	bool fits = has_room(table, probe->name, keys, layout->max_rows);

	if (!fits && layout->drops_stack_when_full) {
		decoder->stacks_lost += keys[layout->stack_key].kind != CELL_UNREADABLE;
		keys[layout->stack_key] = (struct cell){ .kind = CELL_UNREADABLE };
		fits = has_room(table, probe->name, keys, layout->max_rows + layout->max_rows / 4);
	}
	struct row *row = table_add_hit(table, probe->name, fits ? keys : NULL, &sum, &hist);

	row->count -= (record->flags & PK_EVENT_WAS_COUNTED) != 0;
}

void decoder_release(struct decoder *decoder, const struct pk_event *record)
{
	const struct record_layout *layout = &decoder->schema->records;
	bool comes_again =
		(record->flags & PK_EVENT_GOES_ON) || ((record->flags & PK_EVENT_TO_TOTAL) && layout->streams);

	arena_free(&decoder->texts);
	if (has_bit(record->readable, layout->stack_slot) && !comes_again)
		stack_cache_release(decoder->maps->stacks, record->slots[layout->stack_slot]);
}

void decoder_take_snapshot(struct decoder *decoder, const void *record, size_t size)
{
	const struct pk_snapshot *snapshot = record;

	if (size >= sizeof(*snapshot) && snapshot->size <= size - sizeof(*snapshot))
		stack_cache_add(decoder->maps->stacks, snapshot->id,
				symbolizer_unwind(decoder->maps->symbolizer, snapshot));
}
