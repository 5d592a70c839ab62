/* Gives a slot to each value that the request names, once, however often it is named. */
#pragma once

#include "plan/plan.h"

enum slot_kind {
	SLOT_VALUE,
	SLOT_OPERAND, /* a word or string in the filter, which is a number where it names an enumerator or a value */
	SLOT_IP_TEST, /* whether the function's name matches */
	SLOT_WEIGHT,
	SLOT_CARRIED, /* a part of a value, which a span's start reads for its end: the arg0 of retval - arg0 */
};

enum slot_purpose {
	FOR_SHOWING = 1 << 0,
	FOR_KEY = 1 << 1,
	FOR_ARITHMETIC = 1 << 2, /* a sum or a histogram */
	FOR_FILTER = 1 << 3,
};

/* A value that was asked for. It has the same slot in the events of every probe. */
struct slot {
	enum slot_kind kind;
	unsigned purposes;
	const struct value_spec *value;
	const struct filter *comparison;
	uint8_t related; /* the slot of an operand's left side */

	/* What the sites have made of it so far. */
	bool is_valid_somewhere, is_text_somewhere, is_signed_somewhere, is_untyped_somewhere;
	struct column first_column;
	const char *first_error;
	uint32_t max_text;
};

struct printed {
	const char *name;
	uint8_t slot;
};

struct slots {
	struct arena *arena;
	struct plan *plan;
	VEC(struct slot) list;
	uint8_t of_keys[PROBEKIT_MAX_KEYS];
	VEC(struct printed) printed;
};

/* For the keys, measures and printed values. The filter adds its own. */
int slots_collect(struct slots *slots);
/* Each gives the slot, or -1. */
int slot_for_value(struct slots *slots, const struct value_spec *value, enum slot_purpose purpose);
int slot_add(struct slots *slots, struct slot slot);
/* Adds the slots that carry the parts of a value from a span's start to its end. */
int slots_carry(struct slots *slots, const struct value_spec *value);
int slot_of_source(const struct slots *slots, enum value_source source);
/* Whether a value cannot be known until its span has ended. */
bool value_comes_at_end(const struct request *request, const struct value_spec *value);
/* Fails for a value that no probe has. */
int slots_check(struct slots *slots);
