#include "cli/tracepin_list.h"

#include <errno.h>
#include <mntent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/log.h"
#include "base/set.h"
#include "base/text.h"
#include "cli/start_line.h"
#include "output/grid.h"
#include "output/json_values.h"
#include "store/pin/changed_files.h"

static const char *const state_names[] = {
	[PINNED_STARTING] = "starting", [PINNED_INCOMPLETE] = "incomplete", [PINNED_ATTACHED] = "attached",
	[PINNED_DETACHED] = "running",	[PINNED_STOPPED] = "stopped",	    [PINNED_KILLED] = "stopped",
};

struct listed_trace {
	const char *folder, *status, *started, *probes, *scope;
	uint64_t start_unix_ns;
	uint32_t version;
	const char *warning;	/* ends the line; may be NULL */
	struct summary changes; /* only what it says of files */
};

struct listing {
	struct arena *arena;
	VEC(struct listed_trace) traces;
	size_t closed_folders;
};

static void add_trace(struct listing *listing, const char *path)
{
	struct listed_trace trace = { path, "damaged", "", "", "", .version = PROBEKIT_LAYOUT_VERSION };
	struct arena *arena = listing->arena;
	struct pinned pinned;

	if (pinned_open(&pinned, path) == 0) {
		trace.status = state_names[pinned.state];
		trace.started = describe_time(pinned.meta->start_unix_ns, arena);
		trace.probes = arena_strdup(arena, describe_schema(&pinned.description.schema, arena) ?: "");
		trace.scope = arena_strdup(arena, pinned.meta->scope);
		trace.start_unix_ns = pinned.meta->start_unix_ns;
		enum file_change worst = check_probed_files(&pinned, arena, &trace.changes);

		if (worst != FILE_UNCHANGED)
			trace.warning = arena_printf(arena, "(file %s)", file_change_name(worst));
	} else if (pinned.meta && pinned.meta->head.version != PROBEKIT_LAYOUT_VERSION) {
		trace.version = pinned.meta->head.version;
		trace.status = "unknown";
		trace.probes = arena_printf(arena, "(layout version %u)", trace.version);
	}
	if (pinned.meta)
		vec_push(arena, &listing->traces, trace);
	else
		listing->closed_folders += error_status() == STATUS_REFUSED;
	pinned_close(&pinned);
}

static int search(struct listing *listing, const char *path)
{
	pin_entry_list entries = { 0 };
	struct pin_folder folder;
	int failed = pin_folder_open(&folder, path) || pin_folder_list(&folder, listing->arena, &entries);

	pin_folder_close(&folder);
	vec_each(entry, &entries) {
		if (entry->kind == PIN_META)
			add_trace(listing, path);
		if (entry->is_folder &&
		    search(listing, arena_printf(listing->arena, "%s%s%s", path, text_ends_with(path, "/") ? "" : "/",
						 entry->name)))
			listing->closed_folders += error_status() == STATUS_REFUSED;
	}
	return failed ? -1 : 0;
}

static int search_everywhere(struct listing *listing)
{
	FILE *mounts = setmntent("/proc/self/mounts", "re");
	struct set seen = { 0 };

	if (!mounts)
		return fail_system_hint("name a folder to list", "cannot read the mounts: %s", strerror(errno));
	for (const struct mntent *mount; (mount = getmntent(mounts));) {
		const char *path = arena_strdup(listing->arena, mount->mnt_dir);

		if (!text_equals(mount->mnt_type, "bpf") || !set_add(&seen, path, strlen(path)))
			continue;
		if (search(listing, path))
			listing->closed_folders += error_status() == STATUS_REFUSED;
	}
	endmntent(mounts);
	set_free(&seen);
	return 0;
}

static int compare_folders(const void *left, const void *right)
{
	return strcmp(((const struct listed_trace *)left)->folder, ((const struct listed_trace *)right)->folder);
}

static void put_line(struct grid *grid, const struct listed_trace *trace)
{
	const char *const cells[] = { trace->folder, trace->status, trace->started,
				      trace->probes, trace->scope,  trace->warning ?: "" };

	grid_begin_line(grid);
	for (size_t i = 0; i < COUNT_OF(cells); i++) {
		put_name(grid->buffer, cells[i], ESCAPE_BARE);
		grid_left(grid);
	}
	grid_end_line(grid);
}

static void put_text(struct buffer *buffer, const struct listing *listing)
{
	struct grid grid = { .buffer = buffer };

	while (listing->traces.count && grid_pass(&grid)) {
		put_line(&grid, &(struct listed_trace){ "folder", "status", "started", "probes", .scope = "scope" });
		vec_each(trace, &listing->traces)
			put_line(&grid, trace);
	}
}

static void put_json(struct buffer *buffer, const struct listing *listing)
{
	vec_each(trace, &listing->traces) {
		put(buffer, "{\"type\":\"trace\",\"folder\":");
		json_put_string(buffer, trace->folder);
		put_format(buffer, ",\"status\":\"%s\",\"probes\":", trace->status);
		json_put_string(buffer, trace->probes);
		put(buffer, ",\"scope\":");
		json_put_string(buffer, trace->scope);
		json_put_number(buffer, "start_unix_ns", trace->start_unix_ns);
		json_put_number(buffer, "layout", trace->version);
		json_put_changed_files(buffer, &trace->changes);
		put(buffer, "}\n");
	}
}

int tracepin_list(struct tracepin_options *options)
{
	struct listing listing = { .arena = &options->arena };
	bool is_json = options->format && text_equals(options->format, "json");
	struct buffer buffer = { 0 };

	if (options->format && !is_json && !text_equals(options->format, "text"))
		return fail_input_hint("use text or json", "--format %s cannot show a list of traces", options->format);
	if (options->folder ? search(&listing, options->folder) : search_everywhere(&listing))
		return -1;
	if (listing.closed_folders)
		log_warning("folders that this user cannot read: %zu; run it with sudo", listing.closed_folders);
	if (!listing.traces.count) {
		log_line("No pinned trace was found.");
		return 0;
	}
	qsort(listing.traces.items, listing.traces.count, sizeof(struct listed_trace), compare_folders);
	(is_json ? put_json : put_text)(&buffer, &listing);
	int cause = fwrite(buffer.data, buffer.used, 1, stdout) != 1 || fflush(stdout) ? errno : 0;

	buffer_free(&buffer);
	return cause && cause != EPIPE ? fail_system("cannot write to standard output: %s", strerror(cause)) : 0;
}
