#include "report/key_filter.h"

#include <fnmatch.h>
#include <string.h>
#include <sys/param.h>

#include "base/error.h"
#include "base/match.h"
#include "base/text.h"
#include "report/cells.h"

static bool equal_but_for_blanks(const char *left, const char *right)
{
	for (;; left++, right++) {
		left += strspn(left, " \t");
		right += strspn(right, " \t");
		if (*left != *right || !*left)
			return *left == *right;
	}
}

int key_position(const struct table_shape *shape, const char *name)
{
	for (size_t i = 0; i < shape->key_count; i++)
		if (equal_but_for_blanks(shape->key_names[i], name))
			return (int)i;
	return -1;
}

int hint_at_keys(const struct table_shape *shape, const char *name)
{
	struct near_matches near = { .wanted = name };
	struct arena arena = { 0 };
	const char *keys = "";

	for (size_t i = 0; i < shape->key_count; i++) {
		near_matches_offer(&near, shape->key_names[i]);
		keys = arena_printf(&arena, "%s%s, ", keys, shape->key_names[i]);
	}
	error_hint("%sit has only: %sprobe", near_matches_question(&near, &arena), keys);
	arena_free(&arena);
	return -1;
}

static int check_node(struct key_filter *filter, const struct filter *node)
{
	if (!node)
		return 0;
	if (node->kind != FILTER_COMPARISON)
		return check_node(filter, node->left) ?: check_node(filter, node->right);
	int key = key_position(&filter->shape, node->value.text);

	filter->used_keys |= key < 0 ? 0 : 1U << key;
	if (key >= 0 || text_equals(node->value.text, "probe"))
		return 0;
	filter_fail_at(filter->text, node->column, "%s was not recorded", node->value.text);
	return hint_at_keys(&filter->shape, node->value.text);
}

int key_filter_check(struct key_filter *filter)
{
	return check_node(filter, filter->filter);
}

static enum verdict verdict_of(bool holds)
{
	return holds ? VERDICT_TRUE : VERDICT_FALSE;
}

static bool is_glob(const struct filter *node)
{
	return node->op == OPERATOR_GLOB || node->op == OPERATOR_NOT_GLOB;
}

static bool is_negated(const struct filter *node)
{
	return node->op == OPERATOR_NOT_EQUAL || node->op == OPERATOR_NOT_GLOB;
}

static bool suits_text(const struct filter *node)
{
	return is_glob(node) || node->op == OPERATOR_EQUAL || node->op == OPERATOR_NOT_EQUAL;
}

/* A text that was cut equals nothing, but a pattern is tried on as much as there is. */
static bool text_matches(const struct filter *node, const char *text, bool is_cut)
{
	return is_glob(node) ? fnmatch(node->operand.text, text, 0) == 0
			     : !is_cut && text_equals(node->operand.text, text);
}

static bool any_frame_matches(const struct filter *node, const struct stack *stack)
{
	for (size_t i = 0; i < stack->count; i++)
		if (stack->frames[i].function && text_matches(node, stack->frames[i].function, false))
			return true;
	return false;
}

static enum verdict test_text(const struct key_filter *filter, const struct filter *node, const struct cell *cell)
{
	if (!suits_text(node)) {
		filter_fail_at(filter->text, node->op_column, "%s is text: compare it with ==, != or ~",
			       node->value.text);
		return VERDICT_ERROR;
	}
	return verdict_of(is_negated(node) != (cell->kind == CELL_STACK
						       ? any_frame_matches(node, cell->stack)
						       : text_matches(node, cell->text, cell->is_cut)));
}

static enum verdict test_order(enum filter_operator op, int order)
{
	switch (op) {
	case OPERATOR_LESS:
		return verdict_of(order < 0);
	case OPERATOR_LESS_EQUAL:
		return verdict_of(order <= 0);
	case OPERATOR_GREATER:
		return verdict_of(order > 0);
	case OPERATOR_GREATER_EQUAL:
		return verdict_of(order >= 0);
	default:
		return verdict_of((order == 0) == (op == OPERATOR_EQUAL));
	}
}

static long double real_of(const struct cell *cell)
{
	return cell->kind == CELL_REAL ? cell->real : (long double)cell->integer;
}

static enum verdict compare_numbers(enum filter_operator op, const struct cell *left, const struct cell *right)
{
	if (right->kind != CELL_INTEGER && right->kind != CELL_REAL)
		return VERDICT_UNKNOWN;
	if (left->kind == CELL_INTEGER && right->kind == CELL_INTEGER)
		return op == OPERATOR_ANY_BITS ? verdict_of(left->integer & right->integer)
					       : test_order(op, ORDER_OF(left->integer, right->integer));
	if (op == OPERATOR_ANY_BITS || __builtin_isunordered(real_of(left), real_of(right)))
		return VERDICT_UNKNOWN;
	return test_order(op, ORDER_OF(real_of(left), real_of(right)));
}

/* A recording has only the enumerators that came up, so another word is one that this value is not. */
static enum verdict test_number(const struct key_filter *filter, const struct filter *node, const struct row *row,
				const struct cell *cell)
{
	const struct filter_operand *operand = &node->operand;
	int other_key = operand->kind == OPERAND_WORD ? key_position(&filter->shape, operand->text) : -1;
	bool has_names = cell->text || cell->style == PROBEKIT_LABELLED || cell->style == PROBEKIT_FLAGS;
	struct cell number = { CELL_INTEGER, .integer = operand->integer.magnitude };

	if (operand->kind != OPERAND_INTEGER && has_names && other_key < 0 && suits_text(node))
		return verdict_of(is_negated(node) != (cell->text && text_matches(node, cell->text, false)));
	if (operand->kind == OPERAND_INTEGER && !is_glob(node)) {
		number.integer *= operand->integer.is_negative ? -1 : 1;
		return compare_numbers(node->op, cell, &number);
	}
	if (other_key >= 0 && !is_glob(node))
		return compare_numbers(node->op, cell, &row->keys[other_key]);
	filter_fail_at(filter->text, operand->column, "%s is a number: compare it with a number%s", node->value.text,
		       has_names ? ", or by ==, != or ~ with a name" : ", or with another key");
	return VERDICT_ERROR;
}

static enum verdict test_comparison(const struct key_filter *filter, const struct filter *node, const struct row *row)
{
	int key = key_position(&filter->shape, node->value.text);
	struct cell probe = cell_from_text(row->probe, strlen(row->probe), false);
	const struct cell *cell = key < 0 ? &probe : row->keys ? &row->keys[key] : NULL;

	if (!cell || cell->kind == CELL_UNREADABLE || cell->kind == CELL_NULL)
		return VERDICT_UNKNOWN;
	if (cell->kind == CELL_TEXT || cell->kind == CELL_STACK)
		return test_text(filter, node, cell);
	return test_number(filter, node, row, cell);
}

static enum verdict test_node(const struct key_filter *filter, const struct filter *node, const struct row *row)
{
	if (node->kind == FILTER_COMPARISON)
		return test_comparison(filter, node, row);
	enum verdict left = test_node(filter, node->left, row);

	if (left == VERDICT_ERROR)
		return left;
	if (node->kind == FILTER_NOT)
		return left == VERDICT_UNKNOWN ? left : verdict_of(left == VERDICT_FALSE);
	enum verdict right = test_node(filter, node->right, row);

	return node->kind == FILTER_AND || right == VERDICT_ERROR ? MIN(left, right) : MAX(left, right);
}

enum verdict key_filter_test(const struct key_filter *filter, const struct row *row)
{
	return filter->filter ? test_node(filter, filter->filter, row) : VERDICT_TRUE;
}
