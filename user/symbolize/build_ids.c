#include "symbolize/build_ids.h"

#include <fcntl.h>
#include <string.h>

#include "base/clock.h"
#include "base/file.h"
#include "binary/elf/debug_file.h"
#include "sys/proc/process.h"

#define RESCAN_NS (10 * NS_PER_SECOND)

/* A file that may have a build ID. One from build_ids_add_hint() has only a path, and a pid of 0. */
struct candidate {
	struct candidate *next;
	struct mapped_file file;
};

void build_ids_free(struct build_ids *ids)
{
	hashmap_free(&ids->candidates);
	hashmap_free(&ids->found);
	set_free(&ids->files_seen);
	arena_free(&ids->arena);
}

static void add_candidate(struct build_ids *ids, const __u8 *id, const struct mapped_file *file)
{
	struct candidate *candidate = arena_new(&ids->arena, struct candidate);
	void **first = hashmap_slot(&ids->candidates, id, PROBEKIT_BUILD_ID_SIZE);

	*candidate = (struct candidate){ *first, *file };
	candidate->file.path = arena_strdup(&ids->arena, file->path);
	candidate->file.root = arena_strdup(&ids->arena, file->root);
	*first = candidate;
}

void build_ids_add_hint(struct build_ids *ids, const __u8 id[PROBEKIT_BUILD_ID_SIZE], const char *path)
{
	add_candidate(ids, id, &(struct mapped_file){ .path = path, .root = "" });
}

/* NULL unless the file has a build ID that the kernel could report. */
static struct binary *open_candidate(const struct mapped_file *file)
{
	int fd = file->pid ? mapped_file_open(file) : regular_file_open(AT_FDCWD, file->path, 0);
	struct binary *elf = fd < 0 ? NULL : binary_adopt(fd, file->path, file->root);

	if (elf && elf->build_id_size && elf->build_id_size <= PROBEKIT_BUILD_ID_SIZE)
		return elf;
	binary_close(elf);
	return NULL;
}

static struct binary *try_candidates(const struct build_ids *ids, const __u8 *id)
{
	for (struct candidate *next = hashmap_get(&ids->candidates, id, PROBEKIT_BUILD_ID_SIZE); next;
	     next = next->next) {
		struct binary *elf = open_candidate(&next->file);
		if (elf && memcmp(elf->build_id, id, PROBEKIT_BUILD_ID_SIZE) == 0)
			return elf;
		binary_close(elf);
	}
	return NULL;
}

static void scan_process(struct build_ids *ids, pid_t pid)
{
	struct arena arena = { 0 };
	mapped_file_list files = { 0 };

	mapped_files_read(pid, &arena, &files);
	vec_each(file, &files) {
		bool is_new = set_add(&ids->files_seen, &file->id, sizeof(file->id));
		struct binary *elf = is_new ? open_candidate(file) : NULL;

		if (elf)
			add_candidate(ids, elf->build_id, file);
		binary_close(elf);
	}
	arena_free(&arena);
}

static void scan_all_processes(struct build_ids *ids)
{
	struct arena arena = { 0 };
	pid_list pids = { 0 };

	if (ids->scan_ns && monotonic_ns() - ids->scan_ns < RESCAN_NS)
		return;
	process_list_all(&arena, &pids);
	vec_each(pid, &pids)
		scan_process(ids, *pid);
	arena_free(&arena);
	ids->scan_ns = monotonic_ns();
}

/* Linkers make IDs of 20, 16 and 8 bytes. */
static size_t unpadded_size(const __u8 *id)
{
	size_t size = PROBEKIT_BUILD_ID_SIZE;

	while (size && !id[size - 1])
		size--;
	if (size > 16)
		return PROBEKIT_BUILD_ID_SIZE;
	return size > 8 ? 16 : 8;
}

static struct module *search(struct build_ids *ids, const __u8 *id, pid_t pid)
{
	struct binary *elf = try_candidates(ids, id);
	char text[2 * PROBEKIT_BUILD_ID_SIZE + 1];

	if (!elf) {
		scan_process(ids, pid);
		elf = try_candidates(ids, id);
	}
	if (!elf) {
		scan_all_processes(ids);
		elf = try_candidates(ids, id);
	}
	if (elf)
		return module_of_file(ids->modules, elf->path, elf);
	build_id_to_text(id, unpadded_size(id), text);
	return module_of_file(ids->modules, text, binary_debug_file_by_build_id("", id, unpadded_size(id)));
}

struct module *build_ids_find(struct build_ids *ids, const __u8 id[PROBEKIT_BUILD_ID_SIZE], pid_t pid)
{
	void **found = hashmap_slot(&ids->found, id, PROBEKIT_BUILD_ID_SIZE);

	if (!*found)
		*found = search(ids, id, pid);
	return *found;
}
