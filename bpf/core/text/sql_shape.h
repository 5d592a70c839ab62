/*
 * The shape of an SQL statement, as sql_lexer.h writes it token by token. Tokens are written as they are read, and
 * taken back once they prove to be a literal or a repeat. `length` goes on counting past the room for the text, so a
 * long literal or a long list costs no room.
 *
 * An item is what lies between two commas. One that holds a literal and has the same tokens as the item before it is
 * dropped. That one rule shortens `(1, 2, 3)`, `((1, 2), (3, 4))` and `ARRAY['a'::text, 'b'::text]`. After VALUES,
 * every row but the first is dropped, whatever it holds.
 *
 * This file and the lexer use nothing of BPF but at_most(), so they also compile in user space, for the fuzzer.
 */
#pragma once

#include "bytes.h"

#define SQL_MAX_DEPTH 16 /* lists in deeper brackets are not always shortened */

/* What a token means for the one after it. From SQL_START on, a value may follow, and so may its sign. */
enum sql_token {
	SQL_NAME,
	SQL_LITERAL,
	SQL_CLOSE,
	SQL_DOT,
	SQL_START,
	SQL_OPEN,
	SQL_COMMA,
	SQL_SIGN,
	SQL_OPERATOR,
	SQL_COMPARISON,
	SQL_KEYWORD,
	SQL_IS, /* or NOT: the NULL in `IS NULL` is no literal */
	SQL_IN,
	SQL_VALUES,
};

/* The list within one pair of brackets. */
struct sql_list {
	__u64 item_hash, previous_hash;
	__u64 hash;	    /* of the items that were kept */
	__u32 previous_end; /* in the shape; 0 while this is the first item */
	__u8 has_literal, item_has_literal;
	__u8 has_rows, item_is_row;
	__u8 has_values; /* it follows IN or VALUES */
	__u8 has_dropped;
};

struct sql_shape {
	__u32 length, token_start;
	__u32 depth;
	__u32 sign_start;
	__u64 hash_before_sign;
	__u8 last; /* an enum sql_token */
	__u8 needs_space;
	struct sql_list lists[SQL_MAX_DEPTH];
};

struct sql_writer {
	struct sql_shape *shape;
	char *text; /* with eight bytes to spare after `room` */
	__u32 room;
};

static __always_inline struct sql_list *sql_list_of(struct sql_shape *shape)
{
	return &shape->lists[at_most(shape->depth, SQL_MAX_DEPTH - 1)];
}

static __always_inline __u64 sql_hash(__u64 hash, __u64 word)
{
	hash = (hash ^ word) * 0x9e3779b97f4a7c15ULL;
	return hash ^ hash >> 29;
}

static __always_inline void sql_shape_begin(struct sql_shape *shape)
{
	shape->length = 0;
	shape->depth = 0;
	shape->last = SQL_START;
	shape->needs_space = false;
	shape->lists[0] = (struct sql_list){ 0 };
}

static __always_inline void sql_put(const struct sql_writer *out, __u64 bytes, __u64 count)
{
	store_bytes(out->text + at_most(out->shape->length, out->room), bytes);
	out->shape->length += count;
}

static __always_inline void sql_begin_token(const struct sql_writer *out)
{
	struct sql_shape *shape = out->shape;

	if (shape->needs_space && shape->last != SQL_START && shape->last != SQL_OPEN)
		sql_put(out, ' ', 1);
	shape->needs_space = false;
	shape->token_start = shape->length;
}

static __always_inline void sql_end_token(struct sql_shape *shape, enum sql_token token, __u64 hash)
{
	struct sql_list *list = sql_list_of(shape);

	list->item_hash = sql_hash(list->item_hash, hash);
	shape->last = token;
}

/* Replaces the token so far, and any sign before it. */
static __always_inline void sql_end_literal(const struct sql_writer *out)
{
	struct sql_shape *shape = out->shape;
	struct sql_list *list = sql_list_of(shape);

	shape->length = shape->token_start;
	if (shape->last == SQL_SIGN) {
		shape->length = shape->sign_start;
		list->item_hash = shape->hash_before_sign;
	}
	sql_put(out, '?', 1);
	list->item_hash = sql_hash(list->item_hash, '?');
	list->item_has_literal = true;
	shape->last = SQL_LITERAL;
}

static __always_inline void sql_note_sign(struct sql_shape *shape)
{
	if (shape->last == SQL_SIGN)
		return;
	shape->sign_start = shape->token_start;
	shape->hash_before_sign = sql_list_of(shape)->item_hash;
}

static __always_inline void sql_end_item(struct sql_shape *shape, struct sql_list *list)
{
	if (list->previous_end &&
	    (list->item_is_row || (list->item_has_literal && list->item_hash == list->previous_hash))) {
		shape->length = list->previous_end;
		list->has_dropped = true;
	} else {
		list->previous_end = shape->length;
		list->previous_hash = list->item_hash;
		list->hash = sql_hash(list->hash, list->item_hash + 1);
		list->has_dropped = false;
	}
	list->has_literal |= list->item_has_literal;
	list->item_hash = 0;
	list->item_has_literal = false;
	list->item_is_row = false;
}

/* Where a list ends with no bracket, as before FROM, or begins with none, as after SELECT. */
static __always_inline void sql_break_list(struct sql_shape *shape)
{
	struct sql_list *list = sql_list_of(shape);

	sql_end_item(shape, list);
	list->previous_end = 0;
	list->has_rows = false;
	list->has_values = false;
	list->has_dropped = false;
}

static __always_inline void sql_open(const struct sql_writer *out, __u8 bracket)
{
	struct sql_shape *shape = out->shape;
	struct sql_list *outer = sql_list_of(shape);
	__u8 has_values = shape->last == SQL_IN || outer->has_rows || (outer->has_values && shape->last != SQL_NAME);

	if (outer->has_rows && shape->last == SQL_COMMA)
		outer->item_is_row = true;
	sql_begin_token(out);
	sql_put(out, bracket, 1);
	shape->last = SQL_OPEN;
	shape->depth++;
	*sql_list_of(shape) = (struct sql_list){ .hash = bracket, .has_values = has_values };
}

static __always_inline void sql_close(const struct sql_writer *out, __u8 bracket)
{
	struct sql_shape *shape = out->shape;
	struct sql_list *inner = sql_list_of(shape);

	sql_end_item(shape, inner);
	sql_put(out, bracket, 1);
	/* Past the greatest depth, the outer list has the same place. */
	inner->previous_end = 0;
	shape->depth -= shape->depth > 0;
	shape->needs_space = false;
	sql_list_of(shape)->item_has_literal |= inner->has_literal;
	sql_end_token(shape, SQL_CLOSE, inner->hash);
}

static __always_inline void sql_separate(const struct sql_writer *out, __u8 separator)
{
	struct sql_shape *shape = out->shape;

	if (separator == ',')
		sql_end_item(shape, sql_list_of(shape));
	else
		sql_break_list(shape);
	sql_put(out, separator, 1);
	shape->needs_space = false;
	shape->last = separator == ',' ? SQL_COMMA : SQL_KEYWORD;
}

/* For a statement that is not read to its end, so that the place where a long list was left does not show. */
static __always_inline void sql_drop_open_item(struct sql_shape *shape)
{
	for (__u32 depth = 0; depth < SQL_MAX_DEPTH && depth <= shape->depth; depth++) {
		if (shape->lists[depth].has_dropped) {
			shape->length = shape->lists[depth].previous_end;
			return;
		}
	}
}
