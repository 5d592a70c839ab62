/*
 * Reads SQL as PostgreSQL (src/backend/parser/scan.l) and MySQL (sql/sql_lex.cc) do, up to eight bytes a step.
 *
 * The two disagree on backslashes, double quotes, '#', "--" and nested comments. Where the dialect is not known, the
 * statement itself decides: a backtick shows MySQL, and "::", "$1", a dollar quote, E'' or a quoted name show
 * PostgreSQL. Until then backslashes escape and comments nest, and if that leaves a string or a comment open, the
 * statement is read again without that rule.
 */
#pragma once

#include "sql_quotes.h"

/* After these a value comes, so a minus is its sign. */
static __always_inline bool precedes_value(__u64 word)
{
	return word == SQL_WORD("and") || word == SQL_WORD("between") || word == SQL_WORD("by") ||
	       word == SQL_WORD("case") || word == SQL_WORD("default") || word == SQL_WORD("else") ||
	       word == SQL_WORD("having") || word == SQL_WORD("interval") || word == SQL_WORD("limit") ||
	       word == SQL_WORD("offset") || word == SQL_WORD("or") || word == SQL_WORD("return") ||
	       word == SQL_WORD("select") || word == SQL_WORD("then") || word == SQL_WORD("to") ||
	       word == SQL_WORD("when") || word == SQL_WORD("where");
}

static __always_inline enum sql_token token_of_word(__u64 word)
{
	if (word == SQL_WORD("is") || word == SQL_WORD("not"))
		return SQL_IS;
	if (word == SQL_WORD("in"))
		return SQL_IN;
	if (word == SQL_WORD("values"))
		return SQL_VALUES;
	if (word == SQL_WORD("like"))
		return SQL_COMPARISON;
	return precedes_value(word) ? SQL_KEYWORD : SQL_NAME;
}

/* E'', N'', X'', B'', U&'', and MySQL's character sets, such as _utf8mb4''. */
static __always_inline bool open_prefixed_string(struct sql_step *step, __u64 word)
{
	__u64 bytes = peek(step);

	if (word == 'u' && (__u16)bytes == ('&' | '\'' << 8))
		step->used++;
	else if ((__u8)bytes != '\'' ||
		 (word != 'e' && word != 'n' && word != 'x' && word != 'b' && (__u8)word != ('_' | LOWER_CASE)))
		return false;
	if (word == 'e' || word == 'u')
		note_dialect(step->lexer, SQL_POSTGRESQL);
	open_quotes(step, '\'', true);
	step->lexer->has_escapes |= word == 'e';
	return true;
}

static __always_inline void read_word(struct sql_step *step)
{
	struct sql_lexer *lexer = step->lexer;
	struct sql_shape *shape = step->out.shape;
	__u64 bytes = peek(step), stops = ~(name_bytes(bytes) | bytes_equal(bytes, '$')) & TOP_BITS;
	__u64 part = (bytes | EACH_BYTE(LOWER_CASE)) & mask_before(stops);

	/* No keyword is longer than eight bytes, so a longer word needs only its first byte and a mark. */
	if (shape->length == shape->token_start)
		lexer->word = part;
	else if (part)
		lexer->word |= 0x8000;
	if (!copy_until(step, bytes, stops))
		return;
	__u64 word = shape->last == SQL_DOT ? 0 : lexer->word;
	__u8 last = shape->last;

	if (lexer->is_literal ||
	    (last != SQL_IS && (word == SQL_WORD("null") || word == SQL_WORD("true") || word == SQL_WORD("false")))) {
		end_literal(step);
		return;
	}
	if (open_prefixed_string(step, word))
		return;
	enum sql_token token = token_of_word(word);
	/* In MySQL, VALUES(column) is also a function. */
	bool has_rows = token == SQL_VALUES && last < SQL_COMMA;

	end_token(step, token);
	if (has_rows || word == SQL_WORD("select") || word == SQL_WORD("limit") || word == SQL_WORD("by")) {
		sql_break_list(shape);
		sql_list_of(shape)->has_rows = has_rows;
	}
}

static __always_inline void read_number(struct sql_step *step)
{
	struct sql_lexer *lexer = step->lexer;
	__u64 bytes = peek(step);

	if (!copy_until(step, bytes, ~(bytes_between(bytes, '0', '9') | bytes_equal(bytes, '_')) & TOP_BITS))
		return;
	bytes = peek(step);
	__u8 next = bytes, second = byte_at(bytes, 1);
	bool has_sign = second == '+' || second == '-';

	if (next == '.' && second != '.' && !lexer->has_dot) {
		lexer->has_dot = true;
		step->used++;
	} else if ((next | LOWER_CASE) == 'e' && is_digit(has_sign ? byte_at(bytes, 2) : second)) {
		lexer->has_dot |= has_sign;
		sql_put(&step->out, bytes, 2);
		step->used += 2;
	} else if (is_name_byte(next) && !lexer->has_dot) {
		/* MySQL allows a name such as 2fa_codes. */
		lexer->mode = SQL_IN_WORD;
		lexer->word = 0;
	} else {
		end_literal(step);
	}
}

static __always_inline void put_operator(struct sql_step *step, __u8 byte, enum sql_token token)
{
	sql_put(&step->out, byte, 1);
	step->lexer->hash = byte;
	end_token(step, token);
	step->used++;
}

static __always_inline void start_symbol(struct sql_step *step, __u8 byte, __u8 second)
{
	struct sql_lexer *lexer = step->lexer;
	struct sql_shape *shape = &lexer->shape;

	if (byte == '\'' || byte == '`' || byte == '"') {
		open_quotes(step, byte, byte == '"' ? double_quote_starts_string(lexer) : byte == '\'');
	} else if (byte == '$') {
		start_dollar(step, second);
	} else if (byte == '?') {
		end_literal(step);
		step->used++;
	} else if ((byte == '-' || byte == '+') && shape->last >= SQL_START) {
		sql_note_sign(shape);
		put_operator(step, byte, SQL_SIGN);
	} else {
		if (byte == ':' && second == ':')
			note_dialect(lexer, SQL_POSTGRESQL);
		put_operator(step, byte,
			     byte == '.'	      ? SQL_DOT
			     : (__u8)(byte - '<') < 3 ? SQL_COMPARISON
						      : SQL_OPERATOR);
	}
}

static __always_inline void start_word_or_number(struct sql_step *step, __u8 byte, __u8 second)
{
	struct sql_lexer *lexer = step->lexer;
	struct sql_shape *shape = &lexer->shape;
	__u8 base = second | LOWER_CASE;

	if (shape->last == SQL_LITERAL || shape->last == SQL_CLOSE)
		sql_break_list(shape);
	sql_begin_token(&step->out);
	lexer->is_literal = byte == '0' && (base == 'x' || base == 'b' || base == 'o') && shape->last != SQL_DOT;
	lexer->mode = (is_digit(byte) || byte == '.') && !lexer->is_literal ? SQL_IN_NUMBER : SQL_IN_WORD;
}

static __always_inline enum sql_outcome start_token(struct sql_step *step)
{
	struct sql_lexer *lexer = step->lexer;
	struct sql_shape *shape = &lexer->shape;
	__u64 bytes = peek(step);

	if ((__u8)bytes == ' ') {
		shape->needs_space = true;
		bytes >>= 8;
		step->used++;
	}
	__u8 byte = bytes, second = byte_at(bytes, 1);

	lexer->hash = 0;
	lexer->is_literal = false;
	lexer->has_dot = false;
	if (is_name_byte(byte) ||
	    (byte == '.' && is_digit(second) && (shape->needs_space || shape->last >= SQL_START))) {
		start_word_or_number(step, byte, second);
	} else if (!byte) {
		sql_break_list(shape);
		return SQL_ENDED;
	} else if (byte <= ' ') {
		shape->needs_space = true;
		skip_until(step, ~bytes_between(bytes, 1, ' ') & TOP_BITS);
	} else if (byte == ',' || byte == ';') {
		sql_separate(&step->out, byte);
		step->used++;
	} else if (byte == '(' || byte == '[') {
		sql_open(&step->out, byte);
		step->used++;
	} else if (byte == ')' || byte == ']') {
		sql_close(&step->out, byte);
		step->used++;
	} else if (byte == '\\' && lexer->met_escaped_quote) {
		return misread_escape(lexer);
	} else if (!skip_comment_start(step, bytes)) {
		sql_begin_token(&step->out);
		start_symbol(step, byte, second);
	}
	return SQL_GOES_ON;
}

/* Reads some bytes from step->next, and says in step->used how many. */
static __always_inline enum sql_outcome sql_take_step(struct sql_step *step)
{
	struct sql_lexer *lexer = step->lexer;

	if (lexer->mode == SQL_BETWEEN_TOKENS) {
		/* An item that will be dropped is about as long as the one that is kept, so this shape is cut for good.
		 */
		if (lexer->shape.length > 2 * step->out.room + 1024)
			return SQL_TOO_LONG;
		enum sql_outcome outcome = start_token(step);

		if (outcome != SQL_GOES_ON || (lexer->mode != SQL_IN_WORD && lexer->mode != SQL_IN_NUMBER))
			return outcome;
	}
	switch (lexer->mode) {
	case SQL_IN_WORD:
		read_word(step);
		break;
	case SQL_IN_NUMBER:
		read_number(step);
		break;
	case SQL_IN_QUOTES:
		return read_quoted(step);
	case SQL_IN_BLOCK_COMMENT:
		return read_block_comment(step);
	case SQL_IN_LINE_COMMENT:
		read_line_comment(step);
		break;
	case SQL_IN_DOLLAR_QUOTES:
		read_dollar_quoted(step);
		break;
	default:
		read_tag(step);
	}
	return SQL_GOES_ON;
}

/* For a statement that is not read to its end. No part of a literal may stay in the shape. */
static __always_inline void sql_abandon(struct sql_lexer *lexer)
{
	if (lexer->mode != SQL_BETWEEN_TOKENS && lexer->mode != SQL_IN_LINE_COMMENT &&
	    lexer->mode != SQL_IN_BLOCK_COMMENT)
		lexer->shape.length = lexer->shape.token_start;
	sql_drop_open_item(&lexer->shape);
}
