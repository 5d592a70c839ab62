/* Finds the rule for an offset in a file's table. */
#pragma once

#include "stack/table/walk_state.h"

ARRAY(table_rules, struct pk_unwind_rule);
MAP(table_pages, HASH, sizeof(__u32), sizeof(struct pk_table_page), BPF_F_NO_PREALLOC);
/* An entry is one word, so CPUs share it with no lock. Tables never change, so it never goes stale. */
ARRAY(rule_cache, __u64);

#define CACHE_TAG(root, offset) ((__u64)(root) << 32 | (offset))
#define CACHED_RULE_BITS 16
#define IS_LEAF_VALUE (1 << 16)

/* Gives the value of the page's row for the offset, with IS_LEAF_VALUE if it is a rule. */
GLOBAL int pk_search_page(__u32 number, __u32 offset)
{
	const struct pk_table_page *page = settings.has_unwind_tables ? element(&table_pages, number) : NULL;
	__u64 row = 0;

	if (!page)
		return IS_LEAF_VALUE | PK_RULE_UNKNOWN;
		/* Unused rows start at the highest offset. With no branch, the verifier has one path to check, not a
		 * thousand. */
#pragma unroll
	for (__u64 left = PK_PAGE_ROWS; left > 1; left -= left / 2) {
		__u64 is_reached = ((__u64)page->starts[row + left / 2] - offset - 1) >> 63;

		barrier_var(is_reached);
		row += is_reached * (left / 2);
	}
	return page->values[row] | (page->is_leaf ? IS_LEAF_VALUE : 0);
}

static __always_inline __u32 rule_number_at(const struct code *code, __u64 address)
{
	__u32 offset = address - code->base, found = code->file.root;

	if (found == PK_NO_PAGE)
		return code->file.rule;
	__u64 tag = CACHE_TAG(found, offset);
	volatile __u64 *cached = element(&rule_cache, tag * 0x9e3779b97f4a7c15ULL >> (64 - PK_RULE_CACHE_BITS));

	if (!cached)
		return PK_RULE_UNKNOWN;
	__u64 entry = *cached;

	if (entry >> CACHED_RULE_BITS == tag)
		return (__u16)entry;
#pragma unroll
	for (int level = 0; level < PK_MAX_TABLE_HEIGHT; level++)
		if (!(found & IS_LEAF_VALUE))
			found = pk_search_page(found, offset);
	*cached = tag << CACHED_RULE_BITS | (__u16)found;
	return (__u16)found;
}
