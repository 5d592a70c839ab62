/*
 * Keeps the history of each process's executable mappings, from /proc/PID/maps and from perf's records of each fork,
 * exec and mmap. A stack is named some time after it was taken, so it needs the mappings of that earlier time.
 *
 * A fork or an exec starts a new space in front of the pid's older ones. perf has no record for munmap(), but no stack
 * can point into the hole until something else is mapped there; the old region is then moved to `replaced`, with the
 * time of that. A child shares its parent's layout until either maps more code, which makes a fork cheap.
 *
 * What /proc shows is taken to have been there all along, unless a record from before the reading says otherwise.
 * For a time in which records were lost, an address that is known to have held more than one thing gets no name.
 */
#include "symbolize/address_space.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/text.h"
#include "sys/proc/process.h"

/* For a caller that never lets anything be forgotten. */
#define MAX_REPLACED_REGIONS 65536
/* A thread that has reported its exit may seem alive for a while yet. */
#define EXIT_CHECKS 4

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
	/* Records may have been lost between these times. The latter is UINT64_MAX until /proc has been read again. */
	uint64_t gap_start_ns, gap_end_ns;
	bool needs_reading;
	struct layout *layout;
	struct region_array replaced; /* by `until_ns` */
	struct jit_map *jit_map;
};

static struct region_array *own_regions(struct address_space *space)
{
	struct layout *shared = space->layout;

	if (shared->users > 1) {
		shared->users--;
		space->layout = xcalloc(1, sizeof(*shared));
		space->layout->users = 1;
		regions_splice(&space->layout->regions, 0, 0, shared->regions.items, shared->regions.count);
	}
	return &space->layout->regions;
}

static void keep_replaced(struct address_space *space, struct region region, uint64_t until_ns)
{
	if (space->replaced.count == MAX_REPLACED_REGIONS)
		regions_splice(&space->replaced, 0, MAX_REPLACED_REGIONS / 2, NULL, 0);
	region.until_ns = until_ns;
	regions_splice(&space->replaced, space->replaced.count, 0, &region, 1);
}

/* JIT compilers make the same pages writable and executable by turns, and each turn is reported. */
static bool are_both_anonymous(const struct region *a, const struct region *b)
{
	return a->kind == REGION_ANONYMOUS && b->kind == REGION_ANONYMOUS;
}

static void insert_region(struct address_space *space, struct region region)
{
	if (regions_contain(&space->layout->regions, &region))
		return;
	struct region_array *regions = own_regions(space);
	size_t index = regions_find(regions, region.start);

	while (index < regions->count && regions->items[index].start < region.end) {
		region.is_reused |= !are_both_anonymous(&regions->items[index], &region);
		keep_replaced(space, regions->items[index], region.from_ns);
		index = regions_cut(regions, index, region.start, region.end);
	}
	regions_splice(regions, index, 0, &region, 1);
}

/*
 * These addresses changed at `change->from_ns`, so what /proc showed there later says nothing of the time before.
 * That goes for the children that share the layout too, as they were forked earlier still.
 */
static void retract_later_readings(struct address_space *space, const struct region *change)
{
	struct region_array *regions = &space->layout->regions;
	size_t index = regions_find(regions, change->start);

	while (index < regions->count && regions->items[index].start < change->end) {
		const struct region *old = &regions->items[index];

		if (old->read_ns > change->from_ns && !are_both_anonymous(old, change))
			index = regions_cut(regions, index, change->start, change->end);
		else
			index++;
	}
}

static struct region region_of(struct address_spaces *spaces, struct address_space *space,
			       const struct mapping *mapping, uint64_t from_ns)
{
	struct region region = { mapping->start, mapping->end, mapping->offset, from_ns, .until_ns = UINT64_MAX };

	if (mapping->id.inode || text_equals(mapping->path, "[vdso]")) {
		region.module = module_of_mapping(spaces->modules, space->pid, mapping);
		kernel_tables_note_mapping(spaces->tables, region.module, space->pid, mapping);
	} else if (text_starts_with(mapping->path, "[uprobes")) {
		region.kind = REGION_UPROBES;
	} else {
		region.kind = REGION_ANONYMOUS;
		/* Now, as the way into its container goes with the process. */
		if (!text_equals(mapping->path, "[vsyscall]"))
			address_space_jit_map(space);
	}
	return region;
}

/* A record is read some time after its mapping was made. A time in the future is another machine's clock. */
static bool was_written_since(const struct module *module, uint64_t time_ns)
{
	uint64_t elapsed_ns = monotonic_ns() - time_ns;
	int64_t age_ns = (int64_t)clock_ns(CLOCK_REALTIME) - module_modified_ns(module);

	return age_ns >= 0 && (uint64_t)age_ns < elapsed_ns;
}

/* Its frames show as the file's name and an offset. */
static struct module *unreadable_module(struct address_spaces *spaces, const char *path)
{
	void **module = hashmap_slot(&spaces->unreadable, path, strlen(path));

	if (!*module)
		*module = module_of_file(spaces->modules, path, NULL);
	return *module;
}

static void apply_mapping(struct address_spaces *spaces, struct address_space *space,
			  const struct sideband_record *record)
{
	struct region region = region_of(spaces, space, &record->mapping, record->time_ns);

	if (record->mapping.id.inode && was_written_since(region.module, record->time_ns))
		region.module = unreadable_module(spaces, module_path(region.module));
	retract_later_readings(space, &region);
	insert_region(space, region);
}

static struct address_space *latest_of(const struct address_spaces *spaces, pid_t pid)
{
	return hashmap_get(&spaces->by_pid, &pid, sizeof(pid));
}

static struct address_space *begin_space(struct address_spaces *spaces, pid_t pid, uint64_t start_ns,
					 struct layout *inherited)
{
	struct address_space *space = xcalloc(1, sizeof(*space));
	void **latest = hashmap_slot(&spaces->by_pid, &pid, sizeof(pid));

	*space = (struct address_space){ *latest, pid, .start_ns = start_ns };
	space->layout = inherited ? inherited : xcalloc(1, sizeof(*inherited));
	space->layout->users++;
	*latest = space;
	return space;
}

/* Ends the regions that /proc no longer shows, and adds those that are new. */
static void take_reading(struct address_space *space, const struct region_array *shown)
{
	struct region_array *regions = own_regions(space);

	for (size_t i = regions->count; i-- > 0;) {
		if (regions_contain(shown, &regions->items[i]))
			continue;
		keep_replaced(space, regions->items[i], space->read_ns);
		regions_splice(regions, i, 1, NULL, 0);
	}
	for (size_t i = 0; i < shown->count; i++) {
		struct region region = shown->items[i];

		region.read_ns = space->read_ns;
		insert_region(space, region);
	}
	if (space->gap_end_ns)
		space->gap_end_ns = space->read_ns;
}

static void read_from_proc(struct address_spaces *spaces, struct address_space *space)
{
	struct arena arena = { 0 };
	mapping_list mappings = { 0 };
	struct region_array shown = { 0 };
	pid_t inner_pid;

	space->needs_reading = false;
	process_identity(space->pid, &inner_pid, &space->user);
	/* No exit will be reported for one that has gone, yet it must come to be forgotten. */
	if (mappings_read(space->pid, &arena, &mappings) < 0)
		space->exit_checks = EXIT_CHECKS;
	if (mappings.count) {
		space->read_ns = monotonic_ns();
		spaces->read_ns = space->read_ns;
	}
	vec_each(mapping, &mappings) {
		if (!mapping->is_code)
			continue;
		struct region region = region_of(spaces, space, mapping, space->gap_start_ns);

		regions_splice(&shown, shown.count, 0, &region, 1);
	}
	if (mappings.count)
		take_reading(space, &shown);
	free(shown.items);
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
	hashmap_each(entry, &spaces->by_pid)
		free_space(entry->value);
	hashmap_free(&spaces->by_pid);
	hashmap_free(&spaces->unreadable);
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

static void open_gap(struct address_space *space, uint64_t since_ns)
{
	space->gap_start_ns = space->gap_end_ns ? MIN(space->gap_start_ns, since_ns) : since_ns;
	space->gap_end_ns = UINT64_MAX;
	space->needs_reading = true;
}

void address_spaces_note_lost_records(struct address_spaces *spaces, uint64_t since_ns)
{
	hashmap_each(entry, &spaces->by_pid)
		for (struct address_space *space = entry->value; space; space = space->older)
			open_gap(space, since_ns);
}

static void apply_fork(struct address_spaces *spaces, const struct sideband_record *record)
{
	const struct address_space *parent = latest_of(spaces, record->parent);
	struct address_space *known = latest_of(spaces, record->pid);

	/* The child itself was read from /proc before this record was. Stacks from before it are another process's. */
	if (known && known->read_ns > record->time_ns) {
		known->start_ns = record->time_ns;
		return;
	}
	struct address_space *child = begin_space(spaces, record->pid, record->time_ns, parent ? parent->layout : NULL);

	child->user = parent ? parent->user : 0;
	if (!parent || parent->gap_end_ns > record->time_ns)
		open_gap(child, record->time_ns);
}

static void apply_exec(struct address_spaces *spaces, const struct sideband_record *record)
{
	struct address_space *old = latest_of(spaces, record->pid);

	if (old)
		retract_later_readings(old, &(struct region){ .end = UINT64_MAX, .from_ns = record->time_ns });
	begin_space(spaces, record->pid, record->time_ns, NULL)->user = old ? old->user : 0;
}

void address_spaces_apply(struct address_spaces *spaces, const struct sideband_record *record)
{
	struct address_space *space = latest_of(spaces, record->pid);

	switch (record->kind) {
	case SIDEBAND_FORK:
		apply_fork(spaces, record);
		break;
	case SIDEBAND_EXEC:
		apply_exec(spaces, record);
		break;
	case SIDEBAND_MAP:
		address_spaces_add(spaces, record->pid);
		apply_mapping(spaces, latest_of(spaces, record->pid), record);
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
static bool trim(struct address_space *space, uint64_t time_ns)
{
	if (space->gone_ns && space->gone_ns < time_ns)
		return false;
	/* Exits come a thread at a time, and a process's may have been among the lost records. */
	if (!space->gone_ns && (space->exit_checks || space->needs_reading))
		check_for_exit(space);
	if (space->gap_end_ns < time_ns) {
		space->gap_start_ns = 0;
		space->gap_end_ns = 0;
	}
	while (space->older && space->start_ns > time_ns)
		space = space->older;
	free_space(space->older);
	space->older = NULL;

	size_t expired = 0;
	while (expired < space->replaced.count && space->replaced.items[expired].until_ns < time_ns)
		expired++;
	if (expired)
		regions_splice(&space->replaced, 0, expired, NULL, 0);
	return true;
}

void address_spaces_forget_before(struct address_spaces *spaces, uint64_t time_ns)
{
	for (struct hashmap_entry *entry = hashmap_next(&spaces->by_pid, NULL), *next; entry; entry = next) {
		struct address_space *space = entry->value;
		next = hashmap_next(&spaces->by_pid, entry);
		if (!trim(space, time_ns))
			free_space(hashmap_remove(&spaces->by_pid, &space->pid, sizeof(space->pid)));
	}
}

struct address_space *address_space_at(struct address_spaces *spaces, pid_t pid, uint64_t time_ns)
{
	if (pid <= 0)
		return NULL;
	address_spaces_add(spaces, pid);
	struct address_space *space = latest_of(spaces, pid);
	if (space->needs_reading && space->start_ns <= time_ns)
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

static const struct region *recorded_region(const struct address_space *space, uint64_t address, uint64_t time_ns)
{
	const struct region_array *regions = &space->layout->regions;
	size_t index = regions_find(regions, address);

	if (index < regions->count && holds(&regions->items[index], address, time_ns))
		return &regions->items[index];
	for (size_t i = space->replaced.count; i && space->replaced.items[i - 1].until_ns > time_ns; i--)
		if (holds(&space->replaced.items[i - 1], address, time_ns))
			return &space->replaced.items[i - 1];
	return NULL;
}

static bool may_have_changed_in_gap(const struct address_space *space, const struct region *region, uint64_t address)
{
	for (size_t i = space->replaced.count; i && space->replaced.items[i - 1].until_ns >= space->gap_start_ns; i--) {
		const struct region *old = &space->replaced.items[i - 1];

		if (old->start <= address && address < old->end && !are_both_anonymous(old, region))
			return true;
	}
	return region->is_reused;
}

const struct region *address_space_region(const struct address_space *space, uint64_t address, uint64_t time_ns)
{
	const struct region *region = recorded_region(space, address, time_ns);
	bool is_in_gap = space->gap_start_ns <= time_ns && time_ns < space->gap_end_ns;

	return region && is_in_gap && may_have_changed_in_gap(space, region, address) ? NULL : region;
}

struct jit_map *address_space_jit_map(struct address_space *space)
{
	if (!space->jit_map)
		space->jit_map = jit_map_new(space->pid, space->user, space->start_ns);
	return space->jit_map;
}
