#include "store/pin/pin.h"

#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "store/pin/files.h"
#include "store/pin/remove.h"
#include "store/pin/types.h"

#define REFRESH_NS NS_PER_SECOND

struct pin {
	const struct plan *plan;
	struct live_schema *schema;
	struct arena arena;
	struct pin_folder folder;
	struct pin_description description;
	struct probekit_meta *meta; /* mapped, as BPF changes its counters while we change the rest */
	size_t meta_size;
	bool owns_folder, is_kept;
};

static const struct pin_description *describe(struct pin *pin)
{
	struct pin_description *description = &pin->description;
	const struct plan *plan = pin->plan;

	description->schema = *live_schema_get(pin->schema);
	for (size_t i = description->states.count; i < plan->labels.count; i++) {
		const struct plan_label *label = &plan->labels.items[i];

		vec_push(&pin->arena, &description->states,
			 (struct pin_state){ label->key.value, label->key.set, label->name });
	}
	return description;
}

/* Writes the probes, keys and labels again, as the schema now has them. */
static int write_description(void *context)
{
	struct pin *pin = context;

	return pin_meta_write(pin->meta, describe(pin));
}

struct pin *pin_claim(const struct plan *plan, struct live_schema *schema)
{
	struct pin_folder folder;

	if (pin_folder_claim(&folder, plan->request->pin_folder, plan->request->shares_pins))
		return NULL;
	struct pin *pin = xcalloc(1, sizeof(*pin));

	*pin = (struct pin){ .plan = plan, .schema = schema, .folder = folder };
	live_schema_set_listener(schema, write_description, pin);
	return pin;
}

static int fail_to_make(enum pin_kind kind, int cause)
{
	error_set(STATUS_REFUSED, "cannot make the map %s: %s", pin_kind_name(kind), strerror(cause));
	return fail_hint(cause == ENOMEM || cause == E2BIG ? "lower --max-keys or --strlen"
							   : "--check shows what this kernel and user can do");
}

static int map_meta(struct pin *pin, int map, const struct pin_layout *laid_out)
{
	void *meta = mmap(NULL, pin->meta_size, PROT_READ | PROT_WRITE, MAP_SHARED, map, 0);

	if (meta == MAP_FAILED)
		return fail_to_make(PIN_META, errno);
	pin->meta = memcpy(meta, laid_out, sizeof(*laid_out));
	return 0;
}

/* We make the map ourselves, as libbpf could describe it only with the types that were compiled in. */
static int make_map(struct pin *pin, enum pin_kind kind, struct bpf_map *model, const struct pin_types *types,
		    const struct pin_layout *laid_out)
{
	LIBBPF_OPTS(bpf_map_create_opts, options, .btf_fd = (uint32_t)btf__fd(types->btf),
		    .btf_key_type_id = (uint32_t)types->of[kind].key,
		    .btf_value_type_id = (uint32_t)types->of[kind].value,
		    .map_flags = kind == PIN_META ? BPF_F_MMAPABLE : bpf_map__map_flags(model));
	int map = bpf_map_create(bpf_map__type(model), pin_map_kernel_name(kind), bpf_map__key_size(model),
				 kind == PIN_META ? (uint32_t)pin->meta_size : bpf_map__value_size(model),
				 bpf_map__max_entries(model), &options);

	if (map < 0)
		return fail_to_make(kind, -map);
	int failed = (kind == PIN_META && map_meta(pin, map, laid_out)) ||
		     (bpf_map__reuse_fd(model, map) && fail_to_make(kind, errno)) ||
		     pin_folder_add(&pin->folder, kind, map, pin->plan->request->shares_pins);

	close(map);
	pin->owns_folder |= !failed;
	return failed ? -1 : 0;
}

int pin_make_maps(struct pin *pin, const struct loader *loader, struct targets *targets)
{
	const struct plan *plan = pin->plan;
	struct pin_layout layout = { .meta.tracer_pid = (uint32_t)getpid() };
	struct pin_types types;
	struct result_map_models maps = loader_result_map_models(loader);
	struct bpf_map *models[PIN_MAPS] = {
		[PIN_META] = maps.meta,
		[PIN_TOTALS] = maps.totals,
		[PIN_BUCKETS] = plan->schema.hist.name ? maps.buckets : NULL,
		[PIN_STACKS] = plan->settings.stacks != PK_STACKS_NONE ? maps.stacks : NULL,
		[PIN_PYTHON] = plan->settings.has_python ? maps.python : NULL,
	};

	if (models[PIN_STACKS])
		pin_files_find(targets, &pin->arena, &pin->description.files);
	if (plan->request->detaches)
		pin_files_note_probed(plan, &pin->arena, &pin->description);
	pin->meta_size = pin_meta_lay_out(&layout, describe(pin), plan->watches_for_files ? LATE_PROBES : 0);
	if (!pin->meta_size)
		return -1;
	layout.meta.head.flags |= plan_has_kernel_probes(plan) || plan->request->wall || plan->settings.cell_count
					  ? PROBEKIT_CAN_MISS
					  : 0;
	int result = pin_types_load(&types, plan, &layout, pin->meta_size);
	int failed = result < 0 ? fail_to_make(PIN_META, -result) : 0;

	for (enum pin_kind kind = 0; kind < PIN_MAPS && !failed; kind++)
		failed = models[kind] ? make_map(pin, kind, models[kind], &types, &layout) : 0;
	btf__free(types.btf);
	return failed;
}

const pin_file_list *pin_files(const struct pin *pin)
{
	return &pin->description.files;
}

static void set_status(struct pin *pin, enum probekit_status status)
{
	__atomic_store_n(&pin->meta->status, status, __ATOMIC_RELEASE);
}

/* With --unfinished, readers add the spans that are open. Running the program takes the owner's rights. */
static int pin_open_spans(const struct pin *pin, const struct loader *loader)
{
	return pin_folder_add(&pin->folder, PIN_SPANS, loader->maps.spans, false) ||
	       pin_folder_add(&pin->folder, PIN_SWEEP, loader->programs.shared[PROGRAM_SWEEP_SPAN], false) ||
	       pin_folder_add(&pin->folder, PIN_PEEKED, loader->maps.peeked, false);
}

/* By now they are in the totals. */
static void unpin_open_spans(struct pin *pin)
{
	pin_entry_list entries = { 0 };

	(void)pin_folder_list(&pin->folder, &pin->arena, &entries);
	vec_each(entry, &entries)
		if (entry->kind == PIN_SPANS || entry->kind == PIN_SWEEP || entry->kind == PIN_PEEKED)
			unlinkat(pin->folder.fd, entry->name, 0);
}

int pin_publish(struct pin *pin, const struct loader *loader, const char *scope)
{
	if (write_description(pin) || (pin->plan->settings.has_peeks && pin_open_spans(pin, loader)))
		return -1;
	snprintf(pin->meta->scope, sizeof(pin->meta->scope), "%s", scope);
	pin->meta->start_unix_ns = clock_ns(CLOCK_REALTIME);
	pin->meta->start_ns = monotonic_ns();
	pin->meta->last_seen_ns = pin->meta->start_ns;
	if (!pin->plan->request->detaches)
		set_status(pin, PROBEKIT_ATTACHED);
	return 0;
}

void pin_keep(struct pin *pin)
{
	pin->is_kept = true;
}

void pin_note_progress(struct pin *pin, struct pin_progress progress)
{
	pin->meta->kernel_missed = progress.kernel_missed;
	pin->meta->head.counters.unheld = progress.unheld;
	pin->meta->last_seen_ns = progress.time_ns;
}

bool pin_is_stale(const struct pin *pin)
{
	return pin->meta->status == PROBEKIT_ATTACHED && monotonic_ns() - pin->meta->last_seen_ns >= REFRESH_NS;
}

void pin_note_stop(struct pin *pin, struct pin_progress progress)
{
	pin_note_progress(pin, progress);
	set_status(pin, PROBEKIT_STOPPED);
	if (pin->plan->settings.has_peeks)
		unpin_open_spans(pin);
}

static int pin_link(void *folder, struct link link)
{
	return pin_folder_add(folder, link.is_kprobe ? PIN_KPROBE : PIN_LINK, link.descriptor, false);
}

static bool has_kprobes(const struct link_set *links)
{
	vec_each(link, links)
		if (link->is_kprobe)
			return true;
	return false;
}

/* Whoever can open a program can run it, so these are never shared. */
static int pin_for_readers(const struct pin *pin, const struct attacher *attacher)
{
	const struct loader *loader = attacher->loader;
	const int *shared = loader->programs.shared;

	vec_each(program, &loader->programs.loaded)
		if ((pin->meta->head.flags & PROBEKIT_CAN_MISS) &&
		    pin_folder_add(&pin->folder, PIN_PROGRAM, *program, false))
			return -1;
	if (has_kprobes(&attacher->links) && attacher->misses_program > 0 &&
	    pin_folder_add(&pin->folder, PIN_MISSES, attacher->misses_program, false))
		return -1;
	if (!plan_times_waits(pin->plan) || pin->plan->settings.filters_whole_waits)
		return 0;
	return pin_folder_add(&pin->folder, PIN_WAITS, loader->maps.spans, false)
		       ?: pin_folder_add(&pin->folder, PIN_FLUSH, shared[PROGRAM_FLUSH_WAIT], false);
}

static void warn_of_semaphores(const struct pin *pin)
{
	vec_each(file, &pin->plan->files)
		if ((*file)->semaphore_uprobes.count)
			log_warning("%s was linked so that only a tracer can raise its semaphores: they stay down "
				    "wherever it is started from now on, which tracepin will report",
				    path_basename((*file)->target->elf->path));
}

static void warn_of_overwriting(const struct pin *pin)
{
	const probed_file_list *files = &pin->description.probed_files;
	size_t count = 0;

	vec_each(file, files)
		if (!file->stamp.is_alias && count++)
			log_verbose("also probed: %s", file->path);
	if (!count)
		return;
	log_warning(
		"until tracepin remove, do not overwrite %s%s in place, as cp does: the probes would stay in the "
		"new code and can crash it. Replacing it by rename, as mv, install and package managers do, is safe",
		files->items[0].path, count > 1 ? " or another probed file (-v lists them)" : "");
}

int pin_detach(struct pin *pin, const struct attacher *attacher)
{
	if (link_set_pin(&attacher->links, pin_link, &pin->folder) || pin_for_readers(pin, attacher))
		return -1;
	pin->meta->head.counters.unheld = attacher->loader->control->holds_cut_short;
	warn_of_semaphores(pin);
	warn_of_overwriting(pin);
	set_status(pin, PROBEKIT_DETACHED);
	return 0;
}

void pin_close(struct pin *pin)
{
	if (!pin)
		return;
	/* Until our meta is pinned, what is in the folder may be another tracer's. */
	if (!pin->owns_folder)
		rmdir(pin->folder.path);
	else if (!pin->is_kept)
		pin_undo(&pin->folder);
	if (pin->meta)
		munmap(pin->meta, pin->meta_size);
	pin_folder_close(&pin->folder);
	live_schema_set_listener(pin->schema, NULL, NULL);
	arena_free(&pin->arena);
	free(pin);
}
