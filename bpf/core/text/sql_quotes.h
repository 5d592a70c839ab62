/* Quotes and comments: the part of sql_lexer.h in which PostgreSQL and MySQL differ. */
#pragma once

#include "sql_step.h"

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
