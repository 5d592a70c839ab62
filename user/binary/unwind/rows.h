/* Ranges of a file's code, each with the rule by which BPF finds the caller from there. */
#pragma once

#include "base/hashmap.h"
#include "binary/elf/binary.h"
#include "unwind_tables.h"

struct unwind_row {
	uint64_t start; /* a link-time address */
	uint32_t size;	/* where rows overlap, the one that starts later holds */
	uint32_t rule;	/* its index in `rules` */
};

/* A zeroed one is empty. */
struct unwind_rows {
	struct unwind_row *items;
	size_t count, capacity;
	VEC(struct pk_unwind_rule) rules; /* each once */
	struct hashmap rule_indexes;
	struct arena arena;
};

struct address_range {
	uint64_t start, end;
};

typedef VEC(struct address_range) range_list;

void unwind_rows_add(struct unwind_rows *rows, uint64_t start, uint64_t end, struct pk_unwind_rule rule);
void unwind_rows_sort(struct unwind_rows *rows);
/* Of sorted rows. NULL where there is none. */
const struct pk_unwind_rule *unwind_rows_find(const struct unwind_rows *rows, uint64_t address);
/* Sorts the rows, and lists the parts of the file's code that they leave out. The list is in their arena. */
range_list unwind_rows_gaps(struct unwind_rows *rows, const struct binary *file);
void unwind_rows_free(struct unwind_rows *rows);

static inline struct pk_unwind_rule rule_of_kind(enum pk_rule_kind kind)
{
	return (struct pk_unwind_rule){ .kind = kind };
}

/* PK_SAVED_LOST if the offset does not fit. */
struct pk_saved saved_at(enum pk_saved_place place, int64_t offset);
/* The CFA is a register plus the offset, and the return address is where a call leaves it. Nothing else is saved. */
struct pk_unwind_rule rule_after_call(const struct arch *arch, uint8_t base, int32_t cfa_offset);
