/*
 * Recursive descent over:
 *
 *	or         = and { "||" and }
 *	and        = unary { "&&" unary }
 *	unary      = "!" unary | comparison | "(" or ")"
 *	comparison = VALUE [ operator operand ] | literal operator VALUE
 *
 * As in ftrace, `!` covers a whole comparison. Every operator of a VALUE binds more tightly than a comparison, so
 * `flags & 3 == 1` tests the masked flags, which in C it would not.
 */
#include "lang/filter.h"

#include <strings.h>

#include "base/error.h"
#include "base/text.h"
#include "lang/characters.h"

#define WORD_ENDS BLANKS "()&|=<>!~\"'"

struct parser {
	const char *text, *at;
	struct arena *arena;
	unsigned comparisons, depth;
};

#define fail_at(parser, column, ...) (filter_fail_at((parser)->text, column, __VA_ARGS__), -1)
#define null_at(parser, column, ...) (filter_fail_at((parser)->text, column, __VA_ARGS__), NULL)

/* Longer spellings come first. `mirror` is the operator with its sides swapped. */
static const struct spelling {
	const char *text;
	enum filter_operator op, mirror;
} spellings[] = {
	{ "==", OPERATOR_EQUAL, OPERATOR_EQUAL },
	{ "!=", OPERATOR_NOT_EQUAL, OPERATOR_NOT_EQUAL },
	{ "<=", OPERATOR_LESS_EQUAL, OPERATOR_GREATER_EQUAL },
	{ ">=", OPERATOR_GREATER_EQUAL, OPERATOR_LESS_EQUAL },
	{ "!~", OPERATOR_NOT_GLOB, OPERATOR_NOT_GLOB },
	{ "<", OPERATOR_LESS, OPERATOR_GREATER },
	{ ">", OPERATOR_GREATER, OPERATOR_LESS },
	{ "&", OPERATOR_ANY_BITS, OPERATOR_ANY_BITS },
	{ "~", OPERATOR_GLOB, OPERATOR_GLOB },
};

static struct filter *parse_or(struct parser *parser);

static size_t next_column(struct parser *parser)
{
	parser->at = skip_blanks(parser->at);
	return parser->at - parser->text;
}

static bool accept_token(struct parser *parser, const char *token)
{
	parser->at = skip_blanks(parser->at);
	if (!text_starts_with(parser->at, token))
		return false;
	parser->at += strlen(token);
	return true;
}

static const struct spelling *accept_operator(struct parser *parser)
{
	if (text_starts_with(skip_blanks(parser->at), "&&"))
		return NULL;
	for (size_t i = 0; i < COUNT_OF(spellings); i++)
		if (accept_token(parser, spellings[i].text))
			return &spellings[i];
	return NULL;
}

static bool is_at_word(const struct parser *parser, const char *word)
{
	return strncasecmp(parser->at, word, strlen(word)) == 0 && !is_name_character(parser->at[strlen(word)]);
}

/* Adds a hint where the mistake looks like the syntax of SQL, the shell or C. */
static struct filter *fail_unexpected(struct parser *parser, const char *expected)
{
	size_t column = next_column(parser);
	const char *advice = NULL;

	if (is_at_word(parser, "and"))
		advice = "write && instead of 'and'";
	else if (is_at_word(parser, "or") || *parser->at == '|')
		advice = "write || to accept either of two conditions";
	else if (is_at_word(parser, "like") || text_starts_with(parser->at, "=~"))
		advice = "write ~ to match a glob, such as comm ~ \"post*\"";
	else if (is_at_word(parser, "ns") || is_at_word(parser, "us") || is_at_word(parser, "ms") ||
		 is_at_word(parser, "s"))
		advice = "write the unit straight after its number, such as 10ms";
	else if (*parser->at == '=' && parser->at[1] != '=')
		advice = "write == to compare";
	else if (accept_operator(parser))
		advice = "join comparisons with &&, or write || to accept either";
	filter_fail_at(parser->text, column, "bad filter: expected %s", expected);
	if (advice)
		error_hint("%s", advice);
	return NULL;
}

static int parse_escape(struct parser *parser, char **out)
{
	static const char letters[] = "ntre\\\"'", meanings[] = "\n\t\r\033\\\"'";
	size_t column = parser->at - parser->text;
	char letter = parser->at[1];
	struct integer byte;

	if (is_one_of(letter, letters)) {
		*(*out)++ = meanings[strchr(letters, letter) - letters];
		parser->at += 2;
		return 0;
	}
	if (letter != 'x' || !parser->at[2] ||
	    integer_scan((char[]){ '0', 'x', parser->at[2], parser->at[3] }, 4, &byte) != NUMBER_OK || !byte.magnitude)
		return fail_at(parser, column,
			       "bad filter: the escapes are \\n \\t \\r \\e \\\\ \\\" \\' and \\x01 to \\xff");
	*(*out)++ = (char)byte.magnitude;
	parser->at += 4;
	return 0;
}

static int parse_string(struct parser *parser, struct filter_operand *operand)
{
	char quote = *parser->at++;
	const char *end = parser->at;

	while (*end && *end != quote)
		end += end[0] == '\\' && end[1] ? 2 : 1;
	if (!*end)
		return fail_at(parser, operand->column, "bad filter: this quote is never closed");
	char *out = arena_array(parser->arena, end - parser->at + 1, 1);

	operand->kind = OPERAND_STRING;
	operand->text = out;
	while (parser->at < end) {
		if (*parser->at != '\\')
			*out++ = *parser->at++;
		else if (parse_escape(parser, &out))
			return -1;
	}
	parser->at++;
	return 0;
}

static int classify_word(struct parser *parser, struct filter_operand *operand)
{
	size_t length = strlen(operand->text);
	enum number_status status = c_integer_scan(operand->text, length, &operand->integer);

	if (status == NUMBER_MALFORMED) {
		operand->integer = (struct integer){ 0 };
		status = duration_scan(operand->text, length, &operand->integer.magnitude);
		operand->is_duration = status == NUMBER_OK;
	}
	if (status == NUMBER_TOO_LARGE)
		return fail_at(parser, operand->column, "bad filter: this number does not fit in 64 bits");
	operand->kind = status == NUMBER_OK ? OPERAND_INTEGER : OPERAND_WORD;
	return 0;
}

static bool ends_comparison(const char *at)
{
	at = skip_blanks(at);
	return !*at || *at == ')' || text_starts_with(at, "&&") || text_starts_with(at, "||");
}

/* Text needs no quotes, so what is not a value may still be a word, such as kworker/0 or post*. */
static int parse_word(struct parser *parser, struct filter_operand *operand)
{
	size_t length = strcspn(parser->at, WORD_ENDS);

	if (!length)
		return fail_at(parser, operand->column, "bad filter: expected a number, a string or a name");
	operand->text = arena_strndup(parser->arena, parser->at, length);
	parser->at += length;
	return classify_word(parser, operand);
}

static int parse_operand(struct parser *parser, struct filter_operand *operand)
{
	*operand = (struct filter_operand){ .column = next_column(parser) };
	if (is_one_of(*parser->at, "\"'"))
		return parse_string(parser, operand);
	const char *end = parser->at, *word_end = end + strcspn(end, WORD_ENDS);
	struct value_spec value;

	if (value_scan(parser->text, &end, parser->arena, &value))
		return end > word_end && !ends_comparison(word_end) ? -1 : parse_word(parser, operand);
	if (end < word_end)
		return parse_word(parser, operand);
	operand->value = arena_copy(parser->arena, &value, sizeof(value));
	operand->text = value.text;
	parser->at = end;
	return classify_word(parser, operand);
}

static struct filter *new_comparison(struct parser *parser, size_t column)
{
	if (++parser->comparisons > MAX_FILTER_COMPARISONS)
		return null_at(parser, column, "a filter can have at most %d comparisons", MAX_FILTER_COMPARISONS);
	struct filter *node = arena_new(parser->arena, struct filter);

	node->kind = FILTER_COMPARISON;
	node->column = column;
	return node;
}

static struct filter *new_branch(struct parser *parser, enum filter_kind kind, size_t column, const struct filter *left,
				 const struct filter *right)
{
	struct filter node = { .kind = kind, .column = column, .left = left, .right = right };

	return arena_copy(parser->arena, &node, sizeof(node));
}

static struct filter *parse_mirrored(struct parser *parser, struct filter *node)
{
	node->operand.column = node->column;
	if (is_one_of(*parser->at, "\"'") ? parse_string(parser, &node->operand) : parse_word(parser, &node->operand))
		return NULL;
	node->op_column = next_column(parser);
	const struct spelling *spelling = accept_operator(parser);

	if (!spelling)
		return fail_unexpected(parser, "a comparison with a value, such as arg0 or pid");
	if (spelling->op == OPERATOR_GLOB || spelling->op == OPERATOR_NOT_GLOB)
		return null_at(parser, node->column, "bad filter: the pattern goes on the right of %s", spelling->text);
	node->op = spelling->mirror;
	node->column = next_column(parser);
	return value_scan(parser->text, &parser->at, parser->arena, &node->value) ? NULL : node;
}

/* Whether a comparison starts with a literal: a string, a number, an error such as -ENOENT, or a word such as 7zip. */
static bool starts_with_literal(struct parser *parser)
{
	const char *start = parser->at, *end = start, *word_end = start + strcspn(start, WORD_ENDS);
	struct value_spec value;

	if (!is_digit(*start) && !is_one_of(*start, "\"'-+."))
		return false;
	if (value_scan(parser->text, &end, parser->arena, &value))
		return end <= word_end;
	const struct value_spec *magnitude = value.source == VALUE_NEGATION ? value.operands[0] : &value;

	return end == word_end &&
	       ((magnitude->source == VALUE_NUMBER && !magnitude->form.is_unsigned && !is_one_of(end[-1], "lL")) ||
		(magnitude->source == VALUE_NAMED && magnitude->name[0] == 'E' && isupper((unsigned char)end[-1])));
}

/* `flags & MASK` has a comparison of its own, which needs no arithmetic and in which MASK can be an enumerator. */
static struct filter *split_mask(struct parser *parser, struct filter *node)
{
	const struct value_spec whole = node->value;
	bool is_mirrored = whole.operands[0]->source == VALUE_NUMBER;
	const struct value_spec *mask = whole.operands[!is_mirrored];

	node->value = *whole.operands[is_mirrored];
	node->column = node->value.start;
	node->op = OPERATOR_ANY_BITS;
	node->op_column = whole.caret;
	node->operand = (struct filter_operand){ .column = mask->start, .text = mask->text, .value = mask };
	return classify_word(parser, &node->operand) ? NULL : node;
}

static struct filter *simplify_mask(struct parser *parser, struct filter *node)
{
	const struct value_spec *value = &node->value, *mask = value->operands[1];
	bool is_equal = node->op == OPERATOR_EQUAL;
	uint64_t wanted = integer_bits(node->operand.integer);

	if (value->source != VALUE_BINARY || value->operation != PK_AND || value->cast.size ||
	    node->operand.kind != OPERAND_INTEGER || (!is_equal && node->op != OPERATOR_NOT_EQUAL))
		return node;
	if (mask->source == VALUE_NUMBER && (wanted & ~mask->number))
		return null_at(parser, node->operand.column,
			       "bad filter: this has bits outside the mask, so it never matches");
	if (wanted || (mask->source != VALUE_NAMED && mask->source != VALUE_NUMBER) || value->operands[0]->is_guess)
		return node;
	if (!split_mask(parser, node))
		return NULL;
	return is_equal ? new_branch(parser, FILTER_NOT, node->op_column, node, NULL) : node;
}

static struct filter *parse_comparison(struct parser *parser)
{
	struct filter *node = new_comparison(parser, next_column(parser));

	if (!node)
		return NULL;
	if (starts_with_literal(parser))
		return parse_mirrored(parser, node);
	if (is_at_word(parser, "not"))
		return null_at(parser, node->column, "bad filter: write ! instead of 'not'");
	if (value_scan(parser->text, &parser->at, parser->arena, &node->value))
		return NULL;
	node->op_column = next_column(parser);
	if (text_starts_with(parser->at, "<>"))
		return null_at(parser, node->op_column, "bad filter: write != instead of <>");
	const struct spelling *spelling = accept_operator(parser);

	if (!spelling) {
		node->op = OPERATOR_NOT_EQUAL;
		node->op_column = node->column;
		node->operand = (struct filter_operand){ .kind = OPERAND_INTEGER, .column = node->column, .text = "0" };
		return simplify_mask(parser, node);
	}
	node->op = spelling->op;
	return parse_operand(parser, &node->operand) ? NULL : simplify_mask(parser, node);
}

static struct filter *parse_bracketed(struct parser *parser, size_t column)
{
	struct filter *inner = parse_or(parser);

	if (!inner)
		return NULL;
	if (!*skip_blanks(parser->at))
		return null_at(parser, column, "bad filter: this bracket is never closed");
	return accept_token(parser, ")") ? inner : fail_unexpected(parser, "an operator or ')'");
}

/* Whether the bracket here is part of a value, as in `(a + 1) * 2 > b` or `(int)a < 0`, and not round conditions. */
static bool opens_value(const struct parser *parser)
{
	const char *end = parser->at;
	struct value_spec value;
	size_t depth = 0;

	if (value_scan(parser->text, &end, parser->arena, &value) == 0)
		return true;
	/* So it is if the first mistake comes after the bracket has closed. */
	for (const char *at = parser->at; at < end; at++) {
		if (*at == '(')
			depth++;
		else if (*at == ')' && !--depth)
			return true;
	}
	return false;
}

static struct filter *parse_unary(struct parser *parser)
{
	size_t column = next_column(parser);
	bool is_negated = accept_token(parser, "!");

	if (!is_negated && (*parser->at != '(' || opens_value(parser) || !accept_token(parser, "(")))
		return parse_comparison(parser);
	if (++parser->depth > MAX_FILTER_DEPTH)
		return null_at(parser, column, "a filter can nest at most %d levels deep", MAX_FILTER_DEPTH);
	struct filter *node = is_negated ? parse_unary(parser) : parse_bracketed(parser, column);

	parser->depth--;
	return node && is_negated ? new_branch(parser, FILTER_NOT, column, node, NULL) : node;
}

static struct filter *parse_chain(struct parser *parser, const char *token, enum filter_kind kind,
				  struct filter *(*parse_link)(struct parser *))
{
	struct filter *left = parse_link(parser);

	while (left) {
		size_t column = next_column(parser);

		if (!accept_token(parser, token))
			break;
		const struct filter *right = parse_link(parser);

		left = right ? new_branch(parser, kind, column, left, right) : NULL;
	}
	return left;
}

static struct filter *parse_and(struct parser *parser)
{
	return parse_chain(parser, "&&", FILTER_AND, parse_unary);
}

static struct filter *parse_or(struct parser *parser)
{
	return parse_chain(parser, "||", FILTER_OR, parse_and);
}

const struct filter *filter_parse(const char *expression, struct arena *arena)
{
	struct parser parser = { .text = expression, .at = expression, .arena = arena };
	const struct filter *root = parse_or(&parser);
	size_t column = next_column(&parser);

	if (!root || !*parser.at)
		return root;
	if (*parser.at == ')')
		return null_at(&parser, column, "bad filter: this bracket was never opened");
	return fail_unexpected(&parser, "an operator or the end");
}
