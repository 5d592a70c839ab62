#include "output/json_values.h"

#include <math.h>

#include "output/fields.h"
#include "output/losses.h"
#include "output/partial.h"

#define SCHEMA_VERSION 1

static void put_stack(struct buffer *buffer, const struct stack *stack)
{
	put_char(buffer, '[');
	for (size_t i = 0; i < stack->count; i++) {
		put(buffer, i ? ",\"" : "\"");
		put_frame_name(buffer, &stack->frames[i], ESCAPE_JSON);
		put_char(buffer, '"');
	}
	put_char(buffer, ']');
}

static void put_cell(struct buffer *buffer, const struct cell *cell)
{
	if (cell->kind == CELL_INTEGER && !cell->text) {
		put_integer(buffer, cell->integer);
	} else if (cell->kind == CELL_TEXT && cell->style == PROBEKIT_FIELDS) {
		json_put_fields(buffer, cell);
	} else if (cell->kind == CELL_INTEGER || cell->kind == CELL_TEXT) {
		put_char(buffer, '"');
		put_escaped(buffer, cell->text, cell_text_length(cell), ESCAPE_JSON);
		put_char(buffer, '"');
	} else if (cell->kind == CELL_REAL && isfinite(cell->real)) {
		put_real(buffer, cell->real, cell->style == PROBEKIT_FLOAT);
	} else if (cell->kind == CELL_REAL) {
		json_put_string(buffer, isnan(cell->real) ? "NaN" : cell->real < 0 ? "-Infinity" : "Infinity");
	} else if (cell->kind == CELL_STACK) {
		put_stack(buffer, cell->stack);
	} else {
		put(buffer, "null");
	}
}

void json_put_cells(struct buffer *buffer, const char *const *names, const struct cell *cells, size_t count)
{
	put_char(buffer, '{');
	for (size_t i = 0; i < count; i++) {
		if (i)
			put_char(buffer, ',');
		json_put_string(buffer, names[i]);
		put_char(buffer, ':');
		put_cell(buffer, &cells[i]);
	}
	put_char(buffer, '}');
}

static bool is_cut(const struct cell *cell)
{
	return cell->kind == CELL_STACK ? cell->stack->is_cut : cell->kind == CELL_TEXT && cell->is_cut;
}

static bool is_null(const struct cell *cell)
{
	return cell->kind == CELL_NULL;
}

static void put_names_if(struct buffer *buffer, const char *opening, bool (*has_mark)(const struct cell *),
			 const char *const *names, const struct cell *cells, size_t count)
{
	bool has_any = false;

	for (size_t i = 0; i < count; i++) {
		if (has_mark(&cells[i])) {
			put(buffer, has_any ? "," : opening);
			json_put_string(buffer, names[i]);
			has_any = true;
		}
	}
	if (has_any)
		put_char(buffer, ']');
}

void json_put_truncated(struct buffer *buffer, const char *const *names, const struct cell *cells, size_t count)
{
	put_names_if(buffer, ",\"truncated\":[", is_cut, names, cells, count);
	put_names_if(buffer, ",\"null\":[", is_null, names, cells, count);
}

static void put_partial_probes(struct buffer *buffer, const struct schema *schema)
{
	bool has_any = false;

	vec_each(probe, &schema->probes) {
		if (!schema_partial_reasons(probe))
			continue;
		put(buffer, has_any ? "," : ",\"partial\":{");
		json_put_string(buffer, probe->name);
		put(buffer, ":[");
		put_partial_reasons(buffer, probe->partial, "\"");
		put_char(buffer, ']');
		has_any = true;
	}
	if (has_any)
		put_char(buffer, '}');
}

void json_put_changed_files(struct buffer *buffer, const struct summary *summary)
{
	for (size_t i = 0; i < summary->changed_files.count; i++) {
		put(buffer, i ? ",{\"path\":" : ",\"changed_files\":[{\"path\":");
		json_put_string(buffer, summary->changed_files.items[i]);
		put_format(buffer, ",\"change\":\"%s\"}", summary_file_change(summary, i));
	}
	if (summary->changed_files.count)
		put_char(buffer, ']');
	if (summary->unchecked_files)
		json_put_number(buffer, "unchecked_files", summary->unchecked_files);
}

void json_put_summary(struct buffer *buffer, const struct summary *summary)
{
	put(buffer, "{\"type\":\"summary\"");
	json_put_number(buffer, "schema", SCHEMA_VERSION);
	json_put_number(buffer, "events", summary->events);
	for (const struct loss *loss = losses; loss < losses + LOSS_COUNT; loss++) {
		if (loss_was_counted(loss, summary))
			json_put_number(buffer, loss->name, loss_value(loss, summary));
		else
			put_format(buffer, ",\"%s\":null", loss->name);
	}
	if (summary->reports_unfinished)
		json_put_number(buffer, "unreported", summary->unreported);
	json_put_number(buffer, "elapsed_ns", summary->elapsed_ns);
	json_put_changed_files(buffer, summary);
	if (summary->schema)
		put_partial_probes(buffer, summary->schema);
	put_char(buffer, '}');
}
