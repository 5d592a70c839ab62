/* Works out a value's tree at one place: gives each part a type, and the fetch and steps that BPF will run for it. */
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
};

struct evaluation evaluation_begin(const struct value_scope *scope);
/* For a whole value. An error has a caret. */
int evaluate_whole(struct evaluation *evaluation, const struct value_spec *value, struct access *access);
/* For a part of one. */
int evaluate(struct evaluation *evaluation, const struct value_spec *value, struct access *access);
/* Gives the current error a caret at this value, unless it has one. Gives -1. */
int evaluation_blame(struct evaluation *evaluation, const struct value_spec *value);
