/*
 * Stacks arrive late, so nothing is overwritten. A fork or an exec starts a new space in front of the pid's older ones.
 * The kernel does not report an unmapping, but no stack can point into the hole until something else is mapped there;
 * the region that loses its place is then kept aside, with the time at which it did. A child shares its parent's
 * layout until either maps more code, which makes a fork one small allocation.
 */
#include "report/address_space.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "sys/process.h"

/* For a caller that never lets anything be forgotten. */
#define MAX_REPLACED_REGIONS 65536
/* A thread that has reported its exit may seem alive for a while yet. */
#define EXIT_CHECKS 4

struct region_array {
	struct region *items;
	size_t count, capacity;
};

struct layout {
	size_t users;
	struct region_array regions; /* by address, and disjoint */
};

struct address_space {
	struct address_space *older;
	pid_t pid;
	uid_t user;
	uint64_t start_ns; /* 0 if it was found running */
	uint64_t read_ns;  /* when /proc was last read for it */
	uint64_t gone_ns;  /* when it was found to have exited */
	unsigned exit_checks;
	uint64_t generation;
	struct layout *layout;
	struct region_array replaced; /* by `until_ns` */
	struct jit_map *jit_map;
};

/* Puts `added` regions in the place of `removed` ones. */
static void replace_range(struct region_array *array, size_t first, size_t removed, const struct region *regions,
			  size_t added)
{
	size_t count = array->count - removed + added;

	if (count > array->capacity) {
		array->capacity = count + count / 2;
		array->items = xreallocarray(array->items, array->capacity, sizeof(*regions));
	}
	if (!array->items)
		return;
	memmove(array->items + first + added, array->items + first + removed,
		(array->count - first - removed) * sizeof(*regions));
	if (added)
		memcpy(array->items + first, regions, added * sizeof(*regions));
	array->count = count;
}

static size_t first_ending_after(const struct region_array *array, uint64_t address)
{
	return vec_count_up_to(array, end, address);
}

static struct region_array *own_regions(struct address_space *space)
{
	struct layout *shared = space->layout;

	if (shared->users > 1) {
		shared->users--;
		space->layout = xcalloc(1, sizeof(*shared));
		space->layout->users = 1;
		replace_range(&space->layout->regions, 0, 0, shared->regions.items, shared->regions.count);
	}
	return &space->layout->regions;
}

/* JIT compilers make the same pages writable and executable by turns, and each turn is reported. */
static bool is_mapped_already(const struct region_array *regions, const struct region *region)
{
	size_t index = first_ending_after(regions, region->start);
	const struct region *old = index < regions->count ? &regions->items[index] : NULL;

	return old && old->start <= region->start && old->end >= region->end && old->kind == region->kind &&
	       old->binary == region->binary &&
	       (!old->binary || old->start - old->offset == region->start - region->offset);
}

static void keep_replaced(struct address_space *space, struct region region, uint64_t until_ns)
{
	if (space->replaced.count == MAX_REPLACED_REGIONS)
		replace_range(&space->replaced, 0, MAX_REPLACED_REGIONS / 2, NULL, 0);
	region.until_ns = until_ns;
	replace_range(&space->replaced, space->replaced.count, 0, &region, 1);
}

static void insert_region(struct address_space *space, const struct region *region)
{
	if (is_mapped_already(&space->layout->regions, region))
		return;
	struct region_array *regions = own_regions(space);
	size_t first = first_ending_after(regions, region->start), after = first, count = 0;
	struct region pieces[3];

	for (; after < regions->count && regions->items[after].start < region->end; after++)
		keep_replaced(space, regions->items[after], region->from_ns);
	if (after > first && regions->items[first].start < region->start) {
		pieces[count] = regions->items[first];
		pieces[count++].end = region->start;
	}
	pieces[count++] = *region;
	if (after > first && regions->items[after - 1].end > region->end) {
		pieces[count] = regions->items[after - 1];
		pieces[count].offset += region->end - pieces[count].start;
		pieces[count++].start = region->end;
	}
	replace_range(regions, first, after - first, pieces, count);
}

static void add_mapping(struct address_spaces *spaces, struct address_space *space, const struct mapping *mapping,
			uint64_t time_ns)
{
	struct region region = { mapping->start, mapping->end, mapping->offset, time_ns, .until_ns = UINT64_MAX };

	if (mapping->id.inode || text_equals(mapping->path, "[vdso]")) {
		region.binary = binary_of_mapping(spaces->binaries, space->pid, mapping);
	} else if (text_starts_with(mapping->path, "[uprobes")) {
		region.kind = REGION_UPROBES;
	} else {
		region.kind = REGION_ANONYMOUS;
		/* Now, as the way into its container goes with the process. */
		if (!text_equals(mapping->path, "[vsyscall]"))
			address_space_jit_map(space);
	}
	insert_region(space, &region);
}

static struct address_space *latest_of(const struct address_spaces *spaces, pid_t pid)
{
	return map_get(&spaces->by_pid, &pid, sizeof(pid));
}

static struct address_space *begin_space(struct address_spaces *spaces, pid_t pid, uint64_t start_ns,
					 struct layout *inherited)
{
	struct address_space *space = xcalloc(1, sizeof(*space));
	void **latest = map_slot(&spaces->by_pid, &pid, sizeof(pid));

	*space = (struct address_space){ *latest, pid, .start_ns = start_ns, .generation = spaces->generation };
	space->layout = inherited ? inherited : xcalloc(1, sizeof(*inherited));
	space->layout->users++;
	*latest = space;
	return space;
}

static void read_from_proc(struct address_spaces *spaces, struct address_space *space)
{
	struct arena arena = { 0 };
	mapping_list mappings = { 0 };
	pid_t inner_pid;

	space->generation = spaces->generation;
	space->read_ns = monotonic_ns();
	process_identity(space->pid, &inner_pid, &space->user);
	/* No exit will be reported for one that has gone, yet it must come to be forgotten. */
	if (mappings_read(space->pid, &arena, &mappings) < 0)
		space->exit_checks = EXIT_CHECKS;
	vec_each(mapping, &mappings)
		if (mapping->is_code)
			add_mapping(spaces, space, mapping, 0);
	arena_free(&arena);
}

/* With all older ones. */
static void free_space(struct address_space *space)
{
	for (struct address_space *older; space; space = older) {
		older = space->older;
		if (--space->layout->users == 0) {
			free(space->layout->regions.items);
			free(space->layout);
		}
		jit_map_free(space->jit_map);
		free(space->replaced.items);
		free(space);
	}
}

void address_spaces_free(struct address_spaces *spaces)
{
	map_each(entry, &spaces->by_pid)
		free_space(entry->value);
	map_free(&spaces->by_pid);
}

bool address_spaces_follow(const struct address_spaces *spaces, pid_t pid)
{
	return latest_of(spaces, pid) != NULL;
}

void address_spaces_add(struct address_spaces *spaces, pid_t pid)
{
	if (!latest_of(spaces, pid))
		read_from_proc(spaces, begin_space(spaces, pid, 0, NULL));
}

void address_spaces_doubt(struct address_spaces *spaces)
{
	spaces->generation++;
}

static void apply_fork(struct address_spaces *spaces, const struct sideband_record *record)
{
	const struct address_space *parent = latest_of(spaces, record->parent), *known = latest_of(spaces, record->pid);

	/* The child itself was read from /proc before this record was. */
	if (known && known->read_ns > record->time_ns)
		return;
	struct address_space *child = begin_space(spaces, record->pid, record->time_ns, parent ? parent->layout : NULL);
	child->user = parent ? parent->user : 0;
	child->generation = parent ? parent->generation : spaces->generation - 1;
}

void address_spaces_apply(struct address_spaces *spaces, const struct sideband_record *record)
{
	struct address_space *space = latest_of(spaces, record->pid);

	switch (record->kind) {
	case SIDEBAND_FORK:
		apply_fork(spaces, record);
		break;
	case SIDEBAND_EXEC:
		begin_space(spaces, record->pid, record->time_ns, NULL)->user = space ? space->user : 0;
		break;
	case SIDEBAND_MAP:
		address_spaces_add(spaces, record->pid);
		add_mapping(spaces, latest_of(spaces, record->pid), &record->mapping, record->time_ns);
		break;
	case SIDEBAND_EXIT:
		if (space)
			space->exit_checks = EXIT_CHECKS;
		break;
	}
}

static void check_for_exit(struct address_space *space)
{
	space->exit_checks -= space->exit_checks > 0;
	if (process_live_thread(space->pid) < 0)
		space->gone_ns = monotonic_ns();
}

/* Whether anything of the pid is left to keep. */
static bool trim(struct address_space *space, uint64_t time_ns, uint64_t generation)
{
	if (space->gone_ns && space->gone_ns < time_ns)
		return false;
	/* Exits come a thread at a time, and a process in doubt may have had one that was missed. */
	if (!space->gone_ns && (space->exit_checks || space->generation != generation))
		check_for_exit(space);
	while (space->older && space->start_ns > time_ns)
		space = space->older;
	free_space(space->older);
	space->older = NULL;

	size_t expired = 0;
	while (expired < space->replaced.count && space->replaced.items[expired].until_ns < time_ns)
		expired++;
	if (expired)
		replace_range(&space->replaced, 0, expired, NULL, 0);
	return true;
}

void address_spaces_forget_before(struct address_spaces *spaces, uint64_t time_ns)
{
	for (struct map_entry *entry = map_next(&spaces->by_pid, NULL), *next; entry; entry = next) {
		struct address_space *space = entry->value;
		next = map_next(&spaces->by_pid, entry);
		if (!trim(space, time_ns, spaces->generation))
			free_space(map_remove(&spaces->by_pid, &space->pid, sizeof(space->pid)));
	}
}

struct address_space *address_space_at(struct address_spaces *spaces, pid_t pid, uint64_t time_ns)
{
	if (pid <= 0)
		return NULL;
	address_spaces_add(spaces, pid);
	struct address_space *space = latest_of(spaces, pid);
	if (space->generation != spaces->generation && space->start_ns <= time_ns)
		read_from_proc(spaces, space);
	while (space && space->start_ns > time_ns)
		space = space->older;
	return space && space->layout->regions.count ? space : NULL;
}

static bool holds(const struct region *region, uint64_t address, uint64_t time_ns)
{
	return region->start <= address && address < region->end && region->from_ns <= time_ns &&
	       time_ns < region->until_ns;
}

const struct region *address_space_region(const struct address_space *space, uint64_t address, uint64_t time_ns)
{
	const struct region_array *regions = &space->layout->regions;
	size_t index = first_ending_after(regions, address);

	if (index < regions->count && holds(&regions->items[index], address, time_ns))
		return &regions->items[index];
	for (size_t i = space->replaced.count; i && space->replaced.items[i - 1].until_ns > time_ns; i--)
		if (holds(&space->replaced.items[i - 1], address, time_ns))
			return &space->replaced.items[i - 1];
	return NULL;
}

struct jit_map *address_space_jit_map(struct address_space *space)
{
	if (!space->jit_map)
		space->jit_map = jit_map_new(space->pid, space->user, space->start_ns);
	return space->jit_map;
}
