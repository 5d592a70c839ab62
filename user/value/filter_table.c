#include "value/filter_table.h"

#include <inttypes.h>
#include <string.h>

#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "lang/caret.h"
#include "value/label_hints.h"
#include "value/reading.h"

#define MAX_PATTERN_TOKENS 1000

/* Where to go on each outcome. An unreadable value makes a comparison fail, and its negation too, as NULL does in SQL.
 */
struct outcomes {
	uint8_t if_true, if_false, if_unreadable;
};

static struct outcomes negated(struct outcomes outcomes)
{
	return (struct outcomes){ outcomes.if_false, outcomes.if_true, outcomes.if_unreadable };
}

static uint8_t count_comparisons(const struct filter *node)
{
	if (!node)
		return 0;
	return node->kind == FILTER_COMPARISON ? 1 : count_comparisons(node->left) + count_comparisons(node->right);
}

static void add_byte(struct pk_token *token, unsigned byte)
{
	token->bytes[byte / 64] |= 1ULL << byte % 64;
}

static void invert(struct pk_token *token)
{
	for (size_t i = 0; i < COUNT_OF(token->bytes); i++)
		token->bytes[i] = ~token->bytes[i];
}

/* Gives the end of a class such as [a-z] or [!0-9]; NULL if it is never closed, and so is a plain bracket. */
static const unsigned char *scan_class(const unsigned char *at, struct pk_token *token)
{
	bool is_negated = *at == '!' || *at == '^';
	const unsigned char *first = at + is_negated;
	struct pk_token class = { 0 };

	for (at = first; *at && (*at != ']' || at == first); at++) {
		unsigned low = *at, high = low;

		if (at[1] == '-' && at[2] && at[2] != ']') {
			at += 2;
			high = *at;
		}
		for (unsigned byte = low; byte <= high; byte++)
			add_byte(&class, byte);
	}
	if (!*at)
		return NULL;
	if (is_negated)
		invert(&class);
	*token = class;
	return at + 1;
}

static const unsigned char *scan_glob_token(const unsigned char *at, struct pk_token *token)
{
	const unsigned char *after_class = *at == '[' ? scan_class(at + 1, token) : NULL;

	if (after_class)
		return after_class;
	if (*at == '*') {
		token->is_star = true;
		return at + strspn((const char *)at, "*");
	}
	if (*at == '?')
		invert(token);
	else
		add_byte(token, *at == '\\' && at[1] ? *++at : *at);
	return at + 1;
}

static void add_pattern(struct filter_table *table, const char *text, bool is_glob, struct pk_test *test)
{
	struct plan *plan = table->plan;

	test->first_token = (uint32_t)plan->tokens.count;
	test->needs_whole_text = !is_glob;
	for (const unsigned char *at = (const unsigned char *)text; *at; test->token_count++) {
		struct pk_token *token = vec_push(table->arena, &plan->tokens, (struct pk_token){ 0 });

		if (is_glob)
			at = scan_glob_token(at, token);
		else
			add_byte(token, *at++);
	}
}

static bool is_glob(const struct filter *node)
{
	return node->op == OPERATOR_GLOB || node->op == OPERATOR_NOT_GLOB;
}

static bool is_equality(const struct filter *node)
{
	return node->op == OPERATOR_EQUAL || node->op == OPERATOR_NOT_EQUAL;
}

static bool names_a_function(const struct filter *node)
{
	return node->value.source == VALUE_IP && node->operand.kind != OPERAND_INTEGER &&
	       (is_glob(node) || is_equality(node));
}

static bool compares_with_null(const struct filter *node)
{
	return is_equality(node) && node->operand.kind == OPERAND_WORD && text_equals(node->operand.text, "NULL") &&
	       node->value.source != VALUE_STATE && node->value.source != VALUE_COMM;
}

/* A value can be text at one probe and a number at another, so a row is ready for both. */
static int fill_operands(struct filter_table *table, const struct filter *node, struct pk_test *test)
{
	const struct filter_operand *operand = &node->operand;
	int left = names_a_function(node)
			   ? slot_add(table->slots, (struct slot){ .kind = SLOT_IP_TEST, .comparison = node })
			   : slot_for_value(table->slots, &node->value, FOR_FILTER);
	int right = PK_NO_SLOT;

	if (left < 0)
		return -1;
	if (names_a_function(node)) {
		test->operand = true;
	} else if (compares_with_null(node)) {
		test->is_for_null = true;
	} else if (operand->kind == OPERAND_INTEGER) {
		test->operand = integer_bits(operand->integer);
		test->operand_is_negative = operand->integer.is_negative;
	} else if (!value_is_text(&node->value) && !is_glob(node)) {
		if (slots_carry(table->slots, operand->value))
			return -1;
		right = slot_add(table->slots, (struct slot){ .kind = SLOT_OPERAND,
							      .value = operand->value,
							      .comparison = node,
							      .related = (uint8_t)left });
	}
	test->left_slot = (uint8_t)left;
	test->right_slot = (uint8_t)right;
	add_pattern(table, operand->text, is_glob(node), test);
	if (is_glob(node) && test->token_count > MAX_PATTERN_TOKENS)
		return filter_fail_at(table->plan->request->filter_text, operand->column,
				      "a pattern can have at most %d characters", MAX_PATTERN_TOKENS);
	return right < 0 ? -1 : 0;
}

static int add_comparison(struct filter_table *table, const struct filter *node, struct outcomes outcomes)
{
	static const struct {
		enum pk_operator op;
		bool is_negated;
	} operators[] = {
		[OPERATOR_EQUAL] = { PK_EQUAL, false },
		[OPERATOR_NOT_EQUAL] = { PK_EQUAL, true },
		[OPERATOR_LESS] = { PK_LESS, false },
		[OPERATOR_GREATER_EQUAL] = { PK_LESS, true },
		[OPERATOR_GREATER] = { PK_GREATER, false },
		[OPERATOR_LESS_EQUAL] = { PK_GREATER, true },
		[OPERATOR_GLOB] = { PK_EQUAL, false },
		[OPERATOR_NOT_GLOB] = { PK_EQUAL, true },
		[OPERATOR_ANY_BITS] = { PK_SHARES_BITS, false },
	};

	if (operators[node->op].is_negated)
		outcomes = negated(outcomes);
	struct pk_test test = { .op = (uint8_t)operators[node->op].op,
				.if_true = outcomes.if_true,
				.if_false = outcomes.if_false,
				.if_unreadable = outcomes.if_unreadable };

	if (fill_operands(table, node, &test))
		return -1;
	vec_push(table->arena, &table->plan->tests, test);
	vec_push(table->arena, &table->comparisons, node);
	return 0;
}

/* `is_negated` is whether an odd number of NOTs stand above, which decides where an unreadable value leads. */
static int add_rows(struct filter_table *table, const struct filter *node, struct outcomes outcomes, bool is_negated)
{
	outcomes.if_unreadable = is_negated ? outcomes.if_true : outcomes.if_false;
	if (node->kind == FILTER_COMPARISON)
		return add_comparison(table, node, outcomes);
	if (node->kind == FILTER_NOT)
		return add_rows(table, node->left, negated(outcomes), !is_negated);
	uint8_t right_row = (uint8_t)(table->plan->tests.count + count_comparisons(node->left));
	struct outcomes left = outcomes;

	*(node->kind == FILTER_AND ? &left.if_true : &left.if_false) = right_row;
	return add_rows(table, node->left, left, is_negated) ? -1 : add_rows(table, node->right, outcomes, is_negated);
}

int filter_table_build(struct filter_table *table)
{
	const struct filter *filter = table->plan->request->filter;

	return filter ? add_rows(table, filter, (struct outcomes){ PK_ACCEPT, PK_REJECT, PK_REJECT }, false) : 0;
}

/* The state is text, so `state == 2` could never hold where 2 has a name. */
static void compare_state_by_label(struct filter_table *table, const struct filter *node, struct pk_test *test)
{
	const struct plan *plan = table->plan;

	if (node->value.source != VALUE_STATE || node->operand.kind != OPERAND_INTEGER || plan->parts.count != 1)
		return;
	const struct integer *number = &node->operand.integer;
	const char *text =
		plan->parts.items[0].is_hex
			? arena_printf(table->arena, "0x%" PRIx64, number->magnitude)
			: arena_printf(table->arena, "%s%" PRIu64, number->is_negative ? "-" : "", number->magnitude);

	vec_each(label, &plan->labels)
		if (label->key.set == plan->parts.items[0].label_set && label->key.value == test->operand)
			text = label->name;
	test->token_count = 0;
	add_pattern(table, text, false, test);
}

static int check_text_comparison(struct filter_table *table, const struct filter *node, struct pk_test *test)
{
	const char *expression = table->plan->request->filter_text;
	const struct slot *left = &table->slots->list.items[test->left_slot];

	if (!is_glob(node) && !is_equality(node))
		return filter_fail_at(expression, node->op_column, "%s is text: compare it with ==, != or ~",
				      node->value.text);
	if (node->operand.kind == OPERAND_INTEGER && node->value.source != VALUE_STATE)
		return filter_fail_at(expression, node->operand.column,
				      "%s is text: put quotes round what it should be", node->value.text);
	if (node->operand.kind == OPERAND_WORD && node->operand.value && node->operand.value->is_string)
		return filter_fail_at(expression, node->operand.column, "text can only be compared with a literal");
	if (is_equality(node) && !test->is_for_null && left->max_text && test->token_count > left->max_text)
		return filter_fail_at(expression, node->operand.column,
				      "this is longer than the %u bytes that are read of %s%s", left->max_text,
				      node->value.text, node->value.source == VALUE_COMM ? "" : ": raise --strlen");
	compare_state_by_label(table, node, test);
	return 0;
}

static bool depends_on_sign(const struct filter *node)
{
	if (node->operand.kind == OPERAND_INTEGER && node->operand.integer.is_negative)
		return true;
	return !is_equality(node) && node->op != OPERATOR_ANY_BITS;
}

static int fail_unknown_operand(struct filter_table *table, const struct filter *node, const label_list *labels)
{
	const char *expression = table->plan->request->filter_text, *name = node->value.text;

	if (labels->count)
		return filter_fail_at(expression, node->operand.column, "%s has no such enumerator; %s", name,
				      suggest_label(labels, node->operand.text, table->arena));
	return filter_fail_at(expression, node->operand.column,
			      "%s is a number, and this is no number, enumerator or value; for text, write str(%s)",
			      name, name);
}

static int check_number_comparison(struct filter_table *table, const struct filter *node, const struct pk_test *test)
{
	const char *expression = table->plan->request->filter_text;
	const struct slot *left = &table->slots->list.items[test->left_slot];
	const char *name = node->value.text;

	if (is_glob(node) && left->first_column.labels.count)
		return filter_fail_at(expression, node->op_column,
				      "%s is a number with names: compare it with one by ==, as in \"%s\"", name,
				      left->first_column.labels.items[left->first_column.labels.count - 1].name);
	if (is_glob(node))
		return filter_fail_at(expression, node->op_column, "%s is a number: for the text at it, write str(%s)",
				      name, name);
	const struct slot *right = test->right_slot == PK_NO_SLOT ? NULL : &table->slots->list.items[test->right_slot];

	if (right && !right->is_valid_somewhere) {
		if (!right->value || !right->value->operands[0] || !right->first_error)
			return fail_unknown_operand(table, node, &left->first_column.labels);
		error_restore(STATUS_BAD_INPUT, right->first_error);
		return -1;
	}
	if (!left->is_signed_somewhere && node->operand.kind == OPERAND_INTEGER &&
	    (node->operand.integer.is_negative || (node->op == OPERATOR_LESS && !test->operand)))
		log_warning("%s is unsigned, so it is never below zero; to read it as signed, write %s:s32 or %s:s64",
			    name, name, name);
	if (left->is_untyped_somewhere && depends_on_sign(node))
		warn_of_untyped(name);
	return 0;
}

int filter_table_check(struct filter_table *table)
{
	for (size_t row = 0; row < table->comparisons.count; row++) {
		const struct filter *node = table->comparisons.items[row];
		struct pk_test *test = &table->plan->tests.items[row];
		const struct slot *left = &table->slots->list.items[test->left_slot];

		if (left->kind == SLOT_IP_TEST)
			continue;
		if (left->is_text_somewhere || value_is_text(&node->value)) {
			if (check_text_comparison(table, node, test))
				return -1;
		}
		if (left->is_valid_somewhere && !left->is_text_somewhere && check_number_comparison(table, node, test))
			return -1;
		if (!left->is_valid_somewhere && left->first_error && !table->plan->watches_for_files) {
			error_restore(STATUS_BAD_INPUT, left->first_error);
			return -1;
		}
	}
	return 0;
}

/* Whether every way for the node to hold passes through a test of the function's name. */
static bool select_functions(struct filter_table *table, const struct filter *node, probe_list *probes)
{
	size_t count_before = probes->count;

	if (node->kind == FILTER_AND)
		return select_functions(table, node->left, probes) || select_functions(table, node->right, probes);
	if (node->kind == FILTER_OR) {
		if (select_functions(table, node->left, probes) && select_functions(table, node->right, probes))
			return true;
		probes->count = count_before;
		return false;
	}
	if (node->kind == FILTER_NOT || !names_a_function(node) || node->op == OPERATOR_NOT_EQUAL ||
	    node->op == OPERATOR_NOT_GLOB)
		return false;
	vec_push(table->arena, probes,
		 (struct probe_spec){
			 .text = node->operand.text, .kind = PROBE_KERNEL_FUNCTION, .name = node->operand.text });
	return true;
}

void filter_selected_functions(struct filter_table *table, probe_list *probes)
{
	if (table->plan->request->filter)
		select_functions(table, table->plan->request->filter, probes);
}
