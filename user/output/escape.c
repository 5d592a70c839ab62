#include "output/escape.h"

#include "base/text.h"

#define REPLACEMENT_CHARACTER 0xfffd
#define CUT_MARK "..."

typedef signed char chunk __attribute__((vector_size(16)));

/* Besides '"' and '\\', the one printable character that each dialect has to look at. */
static const signed char special_in[] = {
	[ESCAPE_BARE] = '"', [ESCAPE_FRAME] = ';', [ESCAPE_QUOTED] = '"', [ESCAPE_JSON] = '"', [ESCAPE_SCRIPT] = '<',
};

static bool is_plain_chunk(const char *text, signed char special)
{
	chunk bytes;
	uint64_t halves[2];

	memcpy(&bytes, text, sizeof(bytes));
	bytes = (bytes < ' ') | (bytes == 0x7f) | (bytes == '"') | (bytes == '\\') | (bytes == special);
	memcpy(halves, &bytes, sizeof(halves));
	return !(halves[0] | halves[1]);
}

static bool is_plain(signed char byte, signed char special)
{
	return byte >= ' ' && byte != 0x7f && byte != '"' && byte != '\\' && byte != special;
}

/* Copies the bytes before the first that needs a closer look, and returns how many they were. */
static size_t put_plain_run(struct buffer *buffer, const char *text, size_t length, signed char special)
{
	char *out = buffer_room(buffer, length);
	size_t at = 0;

	/* The last chunk overlaps the one before it. */
	while (length >= sizeof(chunk) && at < length) {
		size_t start = at + sizeof(chunk) <= length ? at : length - sizeof(chunk);

		if (!is_plain_chunk(text + start, special))
			break;
		memcpy(out + start, text + start, sizeof(chunk));
		at = start + sizeof(chunk);
	}
	for (; at < length && is_plain((signed char)text[at], special); at++)
		out[at] = text[at];
	buffer->used += at;
	return at;
}

static void put_hex_byte(struct buffer *buffer, const char *prefix, uint32_t byte)
{
	put(buffer, prefix);
	put_char(buffer, "0123456789abcdef"[byte >> 4 & 0xf]);
	put_char(buffer, "0123456789abcdef"[byte & 0xf]);
}

/* The escapes that C and JSON share. */
static bool put_short_escape(struct buffer *buffer, char character)
{
	static const char characters[] = "\"\\\n\r\t", letters[] = "\"\\nrt";
	const char *found = character ? strchr(characters, character) : NULL;

	if (found) {
		put_char(buffer, '\\');
		put_char(buffer, letters[found - characters]);
	}
	return found != NULL;
}

static bool starts_with_high_byte_in_hex(const char *text, size_t length)
{
	return length >= 2 && text[0] && strchr("89abcdef", text[0]) && text[1] && strchr("0123456789abcdef", text[1]);
}

/* These two put one character, and return how many bytes it took. */
static size_t put_json_character(struct buffer *buffer, const char *text, size_t available)
{
	uint32_t code_point;
	size_t length = utf8_decode(text, available, &code_point);

	/* A malformed byte becomes U+FFFD and two hex digits. A real U+FFFD before such digits is escaped so too. */
	if (!length ||
	    (code_point == REPLACEMENT_CHARACTER && starts_with_high_byte_in_hex(text + length, available - length))) {
		put_hex_byte(buffer, "\\ufffd", (unsigned char)text[0]);
		return 1;
	}
	if (put_short_escape(buffer, text[0]))
		return 1;
	if (code_point_is_control(code_point) || code_point == '<') {
		put_hex_byte(buffer, "\\u", code_point >> 8);
		put_hex_byte(buffer, "", code_point);
	} else {
		put_bytes(buffer, text, length);
	}
	return length;
}

static size_t put_text_character(struct buffer *buffer, const char *text, size_t available, enum dialect dialect)
{
	uint32_t code_point;
	size_t length = utf8_decode(text, available, &code_point);

	if (dialect == ESCAPE_QUOTED && put_short_escape(buffer, text[0]))
		return 1;
	if (!length || code_point_is_control(code_point) || code_point == ';' ||
	    (code_point == '\\' && available > 1 && text[1] == 'x')) {
		put_hex_byte(buffer, "\\x", (unsigned char)text[0]);
		return 1;
	}
	put_bytes(buffer, text, length);
	return length;
}

void put_escaped(struct buffer *buffer, const char *text, size_t length, enum dialect dialect)
{
	size_t at = put_plain_run(buffer, text, length, special_in[dialect]);

	while (at < length) {
		if (dialect == ESCAPE_JSON || dialect == ESCAPE_SCRIPT)
			at += put_json_character(buffer, text + at, length - at);
		else
			at += put_text_character(buffer, text + at, length - at, dialect);
		at += put_plain_run(buffer, text + at, length - at, special_in[dialect]);
	}
}

void put_frame_name(struct buffer *buffer, const struct frame *frame, enum dialect dialect)
{
	if (frame->function) {
		put_name(buffer, frame->function, dialect);
		return;
	}
	if (frame->file) {
		put_name(buffer, path_basename(frame->file), dialect);
		put_char(buffer, '+');
	}
	put_hex(buffer, frame->offset);
}

static bool is_text(const char *text, size_t length, const char *other)
{
	return length == strlen(other) && memcmp(text, other, length) == 0;
}

/* A string that looks like one of our own labels, such as [other], gets a character escaped to tell it apart. */
static void put_text_label(struct buffer *buffer, const struct cell *cell, enum dialect dialect)
{
	const char *text = cell->text;
	size_t length = cell_text_length(cell), mark_length = strlen(CUT_MARK);
	bool looks_cut = length >= mark_length && is_text(text + length - mark_length, mark_length, CUT_MARK);

	if (is_text(text, length, LABEL_OTHER) || is_text(text, length, LABEL_UNREADABLE) ||
	    is_text(text, length, LABEL_NULL) || (looks_cut && !cell->is_cut)) {
		put_escaped(buffer, text, length - 1, dialect);
		put_hex_byte(buffer, "\\x", (unsigned char)text[length - 1]);
	} else {
		put_escaped(buffer, text, length, dialect);
	}
	if (cell->is_cut)
		put(buffer, CUT_MARK);
}

static void put_stack_label(struct buffer *buffer, const struct stack *stack)
{
	if (stack->is_cut || !stack->count)
		put(buffer, stack->is_cut ? LABEL_CUT_STACK : LABEL_NO_STACK);
	for (size_t i = stack->count; i-- > 0;) {
		if (stack->is_cut || i + 1 < stack->count)
			put_char(buffer, ';');
		put_frame_name(buffer, &stack->frames[i], ESCAPE_FRAME);
	}
}

void put_label(struct buffer *buffer, const struct cell *cell, enum dialect dialect)
{
	if (!cell)
		put(buffer, LABEL_OTHER);
	else if (cell->kind == CELL_UNREADABLE)
		put(buffer, LABEL_UNREADABLE);
	else if (cell->kind == CELL_NULL)
		put(buffer, LABEL_NULL);
	else if (cell->kind == CELL_STACK)
		put_stack_label(buffer, cell->stack);
	else if (cell->kind == CELL_REAL)
		put_real(buffer, cell->real, cell->style == PROBEKIT_FLOAT);
	else if (cell->kind == CELL_TEXT || cell->text)
		put_text_label(buffer, cell, dialect);
	else if (cell->style == PROBEKIT_HEX)
		put_hex(buffer, (uint64_t)cell->integer);
	else
		put_integer(buffer, cell->integer);
}
