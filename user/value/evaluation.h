/* Where a value is read, and what has been worked out of it so far. evaluate.c and its helpers share this. */
#pragma once

#include "probe/sites.h"
#include "value/access.h"

/* A part of a value that a span's start has read into a slot, for its end to use. */
struct carried {
	const char *text;
	struct access access;
};

typedef VEC(struct carried) carried_list;

/* Where a value is read. */
struct value_scope {
	struct finder *finder;
	struct sites *sites;
	struct point *point;	     /* NULL for a watched variable */
	const struct point *end;     /* of the span that starts here, if it is known */
	const carried_list *carried; /* at a span's end; else NULL */
};

/* Of one value. */
struct evaluation {
	struct value_scope scope;
	struct arena *arena;
	struct steps steps;
	unsigned pointer_size;	   /* of the program that the last name was in */
	const char *untyped_count; /* a length that is all 64 bits of a register */
	bool has_caret;		   /* the error already says where it is */
	bool is_in_definition;	   /* of one of the values of --app */
	/* evaluate_whole(), for a name that stands for another value. */
	int (*evaluate_definition)(struct evaluation *, const struct value_spec *, struct access *);
};

/* A function's call, whose operands have been worked out. */
struct call {
	const struct value_spec *spec;
	struct access *length; /* NULL if it has no second operand */
};

/* Gives the current error a caret at this value, unless it has one. Gives -1. */
int evaluation_blame(struct evaluation *evaluation, const struct value_spec *value);
