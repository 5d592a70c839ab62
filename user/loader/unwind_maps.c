#include "loader/unwind_maps.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/error.h"
#include "probekit.skel.h"

/* A hash map takes each value from a small reserve, which the kernel refills a moment later. */
#define UPDATE_TRIES 100
#define REFILL_US 100

/* One level of a table's tree. */
struct level {
	uint32_t *starts;
	uint16_t *values;
	size_t count;
};

int unwind_maps_open(struct unwind_maps *maps, struct loader *loader)
{
	*maps = (struct unwind_maps){ .files = loader->maps.table_files,
				      .pages = loader->maps.table_pages,
				      .rules = loader->maps.table_rules,
				      .page_room = loader->table_page_room,
				      .identify = programs_get(&loader->programs, PROGRAM_IDENTIFY_FILE),
				      .identified = &loader->kept.globals->identified_file };
	for (; maps->rule_count < PK_RULE_ORDINARY; maps->rule_count++) {
		struct pk_unwind_rule rule = rule_of_kind(maps->rule_count);

		if (bpf_map_update_elem(maps->rules, &maps->rule_count, &rule, BPF_ANY))
			return fail_system("cannot store a rule for unwinding: %s", strerror(errno));
	}
	return maps->identify < 0 ? -1 : 0;
}

void unwind_maps_close(struct unwind_maps *maps)
{
	hashmap_free(&maps->rule_numbers);
	arena_free(&maps->arena);
}

bool unwind_maps_identify(const struct unwind_maps *maps, int fd, struct pk_file_keys *keys)
{
	void *page = mmap(NULL, 1, PROT_READ, MAP_PRIVATE, fd, 0);
	uint64_t address = (uintptr_t)page;
	LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = &address, .ctx_size_in = sizeof(address));

	*keys = (struct pk_file_keys){ 0 };
	if (page == MAP_FAILED)
		return false;
	/* The look-up fails if our other thread is changing the mappings just then. */
	for (int try = 0; try < UPDATE_TRIES && !keys->key && !bpf_prog_test_run_opts(maps->identify, &run); try++)
		*keys = *maps->identified;
	munmap(page, 1);
	return keys->key != 0;
}

static int update(int map, const void *key, const void *value)
{
	for (int try = 0; bpf_map_update_elem(map, key, value, BPF_ANY); try++) {
		if (errno != ENOMEM || try == UPDATE_TRIES)
			return fail_system("%s", errno == E2BIG ? "too many files have tables" : strerror(errno));
		usleep(REFILL_US);
	}
	return 0;
}

int unwind_maps_add_file(const struct unwind_maps *maps, uint64_t key, const struct pk_table_file *file)
{
	return update(maps->files, &key, file);
}

static uint16_t number_of_rule(struct unwind_maps *maps, const struct pk_unwind_rule *rule)
{
	if (rule->kind < PK_RULE_ORDINARY)
		return rule->kind;
	const uint32_t *known = hashmap_get(&maps->rule_numbers, rule, sizeof(*rule));

	if (known)
		return (uint16_t)*known;
	if (maps->rule_count == PK_MAX_RULES || update(maps->rules, &maps->rule_count, rule))
		return PK_RULE_NEEDS_COPY;
	*hashmap_slot(&maps->rule_numbers, rule, sizeof(*rule)) =
		arena_copy(&maps->arena, &maps->rule_count, sizeof(maps->rule_count));
	return (uint16_t)maps->rule_count++;
}

/* It takes the place of the rows that start there or later. */
static void add_row(struct level *level, uint64_t start, uint16_t value)
{
	while (level->count && level->starts[level->count - 1] >= start)
		level->count--;
	if (level->count && level->values[level->count - 1] == value)
		return;
	level->starts[level->count] = (uint32_t)start;
	level->values[level->count++] = value;
}

static struct level leaves_of(struct unwind_maps *maps, const struct binary *file, const struct unwind_rows *rows)
{
	struct level level = { xcalloc(2 * rows->count + 1, sizeof(uint32_t)),
			       .values = xcalloc(2 * rows->count + 1, sizeof(uint16_t)) };
	uint16_t *numbers = xcalloc(rows->rules.count + 1, sizeof(*numbers));
	uint64_t offset;

	for (size_t i = 0; i < rows->rules.count; i++)
		numbers[i] = number_of_rule(maps, &rows->rules.items[i]);
	add_row(&level, 0, PK_RULE_NOT_CODE);
	vec_each(row, rows) {
		if (!binary_offset_of(file, row->start, &offset) || offset + row->size >= UINT32_MAX)
			continue;
		add_row(&level, offset, numbers[row->rule]);
		add_row(&level, offset + row->size, PK_RULE_NOT_CODE);
	}
	free(numbers);
	return level;
}

/* Stores the level, and turns it into the one above, which has a row for each of its pages. */
static int store_level(struct unwind_maps *maps, struct level *level, bool is_leaf)
{
	size_t pages = 0;

	for (size_t first = 0; first < level->count; first += PK_PAGE_ROWS, pages++) {
		struct pk_table_page page = { .is_leaf = is_leaf };
		size_t count = MIN(level->count - first, PK_PAGE_ROWS);
		uint32_t number = ++maps->page_count;

		memset(page.starts, 0xff, sizeof(page.starts));
		memcpy(page.starts, level->starts + first, count * sizeof(*page.starts));
		memcpy(page.values, level->values + first, count * sizeof(*page.values));
		if (update(maps->pages, &number, &page))
			return -1;
		level->starts[pages] = page.starts[0];
		level->values[pages] = (uint16_t)number;
	}
	level->count = pages;
	return 0;
}

static size_t pages_for(size_t rows)
{
	size_t pages = howmany(rows, PK_PAGE_ROWS);

	return pages + (pages > 1 ? howmany(pages, PK_PAGE_ROWS) : 0) + (pages > PK_PAGE_ROWS);
}

uint16_t unwind_maps_add_table(struct unwind_maps *maps, const struct binary *file, const struct unwind_rows *rows)
{
	struct level level = leaves_of(maps, file, rows);
	int failed = maps->page_count + pages_for(level.count) > maps->page_room
			     ? fail_system("the tables have reached their limit of %zu MiB",
					   maps->page_room * PK_PAGE_SIZE >> 20)
			     : store_level(maps, &level, true);

	while (!failed && level.count > 1)
		failed = store_level(maps, &level, false);
	uint16_t root = failed ? PK_NO_PAGE : level.values[0];

	free(level.starts);
	free(level.values);
	return root;
}
