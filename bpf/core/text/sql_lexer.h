/*
 * Reads SQL as PostgreSQL (src/backend/parser/scan.l) and MySQL (sql/sql_lex.cc) do, up to eight bytes a step.
 *
 * The two disagree on backslashes, double quotes, '#', "--" and nested comments. Where the dialect is not known, the
 * statement itself decides: a backtick shows MySQL, and "::", "$1", a dollar quote, E'' or a quoted name show
 * PostgreSQL. Until then backslashes escape and comments nest, and if that leaves a string or a comment open, the
 * statement is read again without that rule.
 */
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

static __always_inline void open_quotes(struct sql_step *step, __u8 quote, bool is_literal)
{
	struct sql_lexer *lexer = step->lexer;

	lexer->mode = SQL_IN_QUOTES;
	lexer->quote = quote;
	lexer->is_literal = is_literal;
	lexer->has_escapes = is_literal && lexer->may_escape && lexer->dialect != SQL_POSTGRESQL;
	sql_put(&step->out, quote, 1);
	step->used++;
}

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

static __always_inline enum sql_outcome misread_escape(struct sql_lexer *lexer)
{
	lexer->may_escape = false;
	return SQL_MISREAD;
}

static __always_inline enum sql_outcome close_quotes(struct sql_step *step, __u8 after)
{
	struct sql_lexer *lexer = step->lexer;

	if (lexer->met_escaped_quote && is_name_byte(after))
		return misread_escape(lexer);
	if (lexer->is_literal && !(lexer->quote == '"' && after == '.')) {
		end_literal(step);
		return SQL_GOES_ON;
	}
	note_dialect(lexer, lexer->quote == '"' ? SQL_POSTGRESQL : SQL_MYSQL);
	end_token(step, SQL_NAME);
	return SQL_GOES_ON;
}

static __always_inline enum sql_outcome read_quoted(struct sql_step *step)
{
	struct sql_lexer *lexer = step->lexer;
	__u64 bytes = peek(step);
	__u8 quote = lexer->quote;

	if (step->is_past_end) {
		if (lexer->met_escaped_quote)
			return misread_escape(lexer);
		return close_quotes(step, 0);
	}
	if (!copy_until(step, bytes, bytes_equal(bytes, quote) | bytes_equal(bytes, '\\') | bytes_equal(bytes, 0)))
		return SQL_GOES_ON;
	bytes = peek(step);
	__u8 next = bytes, second = byte_at(bytes, 1);

	if (!next) {
		/* Only the next step can tell whether this is the end. */
		step->used += !step->used;
		return SQL_GOES_ON;
	}
	bool is_pair = next == quote ? second == quote : lexer->has_escapes && second;

	lexer->met_escaped_quote |= is_pair && next != quote && second == quote && lexer->dialect == SQL_ANY;
	sql_put(&step->out, bytes, is_pair ? 2 : 1);
	step->used += is_pair ? 2 : 1;
	return next == quote && !is_pair ? close_quotes(step, second) : SQL_GOES_ON;
}

static __always_inline enum sql_outcome read_block_comment(struct sql_step *step)
{
	struct sql_lexer *lexer = step->lexer;
	__u64 bytes = peek(step);

	if (step->is_past_end) {
		lexer->may_nest = false;
		lexer->mode = SQL_BETWEEN_TOKENS;
		return lexer->met_nesting ? SQL_MISREAD : SQL_GOES_ON;
	}
	if (!skip_until(step, bytes_equal(bytes, '*') | bytes_equal(bytes, '/')))
		return SQL_GOES_ON;
	__u16 pair = peek(step);

	step->used++;
	if (pair == ('*' | '/' << 8)) {
		step->used++;
		if (!--lexer->comment_depth)
			lexer->mode = SQL_BETWEEN_TOKENS;
	} else if (pair == ('/' | '*' << 8) && lexer->may_nest && lexer->dialect != SQL_MYSQL) {
		step->used++;
		lexer->comment_depth++;
		lexer->met_nesting |= lexer->dialect == SQL_ANY;
	}
	return SQL_GOES_ON;
}

static __always_inline void read_line_comment(struct sql_step *step)
{
	__u64 bytes = peek(step);

	if (step->is_past_end || skip_until(step, bytes_equal(bytes, '\n')))
		step->lexer->mode = SQL_BETWEEN_TOKENS;
}

/* The tag of $tag$ ... $tag$. The two are compared by their hashes. */
static __always_inline void read_tag(struct sql_step *step)
{
	struct sql_lexer *lexer = step->lexer;
	__u64 bytes = peek(step);

	if (!copy_until(step, bytes, ~name_bytes(bytes) & TOP_BITS))
		return;
	bool is_tag = (__u8)peek(step) == '$';

	if (lexer->mode == SQL_IN_OPENING_TAG && !is_tag) {
		end_token(step, SQL_NAME);
	} else if (lexer->mode == SQL_IN_OPENING_TAG) {
		note_dialect(lexer, SQL_POSTGRESQL);
		lexer->tag_hash = lexer->hash;
		lexer->mode = SQL_IN_DOLLAR_QUOTES;
		step->used++;
	} else if (is_tag && lexer->hash == lexer->tag_hash) {
		end_literal(step);
		step->used++;
	} else {
		lexer->mode = SQL_IN_DOLLAR_QUOTES;
	}
}

static __always_inline void read_dollar_quoted(struct sql_step *step)
{
	if (step->is_past_end) {
		end_literal(step);
	} else if (skip_until(step, bytes_equal(peek(step), '$'))) {
		step->lexer->mode = SQL_IN_CLOSING_TAG;
		step->lexer->hash = 0;
		step->used++;
	}
}

static __always_inline void put_operator(struct sql_step *step, __u8 byte, enum sql_token token)
{
	sql_put(&step->out, byte, 1);
	step->lexer->hash = byte;
	end_token(step, token);
	step->used++;
}

/* MySQL's "--" needs a space after it. In PostgreSQL '#' is an operator, alone and in "#>" and "#-". */
static __always_inline bool starts_line_comment(const struct sql_lexer *lexer, __u64 bytes)
{
	__u8 second = byte_at(bytes, 1), third = byte_at(bytes, 2);

	if ((__u8)bytes == '-')
		return second == '-' && (third <= ' ' || lexer->dialect == SQL_POSTGRESQL ||
					 (lexer->dialect == SQL_ANY && !is_digit(third)));
	if ((__u8)bytes != '#' || lexer->dialect == SQL_POSTGRESQL)
		return false;
	return lexer->dialect == SQL_MYSQL || lexer->shape.last >= SQL_START ||
	       (second != '>' && second != '-' && !is_digit(second == ' ' ? third : second));
}

static __always_inline bool skip_comment_start(struct sql_step *step, __u64 bytes)
{
	struct sql_lexer *lexer = step->lexer;
	/* MySQL runs what is in a comment that starts with '!', and MariaDB also with "M!". */
	bool is_code = lexer->dialect != SQL_POSTGRESQL &&
		       (byte_at(bytes, 2) == '!' || (__u16)(bytes >> 16) == ('M' | '!' << 8));

	if ((__u16)bytes == ('/' | '*' << 8) && !is_code) {
		lexer->mode = SQL_IN_BLOCK_COMMENT;
		lexer->comment_depth = 1;
		step->used += 2;
	} else if (starts_line_comment(lexer, bytes)) {
		lexer->mode = SQL_IN_LINE_COMMENT;
	} else {
		return false;
	}
	lexer->shape.needs_space = true;
	return true;
}

/* With no sign of the dialect, a double quote starts a string only where a value is far likelier than a name. */
static __always_inline bool double_quote_starts_string(struct sql_lexer *lexer)
{
	__u8 last = lexer->shape.last;

	if (lexer->dialect != SQL_ANY)
		return lexer->dialect == SQL_MYSQL;
	return last == SQL_COMPARISON || (sql_list_of(&lexer->shape)->has_values && last >= SQL_START);
}

static __always_inline void start_dollar(struct sql_step *step, __u8 second)
{
	struct sql_lexer *lexer = step->lexer;

	if (lexer->dialect == SQL_MYSQL) {
		lexer->mode = SQL_IN_WORD;
		return;
	}
	if (is_digit(second))
		note_dialect(lexer, SQL_POSTGRESQL);
	lexer->mode = is_digit(second) ? SQL_IN_NUMBER : SQL_IN_OPENING_TAG;
	sql_put(&step->out, '$', 1);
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
		put_operator(step, byte, byte == '.' ? SQL_DOT : (__u8)(byte - '<') < 3 ? SQL_COMPARISON : SQL_OPERATOR);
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
	if (is_name_byte(byte) || (byte == '.' && is_digit(second) && (shape->needs_space || shape->last >= SQL_START))) {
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
		/* An item that will be dropped is about as long as the one that is kept, so this shape is cut for good. */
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
