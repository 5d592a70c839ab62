/* How to read the events and the totals. A running trace has it from its plan, and a pinned one from its meta map. */
#pragma once

#include "base/type.h"
#include "probekit/pinned.h"

/* Rows of this probe are time off the CPU: `sum` is in nanoseconds, and `count` is the number of waits. */
#define OFF_CPU_PROBE "off-cpu"

/* How a value is shown. One value can have another type at each probe. */
struct column {
	bool is_known;
	enum probekit_style style;
	label_list labels;
	bool is_kernel_code; /* its addresses are shown by name; a pin keeps only the numbers */
};

struct schema_key {
	const char *name;
	uint32_t offset, size;
};

struct schema_measure {
	const char *name; /* NULL if it was not asked for */
	enum probekit_style style;
};

struct schema_probe {
	const char *name;
	bool is_skipped;	   /* it could not be attached, so a count of 0 would be false */
	uint32_t partial;	   /* of enum probekit_partial */
	const char *needed_option; /* without which the program never fires this marker; else NULL */
	struct column keys[PROBEKIT_MAX_KEYS];
};

struct schema_profile {
	const char *event; /* NULL unless the totals are a profile */
	bool is_clock, has_off_cpu, has_stack, is_by_stack;
	uint64_t sample_ns;
};

/* A value that an event shows. */
struct shown_value {
	uint8_t slot;
	struct column column;
};

/* What the events of a site show. */
struct view {
	bool is_return;	  /* it is stored as a span, but was asked for as the return alone */
	bool may_overlap; /* its spans need not nest within their thread */
	string_list names;
	VEC(struct shown_value) values;
};

/* How to read a record, besides its view. A slot that records lack is PK_NO_SLOT. A pin has no records. */
struct record_layout {
	bool streams;	/* a hit that is sent to be totalled is then sent again, to be shown */
	bool has_graph; /* spans are the calls of call trees */
	uint8_t stack_slot;

	/* For hits that user space totals, by the same rules as BPF, because only it can unwind their stacks. */
	uint8_t key_slots[PROBEKIT_MAX_KEYS], sum_slot, hist_slot;
	uint32_t max_rows;
	bool drops_stack_when_full; /* a new row then keeps its other keys, and loses the one at `stack_key` */
	uint8_t stack_key;
};

struct schema {
	VEC(struct schema_probe) probes;
	struct schema_key keys[PROBEKIT_MAX_KEYS];
	uint32_t key_count, key_size;
	struct schema_measure sum, hist;
	struct schema_profile profile;
	bool has_unfinished; /* spans that never ended are reported too */
	VEC(struct view) views;
	struct record_layout records;
};

/* `probe` may be PROBEKIT_EVERY_PROBE. */
static inline void schema_mark_partial(struct schema *schema, uint32_t probe, enum probekit_partial reason)
{
	if (probe < schema->probes.count)
		schema->probes.items[probe].partial |= reason;
	for (size_t i = 0; probe == PROBEKIT_EVERY_PROBE && i < schema->probes.count; i++)
		schema->probes.items[i].partial |= reason;
}

/* A probe that was skipped altogether has no rows to mark. */
static inline uint32_t schema_partial_reasons(const struct schema_probe *probe)
{
	return probe->is_skipped ? 0 : probe->partial;
}
