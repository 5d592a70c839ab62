#include "output/text_values.h"

#include "base/text.h"

#define MAX_ERRNO 4095

/* A system call returns these to a tracer, though never to the program. */
static const char *restart_name(int number)
{
	switch (number) {
	case 512:
		return "ERESTARTSYS";
	case 513:
		return "ERESTARTNOINTR";
	case 514:
		return "ERESTARTNOHAND";
	case 516:
		return "ERESTART_RESTARTBLOCK";
	default:
		return NULL;
	}
}

static void put_errno_name(struct buffer *buffer, int number)
{
	const char *name = strerrorname_np(number) ?: restart_name(number);

	if (name) {
		put(buffer, " (");
		put(buffer, name);
		put_char(buffer, ')');
	}
}

void text_put_integer(struct buffer *buffer, wide_int number, enum probekit_style style)
{
	/* A kernel function's pointer is negative where it stands for an error. */
	if (style == PROBEKIT_HEX && number < 0 && number >= -MAX_ERRNO)
		style = PROBEKIT_ERRNO;
	if (style == PROBEKIT_HEX)
		put_hex(buffer, (uint64_t)number);
	else if (style == PROBEKIT_NANOSECONDS)
		put_duration(buffer, number);
	else
		put_integer(buffer, number);
	if (style == PROBEKIT_ERRNO && number < 0 && number >= -MAX_ERRNO)
		put_errno_name(buffer, (int)-number);
}

void text_put_cell(struct buffer *buffer, const struct cell *cell)
{
	if (cell->kind == CELL_INTEGER && cell->text) {
		put_escaped(buffer, cell->text, cell_text_length(cell), ESCAPE_BARE);
	} else if (cell->kind == CELL_INTEGER) {
		text_put_integer(buffer, cell->integer, cell->style);
	} else if (cell->kind == CELL_NULL) {
		put(buffer, "NULL");
	} else if (cell->kind == CELL_TEXT && cell->style == PROBEKIT_FIELDS) {
		put_bytes(buffer, cell->text, cell->length);
	} else if (cell->kind == CELL_TEXT) {
		put_char(buffer, '"');
		put_escaped(buffer, cell->text, cell->length, ESCAPE_QUOTED);
		put_char(buffer, '"');
		if (cell->is_cut)
			put(buffer, "...");
	} else if (cell->kind == CELL_REAL) {
		put_real(buffer, cell->real, cell->style == PROBEKIT_FLOAT);
	} else {
		put_char(buffer, '?');
	}
}

static void put_frame(struct buffer *buffer, const struct frame *frame, bool shows_offsets)
{
	put_char(buffer, '\t');
	put_frame_name(buffer, frame, ESCAPE_BARE);
	if (frame->is_inlined) {
		put(buffer, " [inlined]");
	} else if (frame->function && frame->kind != FRAME_PYTHON && shows_offsets) {
		put_char(buffer, '+');
		put_hex(buffer, frame->offset);
	}
	if (frame->function && frame->file) {
		put(buffer, " (");
		put_name(buffer, path_basename(frame->file), ESCAPE_BARE);
		put_char(buffer, ')');
	}
	put_char(buffer, '\n');
}

bool text_put_stacks(struct buffer *buffer, const struct cell *cells, size_t count, bool shows_offsets)
{
	bool has_any = false;

	for (size_t i = 0; i < count; i++) {
		if (cells[i].kind != CELL_STACK)
			continue;
		const struct stack *stack = cells[i].stack;

		for (size_t depth = 0; depth < stack->count; depth++)
			put_frame(buffer, &stack->frames[depth], shows_offsets);
		if (stack->is_cut || !stack->count)
			put(buffer, stack->is_cut ? "\t" LABEL_CUT_STACK "\n" : "\t" LABEL_NO_STACK "\n");
		has_any = true;
	}
	return has_any;
}
