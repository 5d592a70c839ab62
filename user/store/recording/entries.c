#include "store/recording/entries.h"

#include <math.h>

#include "base/text.h"

static const char *const kind_names[] = {
	[CELL_UNREADABLE] = "unreadable",
	[CELL_INTEGER] = "integer",
	[CELL_REAL] = "real",
	[CELL_TEXT] = "text",
	[CELL_NULL] = "null",
};

void cell_to_fields(const struct cell *cell, struct field *fields, struct arena *arena)
{
	struct field value = { .type = FIELD_NULL }, label = { .type = FIELD_NULL };

	if (cell->kind == CELL_INTEGER)
		value = field_wide(cell->integer, arena);
	else if (cell->kind == CELL_TEXT)
		value = field_bytes(cell->text, cell->length);
	else if (cell->kind == CELL_REAL && !isnan(cell->real)) /* SQLite has no NaN */
		value = (struct field){ FIELD_REAL, .real = cell->real };
	if (cell->kind == CELL_INTEGER && cell->text)
		label = field_bytes(cell->text, cell_text_length(cell));
	fields[0] = field_text(kind_names[cell->kind]);
	fields[1] = field_integer(cell->style);
	fields[2] = value;
	fields[3] = label;
	fields[4] = field_integer(cell->is_cut);
}

/* The formats write a struct's text as it is, as the tracer has already escaped it. */
static bool is_printable(const char *text, size_t length)
{
	uint32_t code_point;

	for (size_t at = 0, size; at < length; at += size)
		if (!(size = utf8_decode(text + at, length - at, &code_point)) || code_point_is_control(code_point))
			return false;
	return true;
}

bool cell_from_row(const struct field *fields, struct cell *cell, struct arena *arena)
{
	const struct field *value = &fields[2], *text = &fields[3];
	size_t kind = 0;

	while (kind < COUNT_OF(kind_names) && !(kind_names[kind] && field_is_text(&fields[0], kind_names[kind])))
		kind++;
	if (kind == COUNT_OF(kind_names) || fields[1].integer < 0 || fields[1].integer > PROBEKIT_FLAGS)
		return false;
	*cell = (struct cell){ (enum cell_kind)kind, (enum probekit_style)fields[1].integer,
			       .is_cut = fields[4].integer };
	if (kind == CELL_REAL)
		cell->real = value->type == FIELD_REAL ? value->real : NAN;
	if (kind != CELL_INTEGER && kind != CELL_TEXT)
		return true;
	text = kind == CELL_TEXT ? value : text;
	cell->text = field_copy_text(text, arena);
	cell->length = text->length;
	if (kind == CELL_INTEGER)
		return field_get_wide(value, &cell->integer) && cell->integer >= INT64_MIN &&
		       cell->integer <= UINT64_MAX;
	return cell->text && (cell->style != PROBEKIT_FIELDS || is_printable(cell->text, cell->length));
}

/* Totals do not tell apart the places within a function, so its offset is not kept. */
void frame_to_fields(const struct frame *frame, struct field *fields)
{
	fields[0] = field_text(frame->function);
	fields[1] = field_text(frame->file);
	fields[2] = field_integer(frame->function ? 0 : frame->offset);
	fields[3] = field_integer(frame->is_kernel);
	fields[4] = field_integer(frame->is_inlined);
	fields[5] = field_integer(frame->kind);
}

bool frame_from_row(const struct field *fields, struct frame *frame, struct arena *arena)
{
	if (fields[5].integer < FRAME_NATIVE || fields[5].integer > FRAME_PYTHON)
		return false;
	*frame = (struct frame){ .function = field_copy_text(&fields[0], arena),
				 .file = field_copy_text(&fields[1], arena),
				 .offset = (uint64_t)fields[2].integer,
				 .is_kernel = fields[3].integer,
				 .is_inlined = fields[4].integer,
				 .kind = (enum frame_kind)fields[5].integer };
	return true;
}
