/*
 * The variants of the BPF driver (bpf/driver.h) that are compiled for uprobes.
 *
 * Against Spectre, a kernel may make every function return mispredict, and then the calls between stages cost more than
 * the stages' work. Code that the verifier removes also takes time to load. So besides the full driver there are small
 * variants, which leave out some features and inline the rest.
 *
 * The driver asks pk_needs() whether to run a feature, and the loader asks it which variant will do, so the loader
 * cannot choose one that lacks something. A stage that is not listed here is in every variant.
 */
#pragma once

#include <stdbool.h>

#include "tables.h"

/* The most fetches at a site, and rows in the filter, that are inlined. */
#define PK_MAX_INLINED_STEPS 8

enum pk_feature {
	PK_FEATURE_SPANS = 1 << 0,
	PK_FEATURE_GATES = 1 << 1,
	PK_FEATURE_STATE = 1 << 2,
	PK_FEATURE_STACKS = 1 << 3,
	PK_FEATURE_WAITS = 1 << 4,
	PK_FEATURE_HOLDS = 1 << 5,
	PK_FEATURE_LONG_LISTS = 1 << 6, /* of fetches or filter rows, or converted text: these are run by calls */
	PK_FEATURE_UNFINISHED = 1 << 12,
};

/* Each is the set of features that it has. */
enum pk_variant {
	PK_VARIANT_EVENTS = 0,
	PK_VARIANT_SPANS = PK_FEATURE_SPANS,
	PK_VARIANT_FULL = 0xffff,
};

static inline __attribute__((always_inline)) bool pk_needs(const volatile struct pk_settings *given,
							   enum pk_feature feature)
{
	switch (feature) {
	case PK_FEATURE_SPANS:
		return given->has_spans;
	case PK_FEATURE_GATES:
		return given->has_switch || given->has_within;
	case PK_FEATURE_STATE:
		return given->part_count || given->has_marks;
	case PK_FEATURE_STACKS:
		return given->stacks != PK_STACKS_NONE;
	case PK_FEATURE_WAITS:
		return given->has_off_cpu;
	case PK_FEATURE_UNFINISHED:
		return given->unfinished;
	case PK_FEATURE_HOLDS:
		return given->has_holds;
	case PK_FEATURE_LONG_LISTS:
		return given->max_fetches > PK_MAX_INLINED_STEPS || given->test_count > PK_MAX_INLINED_STEPS ||
		       given->converters;
	}
	return false;
}

static inline bool pk_variant_suffices(enum pk_variant variant, const struct pk_settings *given)
{
	for (unsigned feature = 1; feature & PK_VARIANT_FULL; feature <<= 1)
		if (!(variant & feature) && pk_needs(given, feature))
			return false;
	return true;
}
