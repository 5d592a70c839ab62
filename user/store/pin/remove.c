#include "store/pin/remove.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/membarrier.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "attach/link_reaper.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/log.h"
#include "store/pin/meta.h"
#include "sys/kernel/perf.h"

/* An idle kernel may put off the freeing of a pin for ten seconds. */
#define PATIENCE_NS (15 * NS_PER_SECOND)
#define PATIENCE_PER_LINK_NS (200 * NS_PER_MS)
#define POLL_US 10000

struct removal {
	const struct pin_folder *folder;
	struct arena arena;
	size_t removed;
	const char *first_foreign;
	descriptor_list links;
	VEC(uint32_t) programs;
};

static int fail_to_remove(const struct removal *removal, const char *name, int cause)
{
	error_set(STATUS_REFUSED, "cannot remove %s/%s: %s", removal->folder->path, name, strerror(cause));
	return cause == EACCES || cause == EPERM ? fail_hint("run it as the trace's owner, or with sudo") : -1;
}

static void keep_link(struct removal *removal, int link)
{
	struct bpf_link_info info;
	uint32_t size = sizeof(info);

	memset(&info, 0, size);
	vec_push(&removal->arena, &removal->links, link);
	if (bpf_obj_get_info_by_fd(link, &info, &size) == 0)
		vec_push(&removal->arena, &removal->programs, info.prog_id);
}

static int remove_entry(struct removal *removal, struct pin_entry entry)
{
	int object = pin_folder_get(removal->folder, entry);

	if (object == -EMEDIUMTYPE && !removal->first_foreign)
		removal->first_foreign = entry.name;
	if (object < 0)
		return object == -EMEDIUMTYPE || object == -ENOENT ? 0 : fail_to_remove(removal, entry.name, -object);
	int cause = unlinkat(removal->folder->fd, entry.name, 0) && errno != ENOENT ? errno : 0;

	if (entry.kind == PIN_LINK || entry.kind == PIN_KPROBE)
		keep_link(removal, object);
	else
		close(object);
	removal->removed++;
	return cause ? fail_to_remove(removal, entry.name, cause) : 0;
}

/* The meta goes last, so that a removal that is killed leaves a trace that is still listed. */
static int remove_entries(struct removal *removal)
{
	pin_entry_list entries = { 0 };

	if (pin_folder_list(removal->folder, &removal->arena, &entries))
		return -1;
	for (int kind = PIN_KINDS; kind >= 0; kind--)
		vec_each(entry, &entries)
			if ((int)entry->kind == kind && remove_entry(removal, *entry))
				return -1;
	return 0;
}

static int remove_folder(const struct pin_folder *folder)
{
	char real[PATH_MAX];

	if ((realpath(folder->path, real) && rmdir(real) == 0) || errno == ENOENT)
		return 0;
	return fail_system("cannot remove %s: %s", folder->path, strerror(errno));
}

/*
 * An unlinked pin drops its reference to the link only after an RCU grace period. Wait for that, which membarrier()
 * does, so that our close() drops the last reference, and so returns only when the probes have been detached.
 */
static void close_links(struct removal *removal)
{
	if (!removal->links.count)
		return;
	struct link_reaper *reaper = link_reaper_new();

	for (int round = 0; round < 2; round++) {
		syscall(SYS_membarrier, MEMBARRIER_CMD_GLOBAL, 0, 0);
		usleep(POLL_US);
	}
	vec_each(link, &removal->links)
		link_reaper_add(reaper, *link);
	link_reaper_finish(reaper);
}

/*
 * The kernel releases a link's program only after it has detached the probes, so wait until the programs are gone.
 * Listing their ids takes CAP_SYS_ADMIN; without that, this returns at once.
 */
static int await_programs(const struct removal *removal)
{
	uint64_t deadline = monotonic_ns() + PATIENCE_NS + removal->links.count * PATIENCE_PER_LINK_NS;

	vec_each(id, &removal->programs) {
		for (uint32_t next; bpf_prog_get_next_id(*id - 1, &next) == 0 && next == *id; usleep(POLL_US))
			if (monotonic_ns() > deadline)
				return fail_system_hint("another process has it open, or has pinned it elsewhere: see "
							"bpftool link show",
							"the pins in %s are gone, but BPF program %u is still loaded",
							removal->folder->path, *id);
	}
	return 0;
}

/* Tells readers that the totals have stopped, before they become partial. BPF shares the value, so it is mapped. */
static void mark_stopped(int map)
{
	struct probekit_meta *meta = mmap(NULL, sizeof(*meta), PROT_READ | PROT_WRITE, MAP_SHARED, map, 0);

	if (meta == MAP_FAILED)
		return;
	if (meta->status == PROBEKIT_DETACHED) {
		meta->last_seen_ns = monotonic_ns();
		__atomic_store_n(&meta->status, PROBEKIT_STOPPED, __ATOMIC_RELEASE);
	}
	munmap(meta, sizeof(*meta));
}

static int stop_trace(const struct pin_folder *folder)
{
	int map = pin_folder_get_any(folder, pin_kind_name(PIN_META), 0);
	size_t size;
	struct probekit_meta *meta = pin_read_value(map, &size);
	bool is_ours = pin_meta_has_magic(meta, size);
	int failed = is_ours ? pin_meta_check_version(meta, folder->path) : 0;
	bool is_whole = is_ours && !failed && size >= sizeof(*meta);

	if (!failed && (!is_whole || meta->status < PROBEKIT_DETACHED) && pin_folder_has_tracer(folder)) {
		failed = fail_system("%s is in use by a tracer that is still running", folder->path);
		if (is_whole)
			error_hint("end process %u first", meta->tracer_pid);
	}
	if (!failed && is_whole)
		mark_stopped(map);
	if (map >= 0)
		close(map);
	free(meta);
	return failed;
}

static int finish_removal(const struct removal *removal)
{
	const char *path = removal->folder->path;

	if (removal->first_foreign && !removal->removed)
		return fail_input_hint("tracepin list shows the traces that are pinned",
				       "%s is not a Probekit trace, so nothing was removed", path);
	if (removal->first_foreign)
		log_warning("%s stays, as %s in it is not Probekit's", path, removal->first_foreign);
	else if (remove_folder(removal->folder))
		return -1;
	return await_programs(removal);
}

int pin_remove(const char *path)
{
	struct pin_folder folder;
	struct removal removal = { .folder = &folder };
	int failed = pin_folder_open(&folder, path) || stop_trace(&folder) || remove_entries(&removal);

	close_links(&removal);
	failed = failed || finish_removal(&removal);
	pin_folder_close(&folder);
	arena_free(&removal.arena);
	return failed ? -1 : 0;
}

void pin_undo(const struct pin_folder *folder)
{
	struct removal removal = { .folder = folder };

	if (remove_entries(&removal) || (!removal.first_foreign && remove_folder(folder)))
		log_warning("%s; clear it with tracepin remove", error_text());
	vec_each(link, &removal.links)
		close(*link);
	arena_free(&removal.arena);
}
