/* Opens the BPF object, sizes its maps for the plan, and loads it. */
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/error.h"
#include "base/log.h"
#include "engine/parts.h"
#include "loader/core_types.h"
#include "loader/features.h"
#include "loader/obstacles.h"
#include "probekit.skel.h"
#include "store/pin/pin.h"

#define DEFAULT_MAX_SPANS 16384
#define DEFAULT_MAX_STACKS 16384
#define MAX_IMAGE_PROCESSES 32768
#define SPARE_FRAMES 1024
#define BUCKETS_PER_ROW 16
/* An LRU map evicts while each CPU may still hold this many free entries. */
#define LRU_SLACK_PER_CPU 256
#define NOTICE_RING_SIZE (512U << 10)
/* BPF addresses any slot, and writes a few bytes past the longest text. */
#define SLOTS_REACH (sizeof(struct pk_event) + PK_MAX_SLOTS * sizeof(uint64_t))
#define TEXT_SLACK (PK_LABEL_SIZE + 64)

static int print_libbpf(enum libbpf_print_level level, const char *format, va_list arguments)
	__attribute__((format(printf, 2, 0)));

static int print_libbpf(enum libbpf_print_level level, const char *format, va_list arguments)
{
	return log_is_verbose() && level != LIBBPF_DEBUG ? vfprintf(stderr, format, arguments) : 0;
}

static void set_entries(struct bpf_map *map, size_t entries)
{
	bpf_map__set_max_entries(map, (uint32_t)MAX(entries, 1));
}

static void set_values(struct bpf_map *map, size_t entries, size_t size)
{
	set_entries(map, entries);
	bpf_map__set_value_size(map, (uint32_t)roundup(size, sizeof(uint64_t)));
}

static void size_tables(struct engine *engine)
{
	const struct plan *plan = engine->plan;
	struct probekit_bpf *object = engine->skeleton;
	size_t late = plan->watches_for_files;

	engine->site_room = plan->sites.count + late * LATE_SITES;
	engine->fetch_room = plan->fetches.count + late * LATE_FETCHES;
	engine->probe_room = plan->schema.probes.count + late * LATE_PROBES;
	set_entries(object->maps.sites, engine->site_room);
	set_entries(object->maps.fetches, engine->fetch_room);
	set_entries(object->maps.tests, plan->tests.count);
	set_entries(object->maps.tokens, plan->tokens.count);
	set_entries(object->maps.parts, plan->parts.count);
	set_entries(object->maps.images, plan->images.count);
	set_entries(object->maps.syscalls, plan->kernel_targets.count ? PK_MAX_SYSCALLS : 0);
	set_entries(object->maps.labels, plan->labels.count + (plan->parts.count ? late * LATE_PROBES : 0));
}

static bool traces_inner_functions(const struct plan *plan)
{
	vec_each(target, &plan->kernel_targets)
		if (!target->function->is_syscall_wrapper)
			return true;
	return false;
}

/* Such hits come slowly, and none is preempted. */
static bool only_samples_a_clock(const struct plan *plan)
{
	return plan->request->sampled && plan->request->sampled->is_clock && plan->sites.count == 1 &&
	       !plan->watches_for_files;
}

static void size_results(struct engine *engine)
{
	const struct pk_settings *settings = &engine->settings;
	struct probekit_bpf *object = engine->skeleton;
	/* Past the limit come the rows without a stack, the "other" rows, and those that CPUs add in one instant. */
	size_t rows = settings->max_rows + (settings->drops_stack_when_full ? settings->max_rows / 4 : 0) +
		      engine->probe_room + 4UL * settings->cpu_count;

	if (settings->totals_by_probe_only) {
		bpf_map__set_type(object->maps.totals, BPF_MAP_TYPE_PERCPU_ARRAY);
		bpf_map__set_key_size(object->maps.totals, sizeof(uint32_t));
		set_entries(object->maps.totals, engine->probe_room);
	} else if (settings->totals) {
		bpf_map__set_key_size(object->maps.totals, settings->key_size);
		set_entries(object->maps.totals, rows);
		if (only_samples_a_clock(engine->plan))
			bpf_map__set_map_flags(object->maps.totals, BPF_F_NO_PREALLOC);
	}
	if (settings->hist_slot != PK_NO_SLOT)
		set_entries(object->maps.buckets, MAX(rows * BUCKETS_PER_ROW, MIN(rows, 128) * 2 * PROBEKIT_BUCKETS));
	if (settings->has_interval_extremes)
		set_entries(object->maps.extremes, 2 * rows);
	if (settings->stacks != PK_STACKS_NONE)
		set_values(object->maps.stacks,
			   MAX(engine->request->max_keys ?: DEFAULT_MAX_STACKS, settings->max_rows),
			   settings->stacks == PK_STACKS_BUILD_ID ? sizeof(struct probekit_stack)
								  : sizeof(struct pk_walked_stack));
	/* Those may run with interrupts off, and then a map cannot grow by more than a few entries. */
	if (settings->stacks != PK_STACKS_NONE && traces_inner_functions(engine->plan))
		bpf_map__set_map_flags(object->maps.stacks, 0);
	set_entries(object->maps.events, MAX(settings->ring_size, (size_t)getpagesize()));
	set_entries(object->maps.control_events, NOTICE_RING_SIZE);
}

static void size_working_space(struct engine *engine)
{
	const struct pk_settings *settings = &engine->settings;
	struct probekit_bpf *object = engine->skeleton;
	size_t frames = settings->only_counts ? 0 : settings->cpu_count + settings->spare_scratch;
	size_t open = engine->request->max_spans ?: DEFAULT_MAX_SPANS;
	size_t open_with_slack = open + (size_t)LRU_SLACK_PER_CPU * settings->cpu_count;

	set_entries(object->maps.scratches, frames);
	set_values(object->maps.scratch_spans, frames,
		   sizeof(struct pk_span) + MAX(settings->record_size, SLOTS_REACH) + settings->max_text + TEXT_SLACK);
	set_values(object->maps.scratch_keys, frames, settings->key_size);
	if (settings->stacks != PK_STACKS_NONE)
		set_values(object->maps.scratch_stacks, frames, bpf_map__value_size(object->maps.stacks));
	bpf_map__set_value_size(object->maps.threads,
				bpf_map__value_size(object->maps.threads) + settings->mark_texts_size);
	/* Long texts for threads that never come would take hundreds of megabytes. */
	if (settings->mark_texts_size > PK_PAGE_SIZE / 2)
		bpf_map__set_map_flags(object->maps.threads, BPF_F_NO_PREALLOC);
	if (settings->max_open_calls)
		set_entries(object->maps.open_calls,
			    settings->max_open_calls + (size_t)LRU_SLACK_PER_CPU * settings->cpu_count);
	set_values(object->maps.zeros, 1,
		   MAX(MAX(settings->key_size, bpf_map__value_size(object->maps.threads)),
		       sizeof(struct pk_image_biases)));
	if (settings->has_switch || settings->has_within || settings->has_marks || settings->has_phases)
		set_entries(object->maps.threads, open);
	if (settings->gate_reach == PK_GATE_PROCESS)
		set_entries(object->maps.process_gates, open);
	if (settings->has_images)
		set_entries(object->maps.image_biases, MAX_IMAGE_PROCESSES);
	if (settings->has_spans || settings->has_off_cpu)
		set_values(object->maps.spans, open_with_slack, sizeof(struct pk_span) + settings->record_size);
	if (settings->has_off_cpu) {
		/* Every wait ends, so none need be evicted, and one that finds no room can be counted. */
		bpf_map__set_type(object->maps.spans, BPF_MAP_TYPE_HASH);
		set_entries(object->maps.sleepers, open_with_slack);
		set_entries(object->maps.copies, PK_MAX_COPIES);
	}
	if (settings->has_match)
		set_entries(object->maps.match_pids, open_with_slack);
}

static int complete_settings(struct engine *engine)
{
	const struct plan *plan = engine->plan;
	struct pid_namespace namespace;

	if (pid_namespace_find(&namespace))
		return -1;
	engine->settings.pid_namespace = namespace.is_initial ? 0 : (uint32_t) namespace.inode;
	engine->settings.cpu_count = (uint32_t)perf_cpu_limit();
	engine->settings.spare_scratch = only_samples_a_clock(plan) ? engine->settings.cpu_count : SPARE_FRAMES;
	vec_each(target, &plan->kernel_targets) {
		uint32_t on_side[2] = { 0 };

		vec_each(site, &target->sites)
			on_side[!!(plan->sites.items[*site].flags & PK_SITE_RETURN)]++;
		engine->settings.sites_per_syscall = MIN(
			MAX(engine->settings.sites_per_syscall, MAX(on_side[0], on_side[1])), PK_MAX_SITES_PER_SYSCALL);
	}
	return 0;
}

static unsigned programs_that_may_be_needed(const struct plan *plan)
{
	unsigned kinds = 1U << PROGRAM_FORK | 1U << PROGRAM_EXEC | 1U << PROGRAM_EXIT;

	if (plan->files.count || plan->watches_for_files)
		kinds |= 1U << PROGRAM_UPROBE;
	if (plan->kernel_targets.count)
		kinds |= 1U << PROGRAM_KPROBE | 1U << PROGRAM_FENTRY | 1U << PROGRAM_FEXIT | 1U << PROGRAM_SYS_ENTER |
			 1U << PROGRAM_SYS_EXIT;
	/* libbpf seeks a type that the kernel lacks in all modules, which is slow, and fails without CAP_SYS_ADMIN. */
	if (plan->kernel_targets.count && access("/sys/bus/event_source/devices/kprobe", F_OK) == 0)
		kinds |= 1U << PROGRAM_KPROBE_MISSES;
	if (plan->kernel_targets.count && feature_kprobe_multi() == 0)
		kinds |= 1U << PROGRAM_KPROBE_MULTI | 1U << PROGRAM_KPROBE_MULTI_MISSES | 1U << PROGRAM_CALIBRATE;
	if (plan->request->sampled)
		kinds |= 1U << PROGRAM_SAMPLE;
	if (plan->request->wall)
		kinds |= 1U << PROGRAM_SWITCH | 1U << PROGRAM_FLUSH_WAIT | 1U << PROGRAM_FIND_SLEEPERS |
			 1U << PROGRAM_START_WAIT;
	return kinds;
}

static void note_descriptors(struct engine *engine)
{
#define DESCRIPTOR(name) .name = bpf_map__fd(engine->skeleton->maps.name)
	engine->maps = (struct maps){
		DESCRIPTOR(sites),     DESCRIPTOR(fetches),  DESCRIPTOR(tests),	       DESCRIPTOR(tokens),
		DESCRIPTOR(parts),     DESCRIPTOR(images),   DESCRIPTOR(syscalls),     DESCRIPTOR(labels),
		DESCRIPTOR(scope),     DESCRIPTOR(meta),     DESCRIPTOR(totals),       DESCRIPTOR(buckets),
		DESCRIPTOR(stacks),    DESCRIPTOR(extremes), DESCRIPTOR(events),       DESCRIPTOR(control_events),
		DESCRIPTOR(scratches), DESCRIPTOR(spans),    DESCRIPTOR(image_biases), DESCRIPTOR(sleepers),
		DESCRIPTOR(copies),
	};
#undef DESCRIPTOR
}

static int fail_to_load(const struct engine *engine, int cause)
{
	if (cause == EMFILE)
		return fail_system_hint("raise the limit with ulimit -n", "too few file descriptors to load BPF");
	if (cause == ENOMEM || cause == E2BIG)
		return fail_system_hint("lower --max-keys, --max-spans, --buffer or --strlen",
					"the kernel has no memory for maps of this size");
	if (cause == ESRCH && !engine->request->btf_path)
		return fail_system_hint(
			"use a kernel built with CONFIG_DEBUG_INFO_BTF, or give its BTF with --btf FILE",
			"this kernel has no BTF");
	return fail_system_hint("--check shows what this kernel and user can do, and -v the details",
				"cannot load BPF: %s", strerror(cause));
}

/* `types` is an empty file, for the kernel's types that the object uses; with -1, libbpf finds them itself. */
static int open_object(struct engine *engine, int types)
{
	/* Unless it is given a file, libbpf seeks missing types in modules too, which needs CAP_SYS_ADMIN. */
	LIBBPF_OPTS(bpf_object_open_opts, options,
		    .btf_custom_path = types < 0 ? engine->request->btf_path
						 : arena_printf(&engine->arena, "/proc/self/fd/%d", types));

	programs_claim_section();
	engine->skeleton = probekit_bpf__open_opts(&options);
	if (!engine->skeleton)
		return fail_to_load(engine, errno);
	if (types >= 0 && !core_types_write(KERNEL_BTF_PATH, bpf_object__btf(engine->skeleton->obj), types))
		return fail_to_load(engine, errno);
	return 0;
}

static int size_and_load(struct engine *engine)
{
	memcpy((void *)&engine->skeleton->rodata->settings, &engine->settings, sizeof(struct pk_settings));
	size_tables(engine);
	size_results(engine);
	size_working_space(engine);
	if (pin_make_maps(engine))
		return -1;
	int result = programs_load_object(&engine->programs, engine->skeleton->skeleton,
					  programs_that_may_be_needed(engine->plan));

	if (result)
		return fail_to_load(engine, -result);
	engine->control = &engine->skeleton->bss->control;
	note_descriptors(engine);
	return 0;
}

int object_load(struct engine *engine)
{
	libbpf_set_print(print_libbpf);
	if (obstacle_check_permission() || complete_settings(engine))
		return -1;
	int types = !engine->request->btf_path && feature_btf() == 0 ? memfd_create("btf", MFD_CLOEXEC) : -1;
	int failed = open_object(engine, types) || size_and_load(engine);

	if (types >= 0)
		close(types);
	return failed ? -1 : 0;
}

void object_close(struct engine *engine)
{
	programs_close(&engine->programs);
	probekit_bpf__destroy(engine->skeleton);
}
