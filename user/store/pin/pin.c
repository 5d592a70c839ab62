#include "store/pin/pin.h"

#include <bpf/bpf.h>
#include <bpf/btf.h>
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
#include "engine/parts.h"
#include "probekit.skel.h"
#include "store/pin/files.h"
#include "store/pin/remove.h"
#include "store/pin/types.h"

#define REFRESH_NS NS_PER_SECOND

struct pin {
	struct pin_folder folder;
	struct pin_description description;
	struct probekit_meta *meta; /* mapped, as BPF changes its counters while we change the rest */
	size_t meta_size;
	bool owns_folder, is_kept;
};

int pin_claim(struct engine *engine)
{
	struct pin_folder folder;

	if (!engine->request->pin_folder)
		return 0;
	if (pin_folder_claim(&folder, engine->request->pin_folder, engine->request->shares_pins))
		return -1;
	engine->pin = arena_new(&engine->arena, struct pin);
	engine->pin->folder = folder;
	return 0;
}

static const struct pin_description *describe(struct engine *engine)
{
	struct pin_description *description = &engine->pin->description;
	const struct plan *plan = engine->plan;

	description->schema = *engine_schema(engine);
	for (size_t i = description->states.count; i < plan->labels.count; i++) {
		const struct plan_label *label = &plan->labels.items[i];

		vec_push(&engine->arena, &description->states,
			 (struct pin_state){ label->key.value, label->key.set, label->name });
	}
	return description;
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

/* libbpf could give a map only the types that were compiled in. */
static int make_map(struct engine *engine, enum pin_kind kind, struct bpf_map *model, const struct pin_types *types,
		    const struct pin_layout *laid_out)
{
	struct pin *pin = engine->pin;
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
		     pin_folder_add(&pin->folder, kind, map, engine->request->shares_pins);

	close(map);
	pin->owns_folder |= !failed;
	return failed ? -1 : 0;
}

int pin_make_maps(struct engine *engine)
{
	struct pin *pin = engine->pin;
	const struct plan *plan = engine->plan;
	struct pin_layout layout = { .meta.tracer_pid = (uint32_t)getpid() };
	struct pin_types types;

	if (!pin)
		return 0;
	struct bpf_map *models[PIN_MAPS] = {
		[PIN_META] = engine->skeleton->maps.meta,
		[PIN_TOTALS] = engine->skeleton->maps.totals,
		[PIN_BUCKETS] = plan->schema.hist.name ? engine->skeleton->maps.buckets : NULL,
		[PIN_STACKS] = plan->settings.stacks != PK_STACKS_NONE ? engine->skeleton->maps.stacks : NULL,
	};

	if (models[PIN_STACKS])
		pin_files_find(engine->targets, &engine->arena, &pin->description.files);
	if (engine->request->detaches)
		pin_files_note_probed(plan, &engine->arena, &pin->description);
	pin->meta_size = pin_meta_lay_out(&layout, describe(engine), plan->watches_for_files ? LATE_PROBES : 0);
	if (!pin->meta_size)
		return -1;
	layout.meta.head.flags |= plan->kernel_targets.count || engine->request->wall ? PROBEKIT_CAN_MISS : 0;
	int result = pin_types_load(&types, plan, &layout, pin->meta_size);
	int failed = result < 0 ? fail_to_make(PIN_META, -result) : 0;

	for (enum pin_kind kind = 0; kind < PIN_MAPS && !failed; kind++)
		failed = models[kind] ? make_map(engine, kind, models[kind], &types, &layout) : 0;
	btf__free(types.btf);
	return failed;
}

int pin_describe(struct engine *engine)
{
	return engine->pin ? pin_meta_write(engine->pin->meta, describe(engine)) : 0;
}

const pin_file_list *engine_pinned_files(const struct engine *engine)
{
	static const pin_file_list none;

	return engine->pin ? &engine->pin->description.files : &none;
}

static void set_status(struct pin *pin, enum probekit_status status)
{
	__atomic_store_n(&pin->meta->status, status, __ATOMIC_RELEASE);
}

int engine_publish(struct engine *engine, const char *scope)
{
	struct pin *pin = engine->pin;

	if (!pin)
		return 0;
	if (pin_describe(engine))
		return -1;
	snprintf(pin->meta->scope, sizeof(pin->meta->scope), "%s", scope);
	pin->meta->start_unix_ns = clock_ns(CLOCK_REALTIME);
	pin->meta->start_ns = pin->meta->last_seen_ns = monotonic_ns();
	if (!engine->request->detaches)
		set_status(pin, PROBEKIT_ATTACHED);
	return 0;
}

void engine_keep_pins(struct engine *engine)
{
	if (engine->pin)
		engine->pin->is_kept = true;
}

static void note_progress(struct engine *engine)
{
	engine->pin->meta->kernel_missed = engine_missed(engine);
	engine->pin->meta->head.counters.unheld = engine_holds_cut_short(engine);
	engine->pin->meta->last_seen_ns = monotonic_ns();
}

void pin_refresh(struct engine *engine)
{
	const struct pin *pin = engine->pin;

	if (!pin || pin->meta->status != PROBEKIT_ATTACHED || monotonic_ns() - pin->meta->last_seen_ns < REFRESH_NS)
		return;
	engine_flush_waits(engine);
	note_progress(engine);
}

void pin_note_stop(struct engine *engine)
{
	if (!engine->pin)
		return;
	note_progress(engine);
	set_status(engine->pin, PROBEKIT_STOPPED);
}

static int pin_links(const struct engine *engine)
{
	const struct pin_folder *folder = &engine->pin->folder;
	struct hashmap kprobes = { 0 };
	int failed = 0;

	vec_each(link, &engine->kprobe_links)
		*hashmap_slot(&kprobes, link, sizeof(*link)) = link;
	vec_each(link, &engine->links)
		if (!failed)
			failed = pin_folder_add(folder,
						hashmap_get(&kprobes, link, sizeof(*link)) ? PIN_KPROBE : PIN_LINK,
						*link, false);
	hashmap_free(&kprobes);
	return failed;
}

/* Whoever can open a program can run it, so these are never shared. */
static int pin_for_readers(const struct engine *engine)
{
	const struct pin *pin = engine->pin;
	const int *shared = engine->programs.shared;

	vec_each(program, &engine->programs.loaded)
		if ((pin->meta->head.flags & PROBEKIT_CAN_MISS) &&
		    pin_folder_add(&pin->folder, PIN_PROGRAM, *program, false))
			return -1;
	if (engine->kprobe_links.count && engine->misses_program > 0 &&
	    pin_folder_add(&pin->folder, PIN_MISSES, engine->misses_program, false))
		return -1;
	if (!engine->request->wall)
		return 0;
	return pin_folder_add(&pin->folder, PIN_WAITS, engine->maps.spans, false)
		       ?: pin_folder_add(&pin->folder, PIN_FLUSH, shared[PROGRAM_FLUSH_WAIT], false);
}

static void warn_of_semaphores(const struct engine *engine)
{
	vec_each(file, &engine->plan->files)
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

int engine_detach(struct engine *engine)
{
	engine->control->wants_process_events = false;
	engine->control->is_detached = true;
	do {
		if (engine_follow(engine))
			return -1;
	} while (engine_is_behind(engine));
	processes_give_up_links(engine);
	if (pin_links(engine) || pin_for_readers(engine))
		return -1;
	engine->pin->meta->head.counters.unheld = engine_holds_cut_short(engine);
	warn_of_semaphores(engine);
	warn_of_overwriting(engine->pin);
	set_status(engine->pin, PROBEKIT_DETACHED);
	return 0;
}

void pin_close(struct engine *engine)
{
	struct pin *pin = engine->pin;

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
}
