/* The state of the lexer in sql_lexer.h, and the moves that each of its steps is made of. */
#pragma once

#include "sql_shape.h"

#define SQL_LOOKAHEAD 24 /* the most bytes that a step reads */

enum sql_dialect {
	SQL_ANY,
	SQL_POSTGRESQL,
	SQL_MYSQL,
};

enum sql_mode {
	SQL_BETWEEN_TOKENS,
	SQL_IN_WORD,
	SQL_IN_NUMBER,
	SQL_IN_QUOTES,
	SQL_IN_LINE_COMMENT,
	SQL_IN_BLOCK_COMMENT,
	SQL_IN_OPENING_TAG,
	SQL_IN_DOLLAR_QUOTES,
	SQL_IN_CLOSING_TAG,
};

enum sql_outcome {
	SQL_GOES_ON,
	SQL_ENDED,
	SQL_TOO_LONG,
	SQL_MISREAD, /* call sql_restart(), and give it the statement again */
};

struct sql_lexer {
	__u64 word; /* the first eight bytes of a word, in lower case */
	__u64 hash, tag_hash;
	__u32 comment_depth;
	__u8 mode, dialect, given_dialect;
	__u8 is_literal, has_dot; /* of the token so far */
	__u8 quote, has_escapes;
	__u8 may_escape, may_nest;
	__u8 met_escaped_quote, met_nesting; /* while the dialect was not known */
	struct sql_shape shape;
};

/* One step's view of the statement. Zeros follow its end. */
struct sql_step {
	struct sql_lexer *lexer;
	struct sql_writer out;
	const char *next;
	__u64 used;
	bool is_past_end; /* which tells the end from a zero byte inside a counted statement */
};

/* A word of up to eight letters as a number, which the compiler works out. */
#define SQL_WORD(text) bytes_of_constant(text "\0\0\0\0\0\0\0")
#define LOWER_CASE 0x20

static __always_inline __u64 bytes_of_constant(const char *text)
{
	__u64 word;

	__builtin_memcpy(&word, text, sizeof(word));
	return word;
}

static __always_inline void sql_restart(struct sql_lexer *lexer)
{
	lexer->mode = SQL_BETWEEN_TOKENS;
	lexer->dialect = lexer->given_dialect;
	lexer->met_escaped_quote = false;
	lexer->met_nesting = false;
	sql_shape_begin(&lexer->shape);
}

static __always_inline void sql_begin(struct sql_lexer *lexer, enum sql_dialect dialect)
{
	lexer->given_dialect = dialect;
	lexer->may_escape = true;
	lexer->may_nest = true;
	sql_restart(lexer);
}

static __always_inline void note_dialect(struct sql_lexer *lexer, enum sql_dialect dialect)
{
	if (lexer->dialect == SQL_ANY)
		lexer->dialect = dialect;
}

static __always_inline bool is_digit(__u8 byte)
{
	return (__u8)(byte - '0') < 10;
}

/* Any byte outside ASCII is part of a name. */
static __always_inline __u64 name_bytes(__u64 bytes)
{
	return bytes_between(bytes | EACH_BYTE(LOWER_CASE), 'a', 'z') | bytes_between(bytes, '0', '9') |
	       bytes_equal(bytes, '_') | (bytes & TOP_BITS);
}

static __always_inline bool is_name_byte(__u8 byte)
{
	return (__u8)((byte | LOWER_CASE) - 'a') < 26 || is_digit(byte) || byte == '_' || byte >= 0x80;
}

static __always_inline __u64 peek(const struct sql_step *step)
{
	return load_bytes(step->next + step->used);
}

/* Copies the bytes before the first of `stops`. False if none of the eight is one. */
static __always_inline bool copy_until(struct sql_step *step, __u64 bytes, __u64 stops)
{
	__u64 mask = mask_before(stops), count = bytes_in_mask(mask);

	sql_put(&step->out, bytes, count);
	step->lexer->hash = sql_hash(step->lexer->hash, bytes & mask);
	step->used += count & 15;
	return stops;
}

static __always_inline bool skip_until(struct sql_step *step, __u64 stops)
{
	step->used += bytes_in_mask(mask_before(stops)) & 15;
	return stops;
}

static __always_inline void end_literal(struct sql_step *step)
{
	sql_end_literal(&step->out);
	step->lexer->mode = SQL_BETWEEN_TOKENS;
}

static __always_inline void end_token(struct sql_step *step, enum sql_token token)
{
	sql_end_token(step->out.shape, token, step->lexer->hash);
	step->lexer->mode = SQL_BETWEEN_TOKENS;
}
