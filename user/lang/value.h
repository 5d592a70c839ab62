/* What to read when a probe fires (a VALUE), and what to watch in a process (a VARIABLE): a tree with no types yet. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/vec.h"
#include "fetches.h"

#define MAX_ARGUMENTS 12
#define MAX_VALUE_NODES 128
#define MAX_VALUE_DEPTH 32
#define MAX_LISTED_VALUES 256
#define MAX_OPERANDS 2

enum value_source {
	VALUE_ARGUMENT, /* argN: `index` */
	VALUE_NAMED,	/* a declared argument, or a variable: `name` */
	VALUE_RETVAL,
	VALUE_DURATION,
	VALUE_PID,
	VALUE_TID,
	VALUE_CPU,
	VALUE_UID,
	VALUE_COMM,
	VALUE_IP,
	VALUE_STATE,
	VALUE_STACK,
	VALUE_ADDRESS, /* a watched variable that is given by its address: `number` */
	VALUE_NUMBER,

	/* These have operands. */
	VALUE_FIELD, /* V.name and V->name, which mean the same */
	VALUE_INDEX,
	VALUE_DEREFERENCE,
	VALUE_ADDRESS_OF,
	VALUE_NEGATION,
	VALUE_COMPLEMENT,
	VALUE_BINARY,	/* `operation` */
	VALUE_CAST,	/* `type` */
	VALUE_SUFFIXED, /* carries the second suffix of (V:u8):u32 */
	VALUE_CALL,	/* `name` */
};

/* The suffix of `V:u32`. Unlike a C cast, it says how many bytes to read. */
struct value_cast {
	uint8_t size; /* 1, 2, 4 or 8; 0 keeps the value's own type */
	bool is_signed;
	bool is_hex; /* :x8 to :x64, and :hex, which has no size */
};

/* The type in a cast: NAME, then stars, then [N] or (*)[N]. */
struct type_spec {
	const char *name; /* its words, without const and volatile: "struct stat", "unsigned long" */
	unsigned stars;
	uint32_t array_length; /* or 0 */
	bool points_to_array;
};

/* What C needs to give a literal its type. */
struct number_form {
	bool is_decimal, is_unsigned;
	uint8_t longs; /* the Ls in its suffix */
};

struct value_spec {
	const char *text;	 /* as typed */
	const char *column_name; /* of NAME=VALUE; otherwise NULL */
	enum value_source source;
	const struct value_spec *operands[MAX_OPERANDS];

	unsigned index;
	const char *name;
	const char *source_file; /* a variable's `file.c:`, or NULL */
	bool is_only_argument;	 /* args.NAME */
	bool is_only_variable;	 /* ::NAME and file.c:NAME */
	uint64_t number;
	struct number_form form;
	enum pk_operation operation;
	struct type_spec type;
	struct value_cast cast;

	bool is_string;	 /* a call that gives text */
	uint32_t length; /* its second operand, if that is a literal; otherwise 0 */

	/* For errors: the option's text, which may be NULL, and the offsets in it of this value and of its operator. */
	const char *whole;
	size_t start, caret;
	bool is_bracketed;
	/* `(x) * y` is a cast if x is a type, and a product if it is a value. The parser guessed which. */
	bool is_guess;
};

typedef VEC(struct value_spec) value_list;

int value_parse(const char *text, struct arena *arena, struct value_spec *value);
/* Appends the values of a comma list, each of which may be NAME=VALUE. */
int value_list_parse(const char *text, struct arena *arena, value_list *values);
/* Here every name is a variable's, and a lone number is a variable's address. */
int variable_parse(const char *text, struct arena *arena, struct value_spec *variable);

/*
 * Parses the value that starts at `*cursor`, a place inside `whole`, and moves the cursor past it, or to the mistake.
 * An error shows `whole` with a caret.
 */
int value_scan(const char *whole, const char **cursor, struct arena *arena, struct value_spec *value);
/* Parses a value or a variable again, with the opposite guess for each of these names. NULL on error. */
const struct value_spec *value_reparse(const struct value_spec *value, bool is_variable, const string_list *misjudged,
				       struct arena *arena);

/* Whether the value or any part of it has this source. */
bool value_uses(const struct value_spec *value, enum value_source source);
/* Whether it is a call of after(), which is read at a span's end. */
bool value_is_after(const struct value_spec *value);
/* Whether it is text whatever the types turn out to be, and whether it is with some types. */
bool value_is_text(const struct value_spec *value);
bool value_may_be_text(const struct value_spec *value);
/* What output calls it. */
const char *value_column_name(const struct value_spec *value);

/* Puts a caret for this value under the first line of the current error. Gives -1. */
int value_blame(const struct value_spec *value);

/* Whether an argument of this name has to be spelled `args.NAME`. */
bool value_name_is_reserved(const char *name);
