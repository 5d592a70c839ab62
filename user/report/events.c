#include "report/events.h"

#include <string.h>

static bool has_bit(uint64_t mask, unsigned slot)
{
	return slot < PK_MAX_SLOTS && mask >> slot & 1;
}

static struct cell cell_in_slot(struct event_decoder *decoder, const struct pk_event *record, unsigned slot,
				const struct column *column)
{
	if (!has_bit(record->readable, slot))
		return (struct cell){ .kind = CELL_UNREADABLE };
	uint64_t word = record->slots[slot];

	if (has_bit(record->is_text, slot))
		return cell_from_text((const char *)record + PK_TEXT_OFFSET(word), PK_TEXT_LENGTH(word),
				      PK_TEXT_IS_CUT(word));
	struct cell cell = cell_from_word(column, word, has_bit(record->negative, slot), decoder->stacks);

	decoder->stacks_lost += cell.kind == CELL_UNREADABLE;
	return cell;
}

static enum call_role role_of(const struct plan *plan, const struct pk_event *record)
{
	if (!plan->settings.has_graph || !(record->flags & PK_EVENT_SPAN))
		return CALL_PLAIN;
	if (!(record->flags & PK_EVENT_ROOT))
		return CALL_INNER;
	return record->flags & PK_EVENT_REJECTED ? CALL_REJECTED_ROOT : CALL_ROOT;
}

bool event_decoder_has_seen_option(const struct event_decoder *decoder, const char *option)
{
	for (size_t i = 0; i < MAX_OPTIONS_SEEN && decoder->options_seen[i]; i++)
		if (strcmp(decoder->options_seen[i], option) == 0)
			return true;
	return false;
}

static void note_option(struct event_decoder *decoder, const struct pk_event *record)
{
	const char *option = decoder->plan->schema.probes.items[record->probe].needed_option;

	if (!option || event_decoder_has_seen_option(decoder, option))
		return;
	for (size_t i = 0; i < MAX_OPTIONS_SEEN; i++) {
		if (!decoder->options_seen[i]) {
			decoder->options_seen[i] = option;
			return;
		}
	}
}

const struct event *event_decode(struct event_decoder *decoder, const struct pk_event *record)
{
	const struct plan *plan = decoder->plan;
	const struct view *view = &plan->schema.views.items[record->view];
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
		.may_overlap = is_span && view->may_overlap,
		.call_role = role_of(plan, record),
		.probe = plan->schema.probes.items[record->probe].name,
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

void event_add_to_totals(struct event_decoder *decoder, const struct pk_event *record, struct table *table)
{
	const struct pk_settings *settings = &decoder->plan->settings;
	const struct schema_probe *probe = &decoder->plan->schema.probes.items[record->probe];
	const struct column number = { .style = PROBEKIT_DECIMAL };
	struct cell sum = cell_in_slot(decoder, record, settings->sum_slot, &number);
	struct cell hist = cell_in_slot(decoder, record, settings->hist_slot, &number);
	struct cell *keys = decoder->cells;

	note_option(decoder, record);
	for (uint32_t i = 0; i < settings->key_count; i++)
		keys[i] = cell_in_slot(decoder, record, settings->keys[i].slot, &probe->keys[i]);
	bool fits = has_room(table, probe->name, keys, settings->max_rows);

	if (!fits && settings->drops_stack_when_full) {
		decoder->stacks_lost += keys[settings->stack_key].kind != CELL_UNREADABLE;
		keys[settings->stack_key] = (struct cell){ .kind = CELL_UNREADABLE };
		fits = has_room(table, probe->name, keys, settings->max_rows + settings->max_rows / 4);
	}
	struct row *row = table_add_hit(table, probe->name, fits ? keys : NULL, &sum, &hist);

	row->count -= (record->flags & PK_EVENT_WAS_COUNTED) != 0;
}

void event_release(struct event_decoder *decoder, const struct pk_event *record)
{
	const struct pk_settings *settings = &decoder->plan->settings;
	bool comes_again =
		(record->flags & PK_EVENT_GOES_ON) || ((record->flags & PK_EVENT_TO_TOTAL) && settings->streams);

	if (has_bit(record->readable, settings->stack_slot) && !comes_again)
		stacks_release(decoder->stacks, record->slots[settings->stack_slot]);
}
