/* What to read when a probe fires (a VALUE), and what to watch in a process (a VARIABLE). */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/vec.h"

#define MAX_ARGUMENTS 12
#define MAX_POINTER_HOPS 6
#define MAX_VALUE_STEPS 32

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
	VALUE_ADDRESS, /* only a variable: `address` */
};

enum step_kind {
	STEP_FIELD,	  /* .field */
	STEP_ARROW,	  /* ->field */
	STEP_INDEX,	  /* [index] */
	STEP_DEREFERENCE, /* a leading star, which binds as in C: `*a->b` is ->b and then the star */
};

struct value_step {
	enum step_kind kind;
	const char *field;
	int64_t index;
};

/* `V:u32` gives the type of what the whole path leads to. */
struct value_cast {
	uint8_t size; /* 1, 2, 4 or 8; 0 keeps the value's own type */
	bool is_signed;
	bool is_hex; /* :x8 to :x64, and :hex, which has no size */
};

struct value_spec {
	const char *text; /* as typed */
	enum value_source source;
	unsigned index;
	const char *name;
	const char *source_file; /* a variable's `file.c:`, or NULL */
	uint64_t address;
	VEC(struct value_step)
	steps; /* in the order in which they apply; only arguments, retval and variables have any */
	struct value_cast cast;

	bool is_string;			       /* str(V), or V:str */
	uint32_t length;		       /* str(V,16); otherwise 0 */
	const struct value_spec *length_value; /* str(V,arg1); otherwise NULL */
};

typedef VEC(struct value_spec) value_list;

/* `args.NAME` and `args->NAME` give VALUE_NAMED, even for a word such as `pid`. */
int value_parse(const char *text, struct arena *arena, struct value_spec *value);
/* Appends the values of a comma list. */
int value_list_parse(const char *text, struct arena *arena, value_list *values);
/* The source is VALUE_NAMED or VALUE_ADDRESS. */
int variable_parse(const char *text, struct arena *arena, struct value_spec *variable);

/*
 * Parses the value that starts at `*cursor`, a place inside `whole`, and moves the cursor past it.
 * An error shows `whole` with a caret.
 */
int value_scan(const char *whole, const char **cursor, struct arena *arena, struct value_spec *value);

/* Whether an argument of this name has to be spelled `args.NAME`. */
bool value_name_is_reserved(const char *name);
