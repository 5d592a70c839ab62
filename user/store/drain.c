#include "store/drain.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "output/buffer.h"
#include "report/totals.h"

#define LONGEST_WAIT_NS (100 * NS_PER_MS)
#define PAUSE_US 50

struct draining {
	struct drain *drain;
	struct table *table;
	uint8_t generation;
	struct buffer keys, bucket_keys; /* of the entries to delete */
	VEC(struct probekit_total) totals;
	struct hashmap buckets_by_row, rows_by_key;
	struct arena arena;
};

static bool retired_hits_have_ended(const struct drain *drain)
{
	uint64_t ended = __atomic_load_n(&drain->control->hits_ended[drain->retired & 1], __ATOMIC_ACQUIRE);

	return ended / PK_ONE_HIT == drain->retired / PK_ONE_HIT;
}

static bool await_retired_hits(const struct drain *drain)
{
	for (uint64_t deadline = monotonic_ns() + LONGEST_WAIT_NS; !retired_hits_have_ended(drain); usleep(PAUSE_US))
		if (monotonic_ns() > deadline)
			return false;
	return true;
}

static void note_row(void *context, const void *key, const void *total)
{
	struct draining *draining = context;

	if ((((const struct probekit_key_head *)key)->other & PK_ODD_GENERATION) != draining->generation)
		return;
	put_bytes(&draining->keys, key, draining->drain->reader->schema->key_size);
	const struct probekit_total *kept =
		vec_push(&draining->arena, &draining->totals, *(const struct probekit_total *)total);

	if (draining->drain->reader->maps.buckets >= 0)
		*hashmap_slot(&draining->buckets_by_row, &kept->row, sizeof(kept->row)) =
			arena_new(&draining->arena, bucket_list);
}

static void note_bucket(void *context, const void *key, const void *count)
{
	struct draining *draining = context;
	const struct probekit_bucket_key *place = key;
	bucket_list *buckets = hashmap_get(&draining->buckets_by_row, &place->row, sizeof(place->row));

	if (!buckets)
		return;
	put_bytes(&draining->bucket_keys, place, sizeof(*place));
	vec_push(&draining->arena, buckets, (struct bucket){ (int32_t)place->bucket, *(const uint64_t *)count });
}

static int delete_keys(int map, const struct buffer *keys, size_t key_size)
{
	uint32_t count = (uint32_t)(keys->used / key_size);

	if (count && bpf_map_delete_batch(map, keys->data, &count, NULL))
		return fail_system("cannot take the results from the kernel: %s", strerror(errno));
	return 0;
}

/*
 * Each process has its own number for a stack, so a server's workers give many entries that are one row. Finding a row
 * by the names of its frames is slow. So each stack's number in the key is replaced by the address of its named copy,
 * which equal stacks share, and the row is remembered under that key.
 */
static void add_entry(struct draining *draining, char *key, const struct probekit_total *total)
{
	const struct map_reader *reader = draining->drain->reader;
	const struct schema *schema = reader->schema;
	struct probekit_key_head *head = (struct probekit_key_head *)key;
	const bucket_list *buckets = hashmap_get(&draining->buckets_by_row, &total->row, sizeof(total->row));
	struct cell cells[PROBEKIT_MAX_KEYS];
	struct row row;

	head->other &= ~PK_ODD_GENERATION;
	if (!map_reader_row(reader, key, total, buckets, cells, &row, &draining->arena))
		return;
	for (uint32_t i = 0; row.keys && i < schema->key_count; i++) {
		if (cells[i].style != PROBEKIT_STACK)
			continue;
		memcpy(key + schema->keys[i].offset, &(uint64_t){ (uintptr_t)cells[i].stack }, sizeof(uint64_t));
		draining->drain->stacks_lost += cells[i].stack ? 0 : row.count;
	}
	void **known = hashmap_slot(&draining->rows_by_key, key, schema->key_size);

	if (*known)
		row_add(*known, &row, schema->hist.name, &draining->table->arena);
	else
		*known = table_add(draining->table, &row);
}

static int take_retired_rows(struct drain *drain, struct table *table)
{
	struct draining draining = { drain, table, .generation = drain->retired & 1 ? PK_ODD_GENERATION : 0 };
	const struct result_maps *maps = &drain->reader->maps;
	size_t key_size = drain->reader->schema->key_size;
	int failed = result_map_visit(maps->totals, note_row, &draining) ||
		     (maps->buckets >= 0 && result_map_visit(maps->buckets, note_bucket, &draining)) ||
		     delete_keys(maps->totals, &draining.keys, key_size) ||
		     delete_keys(maps->buckets, &draining.bucket_keys, sizeof(struct probekit_bucket_key));

	if (!failed)
		__atomic_fetch_sub(&drain->control->rows, draining.totals.count, __ATOMIC_RELAXED);
	for (size_t i = 0; !failed && i < draining.totals.count; i++)
		add_entry(&draining, draining.keys.data + i * key_size, &draining.totals.items[i]);
	buffer_free(&draining.keys);
	buffer_free(&draining.bucket_keys);
	hashmap_free(&draining.buckets_by_row);
	hashmap_free(&draining.rows_by_key);
	arena_free(&draining.arena);
	return failed ? -1 : 0;
}

static int finish_retired(struct drain *drain, struct table *table)
{
	if (!drain->has_retired || !await_retired_hits(drain))
		return 0;
	drain->has_retired = false;
	drain->control->hits_ended[drain->retired & 1] = 0;
	/* Going through an empty map takes as long as through a full one. */
	return drain->retired >= PK_ONE_HIT ? take_retired_rows(drain, table) : 0;
}

int drain_totals(struct drain *drain, struct table *table)
{
	if (finish_retired(drain, table))
		return -1;
	if (drain->has_retired)
		return 0;
	uint64_t next = ~__atomic_load_n(&drain->control->hits_begun, __ATOMIC_RELAXED) & 1;

	drain->retired = __atomic_exchange_n(&drain->control->hits_begun, next, __ATOMIC_SEQ_CST);
	drain->has_retired = true;
	int failed = finish_retired(drain, table);

	drain->awaits_reading &= drain->has_retired;
	return failed;
}

struct stack_listing {
	const struct map_reader *reader;
	struct buffer named_ids, part_ids; /* a part of a deep stack has no names of its own */
};

static void name_and_list(void *context, const void *id, const void *value __attribute__((unused)))
{
	struct stack_listing *listing = context;
	struct cell cell = map_reader_cell(listing->reader, &(struct column){ .style = PROBEKIT_STACK },
					   *(const uint64_t *)id, false);

	put_bytes(cell.stack ? &listing->named_ids : &listing->part_ids, id, sizeof(uint64_t));
}

/* Gives how many stacks it deleted. The parts go last, as a stack that is stored meanwhile may refer to one. */
static size_t name_and_make_room(const struct map_reader *reader, size_t most)
{
	struct stack_listing all = { .reader = reader }, later = { .reader = reader };
	int map = reader->maps.stacks;

	result_map_visit_keys(map, sizeof(uint64_t), name_and_list, &all);
	size_t count = (all.named_ids.used + all.part_ids.used) / sizeof(uint64_t);
	bool is_due = count > most && delete_keys(map, &all.named_ids, sizeof(uint64_t)) == 0;

	if (is_due && all.part_ids.used) {
		result_map_visit_keys(map, sizeof(uint64_t), name_and_list, &later);
		(void)delete_keys(map, &all.part_ids, sizeof(uint64_t));
	}
	buffer_free(&all.named_ids);
	buffer_free(&all.part_ids);
	buffer_free(&later.named_ids);
	buffer_free(&later.part_ids);
	return is_due ? count : 0;
}

/*
 * BPF never reads a stored stack, and stores it again if it is gone. So a stack that has been named can be deleted at
 * any time. Its names must then last until the rows that have its number are read, and so they are kept for two ages.
 */
void drain_stacks(struct drain *drain)
{
	struct map_reader *reader = drain->reader;

	drain->named += name_and_make_room(reader, drain->most_in_kernel);
	if (drain->named < drain->most_named || drain->awaits_reading)
		return;
	stack_cache_free(reader->older_stacks);
	reader->older_stacks = reader->stacks;
	reader->stacks = stack_cache_new(SIZE_MAX);
	drain->named = 0;
	drain->awaits_reading = true;
}
