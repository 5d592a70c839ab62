/* A filter expression as a tree. Types are not known here: the planner checks them, and points at the columns. */
#pragma once

#include "lang/caret.h"
#include "lang/number.h"
#include "lang/value.h"

#define MAX_FILTER_COMPARISONS 64
#define MAX_FILTER_DEPTH 64

enum filter_operator {
	OPERATOR_EQUAL,
	OPERATOR_NOT_EQUAL,
	OPERATOR_LESS,
	OPERATOR_LESS_EQUAL,
	OPERATOR_GREATER,
	OPERATOR_GREATER_EQUAL,
	OPERATOR_ANY_BITS, /* & */
	OPERATOR_GLOB,	   /* ~ */
	OPERATOR_NOT_GLOB, /* !~ */
};

enum operand_kind {
	OPERAND_INTEGER,
	OPERAND_STRING,
	OPERAND_WORD, /* unquoted: text, a function's name, an enumerator or another value */
};

struct filter_operand {
	enum operand_kind kind;
	size_t column;
	const char *text;		/* a string with its escapes undone (never a NUL inside); otherwise as typed */
	struct integer integer;		/* a duration is in ns, and 0644 is octal, as in C and ftrace */
	bool is_duration;		/* the integer had a unit */
	const struct value_spec *value; /* a word that also reads as a VALUE; otherwise NULL */
};

enum filter_kind {
	FILTER_COMPARISON,
	FILTER_AND,
	FILTER_OR,
	FILTER_NOT,
};

/* Columns are offsets in bytes into the expression. */
struct filter {
	enum filter_kind kind;
	size_t column;			   /* of a comparison's value; otherwise of the operator */
	const struct filter *left, *right; /* NOT has only `left` */

	struct value_spec value;
	enum filter_operator op;
	size_t op_column;
	struct filter_operand operand;
};

/* A lone value becomes `value != 0`; `5 < x` becomes `x > 5`; `(x & 4) == 0` becomes `!(x & 4)`. NULL on error. */
const struct filter *filter_parse(const char *expression, struct arena *arena);
