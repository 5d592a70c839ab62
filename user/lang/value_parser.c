/*
 * Recursive descent over C's own grammar, with suffixes added:
 *
 *	value   = binary [ ":str" ]
 *	binary  = unary { ("|" | "^" | "&" | "<<" | ">>" | "+" | "-" | "*" | "/" | "%") unary }
 *	unary   = ("-" | "~" | "&" | "(" TYPE ")") unary | { "*" } postfix [ ":u32" ]
 *	postfix = primary { "." NAME | "->" NAME | "[" value "]" }
 *	primary = NUMBER | NAME | NAME "(" value [ "," value ] ")" | "(" value ")"
 *
 * So the suffix of `*p:u32` describes what p points to.
 */
#include "lang/value.h"

#include "base/error.h"
#include "base/text.h"
#include "lang/c_types.h"
#include "lang/characters.h"
#include "lang/functions.h"
#include "lang/list.h"
#include "lang/number.h"
#include "lang/value_words.h"

#define null_at(scanner, place, ...) ((void)fail_at(scanner, place, __VA_ARGS__), NULL)

static const struct binary_operator {
	const char *text;
	enum pk_operation operation;
	int precedence;
} binary_operators[] = {
	{ "|", PK_OR, 1 },	     { "^", PK_XOR, 2 },       { "&", PK_AND, 3 },	{ "<<", PK_SHIFT_LEFT, 4 },
	{ ">>", PK_SHIFT_RIGHT, 4 }, { "+", PK_ADD, 5 },       { "-", PK_SUBTRACT, 5 }, { "*", PK_MULTIPLY, 6 },
	{ "/", PK_DIVIDE, 6 },	     { "%", PK_REMAINDER, 6 },
};

static struct value_spec *parse_value(struct scanner *scanner);
static struct value_spec *parse_unary(struct scanner *scanner, bool takes_suffix);

static int check_operand(struct scanner *scanner, const struct value_spec *node, const struct value_spec *operand)
{
	const char *name = built_in_name(operand->source), *start = scanner->whole + operand->start;
	bool needs_pointer =
		operand == node->operands[0] && (node->source == VALUE_FIELD || node->source == VALUE_INDEX ||
						 node->source == VALUE_DEREFERENCE || node->is_string);

	if (name && operand->source != VALUE_RETVAL && needs_pointer) {
		(void)fail_at(scanner, start, "the built-in value %s is not a pointer or a struct", name);
		return fail_hint("for an argument of that name, write args.%s", name);
	}
	if (value_is_text(operand) || operand->source == VALUE_STACK)
		return fail_at(scanner, start, "%s is %s, not a number or a pointer", operand->text,
			       operand->source == VALUE_STACK ? "a stack" : "text");
	return 0;
}

/* Completes a node whose text runs from `start` to the scanner's place. */
static struct value_spec *add_node(struct scanner *scanner, const char *start, const char *caret,
				   struct value_spec draft)
{
	if (++scanner->nodes > MAX_VALUE_NODES)
		return null_at(scanner, caret, "a value can have at most %d names, numbers and operators",
			       MAX_VALUE_NODES);
	for (size_t i = 0; i < MAX_OPERANDS; i++)
		if (draft.operands[i] && check_operand(scanner, &draft, draft.operands[i]))
			return NULL;
	draft.text = copy_trimmed(scanner->arena, start, scanner->at);
	draft.whole = scanner->whole;
	draft.start = start - scanner->whole;
	draft.caret = caret - scanner->whole;
	return arena_copy(scanner->arena, &draft, sizeof(draft));
}

static struct value_spec *widen_text(const struct scanner *scanner, const char *start, struct value_spec *node)
{
	node->text = copy_trimmed(scanner->arena, start, scanner->at);
	node->start = start - scanner->whole;
	return node;
}

/* A lone number as an index or a length is decimal even with a leading zero. */
static struct value_spec *parse_count(struct scanner *scanner)
{
	struct value_spec *count = parse_value(scanner);
	struct integer integer;

	if (count && count->source == VALUE_NUMBER &&
	    integer_scan(count->text, strlen(count->text), &integer) == NUMBER_OK)
		count->number = integer.magnitude;
	return count;
}

static int parse_length(struct scanner *scanner, struct value_spec *call)
{
	const struct value_spec *length = call->operands[1] = parse_count(scanner);

	if (!length)
		return -1;
	bool is_literal = length->source == VALUE_NUMBER;

	if (is_literal ? !length->number || length->number > INT32_MAX
		       : length->source == VALUE_NEGATION && length->operands[0]->source == VALUE_NUMBER)
		return fail_at(scanner, scanner->whole + length->start, "a length is a number from 1 to %d, or a value",
			       INT32_MAX);
	call->length = is_literal ? (uint32_t)length->number : 0;
	return 0;
}

/* Text cannot be an operand, so after(str(V,N)) becomes str(after(V),after(N)). */
static struct value_spec *add_text_after(struct scanner *scanner, const char *start, struct value_spec after)
{
	struct value_spec text = *after.operands[0];

	for (size_t i = 0; i < MAX_OPERANDS && text.operands[i] && !(i && text.length); i++) {
		after.operands[0] = text.operands[i];
		text.operands[i] = add_node(scanner, start, start, after);
		if (!text.operands[i])
			return NULL;
	}
	return add_node(scanner, start, start, text);
}

/* str(comm) is just comm, and sql(str(V,N)) is sql(V,N). */
static struct value_spec *add_call(struct scanner *scanner, const char *start, struct value_spec call)
{
	struct value_spec first = *call.operands[0];

	if (value_is_after(&call) && first.is_string)
		return add_text_after(scanner, start, call);
	if (text_equals(call.name, "sql") && !call.operands[1] && first.source == VALUE_CALL &&
	    text_equals(first.name, "str")) {
		first.name = call.name;
		return add_node(scanner, start, start, first);
	}
	if (!text_equals(call.name, "str") || call.operands[1] || !value_is_text(&first))
		return add_node(scanner, start, start, call);
	return widen_text(scanner, start, arena_copy(scanner->arena, &first, sizeof(first)));
}

static struct value_spec *parse_call(struct scanner *scanner, const char *start, const char *name)
{
	const struct function_syntax *function = function_syntax_of(name);

	if (!function)
		return null_at(scanner, start, "there is no function %s(): a value can call %s", name,
			       function_names(scanner->arena));
	struct value_spec call = { .source = VALUE_CALL, .name = name, .is_string = function->gives_text };

	call.operands[0] = parse_value(scanner);
	if (!call.operands[0])
		return NULL;
	if (function->takes_length && scanner_accept(scanner, ",") && parse_length(scanner, &call))
		return NULL;
	return scanner_expect(scanner, ")") ? NULL : add_call(scanner, start, call);
}

enum bracket_kind {
	BRACKET_VALUE,
	BRACKET_TYPE,
	BRACKET_EITHER,
};

/* `after` is what follows the closing bracket. */
static enum bracket_kind classify_bracket(const struct type_spec *type, const char *after)
{
	if (type->stars || type->points_to_array || strchr(type->name, ' ') || c_type_is_keyword(type->name))
		return BRACKET_TYPE;
	if (value_name_is_reserved(type->name))
		return BRACKET_VALUE;
	if (is_name_character(*after) || *after == '(' || text_starts_with(after, "::"))
		return BRACKET_TYPE;
	return is_one_of(*after, "*-&~") && !text_starts_with(after, "&&") && !type->array_length ? BRACKET_EITHER
												  : BRACKET_VALUE;
}

static bool guesses_type(const struct scanner *scanner, const char *name)
{
	bool looks_like_one = text_ends_with(name, "_t") || c_type_named(name, scanner->arena);

	for (size_t i = 0; scanner->misjudged && i < scanner->misjudged->count; i++)
		if (text_equals(scanner->misjudged->items[i], name))
			return !looks_like_one;
	return looks_like_one;
}

/* Accepts `(TYPE)`. `cast->is_guess` is set even if it does not. */
static bool accept_cast(struct scanner *scanner, struct value_spec *cast)
{
	struct scanner ahead = *scanner;

	if (!scanner_accept(&ahead, "(") || !scan_type(&ahead, &cast->type))
		return false;
	enum bracket_kind kind = classify_bracket(&cast->type, skip_blanks(ahead.at));

	cast->is_guess = kind == BRACKET_EITHER;
	if (kind == BRACKET_VALUE || (cast->is_guess && !guesses_type(scanner, cast->type.name)))
		return false;
	scanner->at = ahead.at;
	return true;
}

static struct value_spec *parse_primary(struct scanner *scanner, bool is_guess)
{
	const char *start = skip_blanks(scanner->at);
	struct value_spec leaf = { 0 };

	if (scanner_accept(scanner, "(")) {
		struct value_spec *inner = parse_value(scanner);

		if (!inner || scanner_expect(scanner, ")"))
			return NULL;
		inner->is_bracketed = true;
		inner->is_guess |= is_guess && inner->source == VALUE_NAMED;
		return widen_text(scanner, start, inner);
	}
	if (scan_leaf(scanner, &leaf))
		return NULL;
	if (leaf.name && scanner_accept(scanner, "("))
		return parse_call(scanner, start, leaf.name);
	return add_node(scanner, start, start, leaf);
}

static struct value_spec *parse_postfix(struct scanner *scanner, bool is_guess)
{
	const char *start = skip_blanks(scanner->at);
	struct value_spec *node = parse_primary(scanner, is_guess);

	while (node) {
		struct value_spec step = { .source = VALUE_FIELD, .operands = { node } };
		const char *caret = skip_blanks(scanner->at);

		if (scanner_accept(scanner, "[")) {
			step.source = VALUE_INDEX;
			step.operands[1] = parse_count(scanner);
			if (!step.operands[1] || scanner_expect(scanner, "]"))
				return NULL;
		} else if (scanner_accept(scanner, "->") || scanner_accept(scanner, ".")) {
			caret = skip_blanks(scanner->at);
			if (scan_name(scanner, "a field's name", &step.name))
				return NULL;
		} else {
			break;
		}
		node = add_node(scanner, start, caret, step);
	}
	return node;
}

static struct value_spec *add_suffix(struct scanner *scanner, const char *start, struct value_spec *node)
{
	struct value_spec outer = { .source = VALUE_SUFFIXED, .operands = { node } };

	if (scan_number_suffix(scanner, &outer.cast))
		return NULL;
	if (!outer.cast.size && !outer.cast.is_hex)
		return node;
	if (node->cast.size || node->cast.is_hex || node->is_string ||
	    (node->source == VALUE_NUMBER && !scanner->is_variable))
		return add_node(scanner, start, start, outer);
	node->cast = outer.cast;
	return widen_text(scanner, start, node);
}

static bool accept_prefix(struct scanner *scanner, struct value_spec *node)
{
	if (accept_cast(scanner, node))
		node->source = VALUE_CAST;
	else if (scanner_accept(scanner, "*"))
		node->source = VALUE_DEREFERENCE;
	else if (scanner_accept(scanner, "-"))
		node->source = VALUE_NEGATION;
	else if (scanner_accept(scanner, "~"))
		node->source = VALUE_COMPLEMENT;
	else if (!text_starts_with(skip_blanks(scanner->at), "&&") && scanner_accept(scanner, "&"))
		node->source = VALUE_ADDRESS_OF;
	else
		return false;
	return true;
}

static struct value_spec *parse_unary(struct scanner *scanner, bool takes_suffix)
{
	const char *start = skip_blanks(scanner->at);
	struct value_spec prefix = { 0 }, *node;

	if (scanner->depth++ > MAX_VALUE_DEPTH)
		return null_at(scanner, start, "a value can nest at most %d levels deep", MAX_VALUE_DEPTH);
	if (accept_prefix(scanner, &prefix)) {
		prefix.operands[0] = parse_unary(scanner, takes_suffix && prefix.source != VALUE_DEREFERENCE);
		node = prefix.operands[0] ? add_node(scanner, start, start, prefix) : NULL;
	} else {
		node = parse_postfix(scanner, prefix.is_guess);
	}
	scanner->depth--;
	return node && takes_suffix ? add_suffix(scanner, start, node) : node;
}

/* Leaves to a filter its `&&` and `||`, and the `&` of `flags & "NAME"`. */
static const struct binary_operator *operator_at(const char *at)
{
	if (is_one_of(*at, "&|") && (at[1] == *at || is_one_of(*skip_blanks(at + 1), "\"'")))
		return NULL;
	for (size_t i = 0; i < COUNT_OF(binary_operators); i++)
		if (text_starts_with(at, binary_operators[i].text))
			return &binary_operators[i];
	return NULL;
}

static struct value_spec *parse_binary(struct scanner *scanner, int weakest)
{
	const char *start = skip_blanks(scanner->at);
	struct value_spec *left = parse_unary(scanner, true);

	while (left) {
		const char *caret = skip_blanks(scanner->at);
		const struct binary_operator *found = operator_at(caret);

		if (!found || found->precedence < weakest)
			break;
		scanner->at = caret + strlen(found->text);
		struct value_spec node = { .source = VALUE_BINARY,
					   .operation = found->operation,
					   .operands = { left, parse_binary(scanner, found->precedence + 1) } };

		left = node.operands[1] ? add_node(scanner, start, caret, node) : NULL;
	}
	return left;
}

static struct value_spec *parse_value(struct scanner *scanner)
{
	const char *start = skip_blanks(scanner->at);
	struct value_spec *node = parse_binary(scanner, 0);

	if (!node || !scan_text_suffix(scanner))
		return node;
	return add_call(
		scanner, start,
		(struct value_spec){ .source = VALUE_CALL, .name = "str", .is_string = true, .operands = { node } });
}

/* In `0x601040:u32` and `*0x601040`, the number stands for the variable at that address. */
static int mark_address(struct scanner *scanner, struct value_spec *node)
{
	while (node->source == VALUE_FIELD || node->source == VALUE_INDEX || node->source == VALUE_DEREFERENCE ||
	       node->source == VALUE_SUFFIXED || node->source == VALUE_CALL)
		node = (struct value_spec *)node->operands[0];
	const char *digits = scanner->whole + node->caret;

	if (node->source != VALUE_NUMBER)
		return 0;
	if (!is_one_of(digits[1], "xX"))
		return fail_at(scanner, digits, "an address is 0x and up to 16 hexadecimal digits");
	node->source = VALUE_ADDRESS;
	return 0;
}

static int scan_value(struct scanner *scanner, struct value_spec *value)
{
	scanner->nodes = 0;
	struct value_spec *root = parse_value(scanner);

	if (!root || (scanner->is_variable && mark_address(scanner, root)))
		return -1;
	*value = *root;
	return 0;
}

int value_scan(const char *whole, const char **cursor, struct arena *arena, struct value_spec *value)
{
	struct scanner scanner = { .whole = whole, .at = *cursor, .arena = arena };
	int failed = scan_value(&scanner, value);

	*cursor = scanner.at;
	return failed;
}

const struct value_spec *value_reparse(const struct value_spec *value, bool is_variable, const string_list *misjudged,
				       struct arena *arena)
{
	/* A part of a filter may be followed by an operator that is not its own. */
	const char *whole = arena_strndup(arena, value->whole, value->start + strlen(value->text));
	struct scanner scanner = { whole, whole + value->start, arena, is_variable, .misjudged = misjudged };
	struct value_spec *again = arena_new(arena, struct value_spec);

	return scan_value(&scanner, again) ? NULL : again;
}

static int expect_end(struct scanner *scanner, const struct value_spec *value)
{
	const char *rest = skip_blanks(scanner->at);

	if (!*rest)
		return 0;
	(void)fail_at(scanner, rest, "unexpected text after %s", value->text);
	return is_one_of(*rest, "<>=!?&|") ? fail_hint("only a filter, -f, can compare values") : -1;
}

int value_parse(const char *text, struct arena *arena, struct value_spec *value)
{
	struct scanner scanner = { .whole = text, .at = text, .arena = arena };

	return scan_value(&scanner, value) ? -1 : expect_end(&scanner, value);
}

static const char *scan_column_name(struct scanner *scanner)
{
	const char *start = skip_blanks(scanner->at), *end = skip_name(start), *equals = skip_blanks(end);

	if (end == start || is_digit(*start) || equals[0] != '=' || equals[1] == '=')
		return NULL;
	scanner->at = equals + 1;
	return arena_strndup(scanner->arena, start, end - start);
}

static int check_column_name(struct scanner *scanner, const char *start, const struct value_spec *value,
			     const value_list *earlier)
{
	vec_each(other, earlier)
		if (text_equals(value_column_name(other), value_column_name(value)) &&
		    !text_equals(other->text, value->text))
			return fail_at(scanner, start, "two columns are named %s", value_column_name(value));
	return 0;
}

int value_list_parse(const char *text, struct arena *arena, value_list *values)
{
	struct scanner scanner = { .whole = text, .at = text, .arena = arena };
	struct value_spec value;

	do {
		const char *start = skip_blanks(scanner.at), *name = scan_column_name(&scanner);

		if (values->count == MAX_LISTED_VALUES)
			return fail_at(&scanner, start, "a list can have at most %d values", MAX_LISTED_VALUES);
		if (scan_value(&scanner, &value))
			return -1;
		value.column_name = name;
		if (check_column_name(&scanner, start, &value, values))
			return -1;
		vec_push(arena, values, value);
	} while (scanner_accept(&scanner, ","));
	return expect_end(&scanner, &value);
}

int variable_parse(const char *text, struct arena *arena, struct value_spec *variable)
{
	struct scanner scanner = { .whole = text, .at = text, .arena = arena, .is_variable = true };

	return scan_value(&scanner, variable) ? -1 : expect_end(&scanner, variable);
}
