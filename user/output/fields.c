#include "output/fields.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>

#include "base/text.h"
#include "output/text_values.h"
#include "report/cells.h"

/* Well above what the planner makes. */
#define MAX_DEPTH 32
#define MAX_NODES 4096

struct walk {
	struct buffer text;
	struct arena *arena;
	const struct label *node, *last_node;
	const char *bytes;
	size_t size;
	unsigned visited;
	bool has_fields, was_any_read, is_cut;
};

struct cell cell_from_flags(const struct column *column, uint64_t word, bool is_negative, struct arena *arena)
{
	struct cell cell = cell_from_word(column, word, is_negative);
	struct buffer names = { 0 };
	uint64_t bits = word;

	if (cell.text)
		return cell;
	vec_each(flag, &column->labels) {
		if (!flag->value || (bits & flag->value) != flag->value)
			continue;
		put(&names, names.used ? "|" : "");
		put(&names, flag->name);
		bits &= ~flag->value;
	}
	if (names.used && bits) {
		put_char(&names, '|');
		put_hex(&names, bits);
	}
	if (names.used)
		cell.text = arena_strndup(arena, names.data, names.used);
	buffer_free(&names);
	return cell;
}

static struct label next_node(struct walk *walk)
{
	return walk->node < walk->last_node ? *walk->node++ : (struct label){ .name = "" };
}

/* Past the end, every field reads as unreadable. */
static void take(struct walk *walk, void *to, size_t size)
{
	size_t available = size < walk->size ? size : walk->size;

	if (to)
		memcpy(memset(to, 0, size), walk->bytes, available);
	walk->bytes += available;
	walk->size -= available;
}

static uint8_t take_status(struct walk *walk)
{
	uint8_t status;

	take(walk, &status, sizeof(status));
	walk->has_fields = true;
	walk->was_any_read |= status != PROBEKIT_FIELD_UNREADABLE;
	return status;
}

static bool is_word_byte(char byte)
{
	return isalnum((unsigned char)byte) || byte == '_' || byte == '|';
}

/* Names come from debug information, and so can hold anything. */
static void put_word(struct buffer *text, const char *name)
{
	bool is_word = *name && !isdigit((unsigned char)*name) && !text_equals(name, "NULL");

	for (const char *byte = name; *byte; byte++)
		is_word &= is_word_byte(*byte);
	put(text, is_word ? "" : "\"");
	put_name(text, name, ESCAPE_QUOTED);
	put(text, is_word ? "" : "\"");
}

static void put_number(struct walk *walk, struct label node)
{
	struct column column = { .style = PROBEKIT_NODE_STYLE(node.value) };
	uint64_t word;

	column.labels.items = (struct label *)walk->node;
	while (column.labels.count < PROBEKIT_NODE_COUNT(node.value) && walk->node < walk->last_node) {
		column.labels.count++;
		walk->node++;
	}
	take(walk, &word, sizeof(word));
	uint8_t status = take_status(walk);
	bool is_negative = status == PROBEKIT_FIELD_NEGATIVE;
	struct cell cell = column.style == PROBEKIT_FLAGS ? cell_from_flags(&column, word, is_negative, walk->arena)
							  : cell_from_word(&column, word, is_negative);

	if (status == PROBEKIT_FIELD_UNREADABLE || cell.kind == CELL_UNREADABLE)
		put_char(&walk->text, '?');
	else if (cell.kind == CELL_REAL && !isfinite(cell.real))
		put(&walk->text, isnan(cell.real) ? "NaN" : cell.real < 0 ? "-Infinity" : "Infinity");
	else if (cell.kind == CELL_REAL)
		text_put_cell(&walk->text, &cell);
	else if (cell.text)
		put_word(&walk->text, cell.text);
	else if (cell.style == PROBEKIT_HEX)
		put_hex(&walk->text, word);
	else
		put_integer(&walk->text, cell.integer);
}

static void put_string(struct walk *walk)
{
	struct cell cell = cell_from_text(walk->bytes, strnlen(walk->bytes, walk->size), false);

	take(walk, NULL, cell.length + 1);
	uint8_t status = take_status(walk);

	cell.is_cut = status == PROBEKIT_FIELD_CUT;
	walk->is_cut |= cell.is_cut;
	if (status == PROBEKIT_FIELD_UNREADABLE || status == PROBEKIT_FIELD_NULL)
		cell.kind = status == PROBEKIT_FIELD_NULL ? CELL_NULL : CELL_UNREADABLE;
	text_put_cell(&walk->text, &cell);
}

static void put_node(struct walk *walk, struct label node, int depth);

static void end_list(struct walk *walk, bool is_cut, bool is_empty, char bracket)
{
	if (is_cut)
		put(&walk->text, is_empty ? "..." : ", ...");
	put_char(&walk->text, bracket);
	walk->is_cut |= is_cut;
}

static void put_struct(struct walk *walk, struct label node, int depth)
{
	put_char(&walk->text, '{');
	for (unsigned i = 0; i < PROBEKIT_NODE_COUNT(node.value) && walk->visited < MAX_NODES; i++) {
		struct label field = next_node(walk);

		put(&walk->text, i ? ", " : "");
		put_word(&walk->text, field.name);
		put_char(&walk->text, '=');
		put_node(walk, field, depth + 1);
	}
	end_list(walk, node.value & PROBEKIT_NODE_IS_CUT, !PROBEKIT_NODE_COUNT(node.value), '}');
}

/* A walk with no bytes finds where the nodes of an element end. */
static void skip_element(struct walk *walk, int depth)
{
	struct walk dry = { .arena = walk->arena, .node = walk->node, .last_node = walk->last_node, .bytes = "" };

	dry.visited = walk->visited;
	put_node(&dry, next_node(&dry), depth + 1);
	buffer_free(&dry.text);
	walk->node = dry.node;
	walk->visited = dry.visited;
}

static void put_elements(struct walk *walk, uint64_t count, bool is_cut, int depth)
{
	const struct label *element = walk->node;

	put_char(&walk->text, '[');
	if (!count)
		skip_element(walk, depth);
	for (uint64_t i = 0; i < count && walk->visited < MAX_NODES; i++) {
		put(&walk->text, i ? ", " : "");
		walk->node = element;
		put_node(walk, next_node(walk), depth + 1);
	}
	end_list(walk, is_cut, !count, ']');
}

static void put_slice(struct walk *walk, struct label node, int depth)
{
	uint64_t count, room = PROBEKIT_NODE_COUNT(node.value);

	take(walk, &count, sizeof(count));
	if (take_status(walk) == PROBEKIT_FIELD_READ) {
		put_elements(walk, count < room ? count : room, count > room, depth);
		return;
	}
	skip_element(walk, depth);
	put_char(&walk->text, '?');
}

static void put_node(struct walk *walk, struct label node, int depth)
{
	switch (depth > MAX_DEPTH || ++walk->visited > MAX_NODES ? PROBEKIT_NODE_OPAQUE
								 : PROBEKIT_NODE_KIND(node.value)) {
	case PROBEKIT_NODE_NUMBER:
		put_number(walk, node);
		break;
	case PROBEKIT_NODE_STRING:
		put_string(walk);
		break;
	case PROBEKIT_NODE_STRUCT:
		put_struct(walk, node, depth);
		break;
	case PROBEKIT_NODE_ARRAY:
		put_elements(walk, PROBEKIT_NODE_COUNT(node.value), node.value & PROBEKIT_NODE_IS_CUT, depth);
		break;
	case PROBEKIT_NODE_SLICE:
		put_slice(walk, node, depth);
		break;
	default:
		put_char(&walk->text, '?');
	}
}

struct cell cell_from_fields(const struct column *column, const char *bytes, size_t size, struct arena *arena)
{
	struct walk walk = { .arena = arena, .bytes = bytes, .size = size };
	struct cell cell = { .kind = CELL_UNREADABLE };

	if (!column->labels.count)
		return cell;
	walk.node = column->labels.items;
	walk.last_node = walk.node + column->labels.count;
	put_node(&walk, next_node(&walk), 0);
	if (walk.was_any_read || !walk.has_fields) {
		cell = cell_from_text(arena_strndup(arena, walk.text.data, walk.text.used), walk.text.used,
				      walk.is_cut);
		cell.style = PROBEKIT_FIELDS;
	}
	buffer_free(&walk.text);
	return cell;
}

/* Each of these takes one token of a cell's text, and gives what follows it. */

static const char *put_json_string(struct buffer *buffer, const char *at, const char *end)
{
	struct buffer plain = { 0 };

	buffer_room(&plain, 1);
	for (at++; at < end && *at != '"'; at++) {
		char byte = *at;

		if (byte == '\\' && end - at > 3 && at[1] == 'x') {
			byte = (char)strtol((char[]){ at[2], at[3], '\0' }, NULL, 16);
			at += 3;
		} else if (byte == '\\' && end - at > 1) {
			at++;
			byte = *at == 'n' ? '\n' : *at == 't' ? '\t' : *at == 'r' ? '\r' : *at;
		}
		put_char(&plain, byte);
	}
	put_char(buffer, '"');
	put_escaped(buffer, plain.data, plain.used, ESCAPE_JSON);
	put_char(buffer, '"');
	buffer_free(&plain);
	return at + (at < end);
}

static const char *put_json_word(struct buffer *buffer, const char *at, const char *end)
{
	char word[32] = { 0 };
	size_t length = 1;

	while (at + length < end && (is_word_byte(at[length]) || strchr("+-.", at[length])))
		length++;
	memcpy(word, at, length < sizeof(word) ? length : sizeof(word) - 1);
	if (text_equals(word, "NULL") || *word == '?') {
		put(buffer, "null");
	} else if (text_starts_with(word, "0x")) {
		put_integer(buffer, strtoull(word, NULL, 16));
	} else if (isdigit((unsigned char)word[*word == '-'])) {
		put_bytes(buffer, at, length);
	} else {
		put_char(buffer, '"');
		put_escaped(buffer, at, length, ESCAPE_JSON);
		put_char(buffer, '"');
	}
	return at + length;
}

void json_put_fields(struct buffer *buffer, const struct cell *cell)
{
	const char *at = cell->text, *end = at + cell->length;

	while (at < end) {
		if (*at == '"') {
			at = put_json_string(buffer, at, end);
		} else if (*at == ' ' || *at == '.' || (*at == ',' && end - at > 2 && at[2] == '.')) {
			at++; /* JSON marks no cut within a value */
		} else if (strchr("{}[],=", *at)) {
			put_char(buffer, *at == '=' ? ':' : *at);
			at++;
		} else {
			at = put_json_word(buffer, at, end);
		}
	}
}
