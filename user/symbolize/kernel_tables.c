#include "symbolize/kernel_tables.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/log.h"
#include "base/mapped_read.h"
#include "base/own_pages.h"
#include "base/set.h"
#include "binary/go/runtime.h"
#include "binary/unwind/table.h"
#include "loader/unwind_maps.h"
#include "sys/proc/process.h"
#include "sys/proc/vdso.h"

/* A clock's samples are few, so they can be copied until one shows that a library with more rules than this is used. */
#define LARGE_EH_FRAME (512U << 10)
/* chmod, link and rename give a file a new key, so one whose stacks still come as copies is looked at again. */
#define RECHECK_NS (100 * NS_PER_MS)

enum urgency {
	MAY_BE_USED,
	IS_USED,
};

/* Where a file was last seen. */
struct sighting {
	pid_t pid;
	struct mapping mapping;
	uint64_t checked_ns;
};

struct kernel_tables {
	struct unwind_maps maps;
	struct arena arena;
	bool is_for_pin;
	bool can_wait;	       /* for a copy, before it makes a large table */
	bool waits_for_all;    /* or any */
	struct set keys;       /* that BPF has, or that were given up on */
	struct hashmap shared; /* of struct pk_table_file, by struct contents */
	struct hashmap sightings;
};

/* A build ID is only a claim, and stays when a file is patched. A table is by offset, which stripping could move. */
struct contents {
	uint8_t build_id[MAX_BUILD_ID_SIZE];
	uint64_t rules_offset, rules_size, rules_crc;
};

static struct contents contents_of(const struct binary *file)
{
	const GElf_Phdr *index = binary_segment_of_type(file, PT_GNU_EH_FRAME);
	struct contents contents = { 0 };
	size_t size;
	const uint8_t *bytes = index ? binary_bytes_at(file, index->p_vaddr, &size) : NULL;

	memcpy(contents.build_id, file->build_id, file->build_id_size);
	if (bytes && index->p_filesz <= size) {
		contents.rules_offset = index->p_offset;
		contents.rules_size = index->p_filesz;
		contents.rules_crc = crc32_z(0, bytes, index->p_filesz);
	}
	return contents;
}

static void describe_go_runtime(struct binary *file, struct pk_table_file *entry)
{
	struct pk_go_runtime runtime;

	if (!binary_is_go(file))
		return;
	if (go_runtime_read(file, &runtime)) {
		log_verbose("%s; its stacks will be cut at Go's system stack", error_text());
		return;
	}
	entry->go_g_slot = runtime.g_slot;
	entry->go_slot_kind = runtime.slot_kind;
	entry->go_g_m = runtime.g_m;
	entry->go_m_curg = runtime.m_curg;
	vec_each(segment, &file->segments) {
		if (runtime.slot_kind == PK_GO_SLOT_IN_GOT && segment->p_type == PT_LOAD && (segment->p_flags & PF_X)) {
			entry->go_g_slot -= (int64_t)(segment->p_vaddr - segment->p_offset);
			break;
		}
	}
}

static int make_table(struct kernel_tables *tables, struct binary *file, struct pk_table_file *entry)
{
	unsigned failed_before = mapped_reads_failed();
	uint32_t pages_before = tables->maps.page_count;
	uint64_t start_ns = monotonic_ns();
	struct unwind_rows rows = { 0 };

	*entry = (struct pk_table_file){ 0 };
	unwind_table_read(file, &rows);
	describe_go_runtime(file, entry);
	if (mapped_reads_failed() != failed_before || binary_has_changed(file) || binary_changed_debug_file(file))
		error_set(STATUS_REFUSED, "it was rewritten meanwhile");
	else
		entry->root = unwind_maps_add_table(&tables->maps, file, &rows);
	if (entry->root)
		log_verbose("unwind table of %s: %zu rows, %u KiB, %.1f ms", file->path, rows.count,
			    (tables->maps.page_count - pages_before) * (PK_PAGE_SIZE >> 10),
			    (double)(monotonic_ns() - start_ns) / NS_PER_MS);
	unwind_rows_free(&rows);
	return entry->root ? 0 : -1;
}

static int find_table(struct kernel_tables *tables, struct binary *file, struct pk_table_file *entry)
{
	struct contents contents = contents_of(file);
	const struct pk_table_file *known = hashmap_get(&tables->shared, &contents, sizeof(contents));

	if (known) {
		*entry = *known;
		return 0;
	}
	if (make_table(tables, file, entry))
		return -1;
	entry->has_build_id = file->build_id_size && file->build_id_size <= sizeof(entry->build_id);
	memcpy(entry->build_id, file->build_id, entry->has_build_id ? file->build_id_size : 0);
	if (file->build_id_size)
		*hashmap_slot(&tables->shared, &contents, sizeof(contents)) =
			arena_copy(&tables->arena, entry, sizeof(*entry));
	return 0;
}

static bool should_wait(const struct kernel_tables *tables, const struct binary *file)
{
	GElf_Shdr header;

	return tables->can_wait && !binary_interpreter(file) && file->header.e_type != ET_EXEC &&
	       binary_section_named(file, ".eh_frame", &header) && header.sh_size > LARGE_EH_FRAME;
}

/* The descriptor stays the caller's. */
static void add_file(struct kernel_tables *tables, int fd, const char *path, const char *root, struct pk_file_keys keys,
		     enum urgency urgency)
{
	if (set_has(&tables->keys, &keys.key, sizeof(keys.key)))
		return;
	/* A file of another kind holds a JIT compiler's code. */
	struct pk_table_file entry = { .rule = PK_RULE_FRAME_POINTER };
	bool is_elf = has_elf_magic(fd);
	struct binary *file = is_elf ? binary_adopt(fcntl(fd, F_DUPFD_CLOEXEC, 0), path, root) : NULL;

	if (file && urgency == MAY_BE_USED && should_wait(tables, file)) {
		binary_close(file);
		return;
	}
	set_add(&tables->keys, &keys.key, sizeof(keys.key));
	int failed = is_elf && (!file || find_table(tables, file, &entry));

	/* No reader could find a vDSO by its build ID. */
	entry.has_build_id &= keys.key != PK_VDSO_KEY && keys.key != PK_VDSO_32_KEY;
	if (failed || unwind_maps_add_file(&tables->maps, keys.key, &entry) ||
	    (tables->is_for_pin && keys.unlinked_key && unwind_maps_add_file(&tables->maps, keys.unlinked_key, &entry)))
		log_warning("%s has no unwind table, so stacks through it may be cut: %s", path, error_text());
	binary_close(file);
}

static void add_open_file(struct kernel_tables *tables, int fd, const char *path, const char *root,
			  enum urgency urgency)
{
	struct pk_file_keys keys;

	if (unwind_maps_identify(&tables->maps, fd, &keys))
		add_file(tables, fd, path, root, keys, urgency);
}

/* `mapping` may be NULL, for that of our own kind of process. */
static void add_vdso(struct kernel_tables *tables, pid_t pid, const struct mapping *mapping)
{
	struct pk_file_keys keys = { .key = mapping && vdso_is_32_bit(mapping) ? PK_VDSO_32_KEY : PK_VDSO_KEY };
	int fd = set_has(&tables->keys, &keys.key, sizeof(keys.key)) ? -1 : vdso_copy(pid, mapping);

	if (fd < 0)
		return;
	add_file(tables, fd, "[vdso]", "", keys, IS_USED);
	close(fd);
}

static void add_mapping(struct kernel_tables *tables, pid_t pid, const struct mapping *mapping, enum urgency urgency)
{
	struct mapped_file file = { pid,
				    mapping->path,
				    .id = mapping->id,
				    .is_deleted = mapping->is_deleted,
				    .start = mapping->start,
				    .end = mapping->end };
	char root[32];

	if (strcmp(mapping->path, "[vdso]") == 0)
		add_vdso(tables, pid, mapping);
	int fd = mapping->id.inode ? mapped_file_open(&file) : -1;

	if (fd < 0)
		return;
	snprintf(root, sizeof(root), "/proc/%d/root", pid);
	add_open_file(tables, fd, mapping->path, access(root, F_OK) ? "" : root, urgency);
	close(fd);
}

static void add_processes(struct kernel_tables *tables, const pid_list *pids)
{
	struct set seen = { 0 };

	vec_each(pid, pids) {
		struct arena scratch = { 0 };
		mapping_list mappings = { 0 };

		(void)mappings_read(*pid, &scratch, &mappings);
		vec_each(mapping, &mappings)
			if (mapping->is_code &&
			    (!mapping->id.inode || set_add(&seen, &mapping->id, sizeof(mapping->id))))
				add_mapping(tables, *pid, mapping, MAY_BE_USED);
		arena_free(&scratch);
	}
	set_free(&seen);
}

static void add_known_files(struct kernel_tables *tables, struct targets *targets)
{
	const struct request *request = targets->request;
	const file_list *in_scope;
	pid_list everyone = { 0 };

	/* This adds a command's program and libraries to targets->opened. */
	if (request->command)
		(void)targets_in_scope(targets, &in_scope);
	vec_each(file, &targets->opened)
		add_open_file(tables, (*file)->elf->fd, (*file)->elf->path, (*file)->elf->root, MAY_BE_USED);
	if (!request_names_processes(request) && !request->cgroup)
		process_list_all(&tables->arena, &everyone);
	add_processes(tables, &targets->processes);
	add_processes(tables, &everyone);
}

struct kernel_tables *kernel_tables_new(struct loader *loader, struct targets *targets)
{
	const struct request *request = targets->request;
	struct kernel_tables *tables = xcalloc(1, sizeof(*tables));

	if (unwind_maps_open(&tables->maps, loader)) {
		kernel_tables_free(tables);
		return NULL;
	}
	tables->is_for_pin = request->pin_folder != NULL;
	tables->can_wait = request->sampled && request->sampled->is_clock && !request->wall && !tables->is_for_pin;
	tables->waits_for_all = tables->can_wait && !request_names_processes(request);
	add_vdso(tables, 0, NULL);
	if (!tables->waits_for_all)
		add_known_files(tables, targets);
	/* libdw has made and freed a small block for each function, and capstone is done with too. */
	release_unused_pages();
	return tables;
}

void kernel_tables_free(struct kernel_tables *tables)
{
	if (!tables)
		return;
	unwind_maps_close(&tables->maps);
	set_free(&tables->keys);
	hashmap_free(&tables->shared);
	hashmap_free(&tables->sightings);
	arena_free(&tables->arena);
	free(tables);
}

void kernel_tables_note_mapping(struct kernel_tables *tables, const void *owner, pid_t pid,
				const struct mapping *mapping)
{
	if (!tables)
		return;
	void **slot = hashmap_slot(&tables->sightings, (const void *)&owner, sizeof(owner));
	struct sighting *sighting = *slot ?: arena_new(&tables->arena, struct sighting);
	const char *path = *slot ? sighting->mapping.path : arena_strdup(&tables->arena, mapping->path);

	/* A pin gets no copies to say that a file's key has changed. */
	if ((!*slot || tables->is_for_pin) && !tables->waits_for_all)
		add_mapping(tables, pid, mapping, MAY_BE_USED);
	*slot = sighting;
	sighting->pid = pid;
	sighting->mapping = *mapping;
	sighting->mapping.path = path;
}

void kernel_tables_note_copy(struct kernel_tables *tables, const void *owner)
{
	struct sighting *sighting =
		tables ? hashmap_get(&tables->sightings, (const void *)&owner, sizeof(owner)) : NULL;

	if (!sighting || monotonic_ns() - sighting->checked_ns < RECHECK_NS)
		return;
	add_mapping(tables, sighting->pid, &sighting->mapping, IS_USED);
	sighting->checked_ns = monotonic_ns();
}
