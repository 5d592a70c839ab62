#include "loader/loader.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/error.h"
#include "base/log.h"
#include "base/own_pages.h"
#include "loader/core_types.h"
#include "loader/features.h"
#include "loader/obstacles.h"
#include "loader/python_maps.h"
#include "probekit.skel.h"
#include "saved_arguments.h"
#include "unfinished_records.h"

#define DEFAULT_MAX_SPANS 16384
#define MAX_OUTSTANDING (1U << 18)
#define OUTSTANDING_BYTES (64U << 20)
#define DEFAULT_MAX_STACKS 16384
#define MAX_IMAGE_PROCESSES 32768
#define CONTROL_RING_SIZE (512U << 10)
#define ROWS_BEFORE_SPILLING 4096
#define SPARE_SCRATCHES 1024
#define BUCKETS_PER_ROW 16
/* An LRU map evicts while each CPU may still hold this many free entries. */
#define LRU_SLACK_PER_CPU 256
/* The verifier must see room for every possible slot, and BPF writes a few bytes past the longest text. */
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

static void size_tables(struct loader *loader)
{
	const struct plan *plan = loader->plan;
	struct probekit_bpf *object = loader->skeleton;
	size_t late = plan->watches_for_files;

	loader->site_room = plan->sites.count + late * LATE_SITES;
	loader->fetch_room = plan->fetches.count + late * LATE_FETCHES;
	loader->probe_room = plan->schema.probes.count + late * LATE_PROBES;
	set_entries(object->maps.sites, loader->site_room);
	set_entries(object->maps.fetches, loader->fetch_room);
	set_entries(object->maps.tests, plan->tests.count);
	set_entries(object->maps.tokens, plan->tokens.count);
	set_entries(object->maps.parts, plan->parts.count);
	set_entries(object->maps.images, plan->images.count);
	set_entries(object->maps.syscalls, plan_has_kernel_probes(plan) ? PK_MAX_SYSCALLS : 0);
	set_entries(object->maps.labels, plan->labels.count + (plan->parts.count ? late * LATE_PROBES : 0));
}

static bool traces_inner_functions(const struct plan *plan)
{
	vec_each(target, &plan->kernel_targets)
		if (!target->function->is_syscall_wrapper)
			return true;
	vec_each(placed, &plan->tracepoints)
		if (placed->route != ROUTE_SYSCALL_TABLE)
			return true;
	return false;
}

/* Clock samples come slowly and are never preempted, so such a trace needs little spare room. */
static bool only_samples_a_clock(const struct plan *plan)
{
	return plan->request->sampled && plan->request->sampled->is_clock && plan->sites.count == 1 &&
	       !plan->watches_for_files;
}

/* A row or a stack that finds no room can go to user space, as a clock's samples come slowly enough for that. */
static bool may_spill(const struct plan *plan)
{
	return plan->settings.has_unwind_tables && plan->settings.stacks == PK_STACKS_SNAPSHOT &&
	       only_samples_a_clock(plan);
}

static size_t most_stacks(const struct plan *plan)
{
	size_t asked = plan->request->max_keys ?: DEFAULT_MAX_STACKS;

	return may_spill(plan) ? asked : MAX(asked, plan->settings.max_rows);
}

static void size_results(struct loader *loader)
{
	const struct pk_settings *settings = &loader->settings;
	struct probekit_bpf *object = loader->skeleton;
	/* Beyond the limit, leave room for rows without a stack, "other" rows, and CPUs that add rows at once. */
	size_t rows = settings->max_rows + (settings->drops_stack_when_full ? settings->max_rows / 4 : 0) +
		      loader->probe_room + 4UL * settings->cpu_count;

	if (settings->totals_by_probe_only) {
		bpf_map__set_type(object->maps.totals, BPF_MAP_TYPE_PERCPU_ARRAY);
		bpf_map__set_key_size(object->maps.totals, sizeof(uint32_t));
		set_entries(object->maps.totals, loader->probe_room);
	} else if (settings->totals) {
		bpf_map__set_key_size(object->maps.totals, settings->key_size);
		set_entries(object->maps.totals, rows);
		if (only_samples_a_clock(loader->plan))
			bpf_map__set_map_flags(object->maps.totals, BPF_F_NO_PREALLOC);
	}
	if (settings->hist_slot != PK_NO_SLOT)
		set_entries(object->maps.buckets, MAX(rows * BUCKETS_PER_ROW, MIN(rows, 128) * 2 * PROBEKIT_BUCKETS));
	if (settings->has_interval_extremes)
		set_entries(object->maps.extremes, 2 * rows);
	if (settings->stacks != PK_STACKS_NONE)
		set_values(object->maps.stacks, most_stacks(loader->plan),
			   settings->stacks == PK_STACKS_BUILD_ID ? sizeof(struct probekit_stack)
								  : sizeof(struct pk_walked_stack));
	/* Inner kernel functions may run with interrupts off, when a map can hardly grow. So preallocate it. */
	if (settings->stacks != PK_STACKS_NONE && traces_inner_functions(loader->plan))
		bpf_map__set_map_flags(object->maps.stacks, 0);
	set_entries(object->maps.events, MAX(settings->ring_size, (size_t)getpagesize()));
	/* Such a trace has no uprobes to attach to each new process, so it keeps up with far more forks. */
	loader->control_ring_size = CONTROL_RING_SIZE / (only_samples_a_clock(loader->plan) ? 4 : 1);
	set_entries(object->maps.control_events, loader->control_ring_size);
}

/* Outstanding allocations are open spans, and a program has many more of those than it has threads. */
static size_t most_open_spans(const struct plan *plan)
{
	if (plan->request->max_spans || !plan->settings.unfinished || !plan->settings.has_match)
		return plan->request->max_spans ?: DEFAULT_MAX_SPANS;
	return MAX(MIN(OUTSTANDING_BYTES / plan->settings.record_size, MAX_OUTSTANDING), DEFAULT_MAX_SPANS);
}

static void size_unfinished(struct loader *loader)
{
	const struct pk_settings *settings = &loader->settings;
	struct probekit_bpf *object = loader->skeleton;
	size_t slack = (size_t)LRU_SLACK_PER_CPU * settings->cpu_count;

	if (settings->unfinished)
		set_entries(object->maps.departures, DEFAULT_MAX_SPANS + slack);
	if (settings->has_peeks)
		set_values(object->maps.peeked, slack, sizeof(struct pk_peeked) + settings->key_size);
}

static void size_working_space(struct loader *loader)
{
	const struct pk_settings *settings = &loader->settings;
	struct probekit_bpf *object = loader->skeleton;
	size_t scratches = settings->only_counts ? 0 : settings->cpu_count + settings->spare_scratch;
	size_t open = most_open_spans(loader->plan);
	size_t open_with_slack = open + (size_t)LRU_SLACK_PER_CPU * settings->cpu_count;

	set_entries(object->maps.scratches, scratches);
	set_values(object->maps.scratch_spans, scratches,
		   sizeof(struct pk_span) + MAX(settings->record_size, SLOTS_REACH) + settings->max_text + TEXT_SLACK);
	set_values(object->maps.scratch_keys, scratches, settings->key_size);
	if (settings->stacks != PK_STACKS_NONE)
		set_values(object->maps.scratch_stacks, scratches, bpf_map__value_size(object->maps.stacks));
	bpf_map__set_value_size(object->maps.threads,
				bpf_map__value_size(object->maps.threads) + settings->mark_texts_size);
	/* Preallocating long texts for every possible thread would take hundreds of megabytes. */
	if (settings->mark_texts_size > PK_PAGE_SIZE / 2)
		bpf_map__set_map_flags(object->maps.threads, BPF_F_NO_PREALLOC);
	if (settings->max_open_calls)
		set_entries(object->maps.open_calls,
			    settings->max_open_calls + (size_t)LRU_SLACK_PER_CPU * settings->cpu_count);
	if (settings->saved_words)
		set_values(object->maps.saved_arguments, open_with_slack,
			   offsetof(struct pk_saved_arguments, words) + settings->saved_words * sizeof(uint64_t));
	set_values(object->maps.zeros, 1,
		   MAX(MAX(sizeof(struct pk_peeked) + settings->key_size, bpf_map__value_size(object->maps.threads)),
		       MAX(sizeof(struct pk_image_biases),
			   MAX(sizeof(struct pk_last_look), sizeof(struct pk_wait_memos)))));
	/* A profile with no source of state has a phase's part too, which nothing sets. */
	if (settings->has_switch || settings->has_within || settings->has_marks ||
	    (settings->has_phases && loader->plan->request->state_sources.count))
		set_entries(object->maps.threads, open);
	if (settings->gate_reach == PK_GATE_PROCESS)
		set_entries(object->maps.process_gates, open);
	if (settings->state.has_classifier || settings->state.tag_count)
		set_entries(object->maps.state_spaces, scratches);
	if (settings->state.needs_otel_keys)
		set_entries(object->maps.otel_keys, MAX_IMAGE_PROCESSES);
	if (settings->converters)
		set_entries(object->maps.scratch_texts, scratches);
	if (settings->has_images)
		set_entries(object->maps.image_biases, MAX_IMAGE_PROCESSES);
	if (settings->has_spans || settings->has_off_cpu)
		set_values(object->maps.spans, open_with_slack, sizeof(struct pk_span) + settings->record_size);
	if (settings->repeats_waits) {
		set_entries(object->maps.wait_memos, open);
		set_values(object->maps.memo_events, open * PK_MEMOS_PER_THREAD,
			   bpf_map__value_size(object->maps.spans));
	}
	if (settings->has_looks) {
		set_entries(object->maps.last_looks, open_with_slack);
		set_entries(object->maps.look_buffer, PK_LOOK_PAGES);
	} else if (settings->has_off_cpu) {
		/* Every wait ends, so none need be evicted, and one that finds no room can be counted. */
		bpf_map__set_type(object->maps.spans, BPF_MAP_TYPE_HASH);
	}
	if (settings->has_off_cpu || settings->cell_count) {
		set_entries(object->maps.sleepers, open_with_slack);
		set_entries(object->maps.copies, PK_MAX_COPIES);
	}
	if (settings->cell_count)
		set_entries(object->maps.stored_values, open_with_slack);
	if (settings->has_match)
		set_entries(object->maps.match_pids, open_with_slack);
}

/* The table of system calls holds the sites of their functions and of their tracepoints. */
static uint32_t most_sites_per_syscall(const struct plan *plan)
{
	uint32_t counts[PK_MAX_SYSCALLS][2] = { 0 }, most = 0;

	vec_each(target, &plan->kernel_targets)
		for (size_t i = 0; target->function->syscall_number != NOT_A_SYSCALL && i < target->sites.count; i++)
			counts[target->function->syscall_number % PK_MAX_SYSCALLS]
			      [!!(plan->sites.items[target->sites.items[i]].flags & PK_SITE_RETURN)]++;
	vec_each(placed, &plan->tracepoints)
		if (placed->route == ROUTE_SYSCALL_TABLE)
			counts[placed->tracepoint->syscall_number % PK_MAX_SYSCALLS]
			      [placed->tracepoint->is_syscall_exit]++;
	for (size_t i = 0; i < PK_MAX_SYSCALLS; i++)
		most = MAX(most, MAX(counts[i][false], counts[i][true]));
	return MIN(most, PK_MAX_SITES_PER_SYSCALL);
}

static void size_unwind_tables(struct loader *loader)
{
	struct probekit_bpf *object = loader->skeleton;

	if (!loader->settings.has_unwind_tables)
		return;
	/* Empty buckets take memory. Some processes have few files, and a profile can copy the stacks of any more. */
	size_t share = may_spill(loader->plan) && request_names_processes(loader->plan->request) ? 4 : 1;

	loader->table_page_room = PK_MAX_TABLE_PAGES / share;
	set_entries(object->maps.table_files, PK_MAX_TABLE_FILES / share);
	set_entries(object->maps.table_pages, loader->table_page_room);
	set_entries(object->maps.table_rules, PK_MAX_RULES);
	set_entries(object->maps.rule_cache, 1U << PK_RULE_CACHE_BITS);
	set_entries(object->maps.stack_blocks, loader->settings.cpu_count);
	set_entries(object->maps.scratch_walks, bpf_map__max_entries(object->maps.scratches));
}

static int complete_settings(struct loader *loader)
{
	const struct plan *plan = loader->plan;
	struct pid_namespace namespace;

	if (pid_namespace_find(&namespace))
		return -1;
	loader->settings.pid_namespace = namespace.is_initial ? 0 : (uint32_t) namespace.inode;
	loader->settings.page_size = (uint32_t)getpagesize();
	loader->settings.cpu_count = (uint32_t)perf_cpu_limit();
	loader->settings.spare_scratch = only_samples_a_clock(plan) ? loader->settings.cpu_count : SPARE_SCRATCHES;
	loader->settings.sites_per_syscall = most_sites_per_syscall(plan);
	/* A hash table's buckets take memory even while it is empty. */
	if (may_spill(plan) && !plan->request->max_keys && !plan->settings.drains_totals) {
		loader->settings.spills_rows = true;
		loader->settings.max_rows = ROWS_BEFORE_SPILLING;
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
	vec_each(placed, &plan->tracepoints) {
		if (placed->route == ROUTE_SYSCALL_TABLE)
			kinds |= 1U << (placed->tracepoint->is_syscall_exit ? PROGRAM_SYS_EXIT : PROGRAM_SYS_ENTER);
		else
			kinds |= 1U << PROGRAM_RAW_TRACEPOINT | 1U << PROGRAM_COUNT_SKIP;
	}
	if (plan->request->unfinished)
		kinds |= 1U << PROGRAM_SWEEP_SPAN;
	if (plan->request->sampled)
		kinds |= 1U << PROGRAM_SAMPLE;
	if (plan->settings.has_unwind_tables)
		kinds |= 1U << PROGRAM_IDENTIFY_FILE;
	if (plan->classifier)
		kinds |= 1U << PROGRAM_TRY_CLASSIFIER;
	if (plan->settings.has_looks)
		kinds |= 1U << PROGRAM_LOOK;
	if (plan_times_waits(plan) && plan->settings.sched_slot != PK_NO_SLOT)
		kinds |= 1U << PROGRAM_WAKEUP;
	if (plan_times_waits(plan))
		kinds |= 1U << PROGRAM_SWITCH | 1U << PROGRAM_FLUSH_WAIT | 1U << PROGRAM_FIND_SLEEPERS |
			 1U << PROGRAM_START_WAIT;
	if (plan->settings.cell_count)
		kinds |= 1U << PROGRAM_WATCHPOINT | 1U << PROGRAM_CHECK_CELLS | 1U << PROGRAM_FIND_SLEEPERS;
	return kinds;
}

static void note_descriptors(struct loader *loader)
{
#define DESCRIPTOR(name) .name = bpf_map__fd(loader->skeleton->maps.name)
	loader->maps = (struct maps){
		DESCRIPTOR(sites),	 DESCRIPTOR(fetches),	  DESCRIPTOR(tests),	    DESCRIPTOR(tokens),
		DESCRIPTOR(parts),	 DESCRIPTOR(images),	  DESCRIPTOR(syscalls),	    DESCRIPTOR(labels),
		DESCRIPTOR(scope),	 DESCRIPTOR(meta),	  DESCRIPTOR(totals),	    DESCRIPTOR(buckets),
		DESCRIPTOR(stacks),	 DESCRIPTOR(extremes),	  DESCRIPTOR(events),	    DESCRIPTOR(control_events),
		DESCRIPTOR(scratches),	 DESCRIPTOR(spans),	  DESCRIPTOR(image_biases), DESCRIPTOR(sleepers),
		DESCRIPTOR(copies),	 DESCRIPTOR(departures),  DESCRIPTOR(peeked),	    DESCRIPTOR(stored_values),
		DESCRIPTOR(otel_keys),	 DESCRIPTOR(look_buffer), DESCRIPTOR(wait_memos),   DESCRIPTOR(table_files),
		DESCRIPTOR(table_pages), DESCRIPTOR(table_rules),
	};
#undef DESCRIPTOR
}

static int fail_to_load(const struct loader *loader, int cause)
{
	if (cause == EMFILE)
		return fail_system_hint("raise the limit with ulimit -n", "too few file descriptors to load BPF");
	if (cause == ENOMEM || cause == E2BIG)
		return fail_system_hint("lower --max-keys, --max-spans, --buffer or --strlen",
					"the kernel has no memory for maps of this size");
	if (cause == ESRCH && !loader->plan->request->btf_path)
		return fail_system_hint(
			"use a kernel built with CONFIG_DEBUG_INFO_BTF, or give its BTF with --btf FILE",
			"this kernel has no BTF");
	return fail_system_hint("--check shows what this kernel and user can do, and -v the details",
				"cannot load BPF: %s", strerror(cause));
}

/* libbpf has copied all that it needs from the object, whose pages would otherwise count as ours for the whole trace.
 */
static void release_embedded_object(void)
{
	size_t size, page = (size_t)getpagesize();
	uintptr_t start = (uintptr_t)probekit_bpf__elf_bytes(&size), first = roundup(start, page);

	size = (start + size - first) / page * page;
	/* This makes it a mapping of its own, which a fault on a neighbouring page does not bring back. */
	madvise((void *)first, size, MADV_RANDOM);
	madvise((void *)first, size, MADV_DONTNEED);
}

/* `types` is an empty file, for the kernel's types that the object uses; with -1, libbpf finds them itself. */
static int open_object(struct loader *loader, int types)
{
	/* Unless it is given a file, libbpf seeks missing types in modules too, which needs CAP_SYS_ADMIN. */
	LIBBPF_OPTS(bpf_object_open_opts, options,
		    .btf_custom_path = types < 0 ? loader->plan->request->btf_path
						 : arena_printf(&loader->arena, "/proc/self/fd/%d", types));

	programs_claim_section();
	loader->skeleton = probekit_bpf__open_opts(&options);
	if (!loader->skeleton)
		return fail_to_load(loader, errno);
	release_embedded_object();
	if (types >= 0 && !core_types_write(KERNEL_BTF_PATH, bpf_object__btf(loader->skeleton->obj), types))
		return fail_to_load(loader, errno);
	return 0;
}

static void close_kernel_types(struct loader *loader)
{
	if (loader->has_kernel_types)
		close(loader->kernel_types);
	loader->has_kernel_types = false;
}

int loader_open(struct loader *loader)
{
	const struct plan *plan = loader->plan;

	loader->settings = plan->settings;
	loader->programs = (struct programs){ .arena = &loader->arena, .settings = &plan->settings };
	libbpf_set_print(print_libbpf);
	if (obstacle_check_permission() || complete_settings(loader))
		return -1;
	loader->kernel_types = !plan->request->btf_path && feature_btf() == 0 ? memfd_create("btf", MFD_CLOEXEC) : -1;
	loader->has_kernel_types = loader->kernel_types >= 0;
	if (open_object(loader, loader->kernel_types))
		return -1;
	memcpy((void *)&loader->skeleton->rodata->settings, &loader->settings, sizeof(struct pk_settings));
	size_tables(loader);
	size_results(loader);
	size_working_space(loader);
	python_maps_prepare(loader->skeleton, plan, loader->settings.cpu_count);
	size_unfinished(loader);
	size_unwind_tables(loader);
	return 0;
}

struct result_map_models loader_result_map_models(const struct loader *loader)
{
	const struct probekit_bpf *object = loader->skeleton;

	return (struct result_map_models){ object->maps.meta, object->maps.totals, object->maps.buckets,
					   object->maps.stacks, object->maps.python_pieces };
}

int loader_load(struct loader *loader)
{
	int result = programs_load_object(&loader->programs, loader->skeleton->skeleton,
					  programs_that_may_be_needed(loader->plan));

	close_kernel_types(loader);
	if (result)
		return fail_to_load(loader, -result);
	note_descriptors(loader);
	loader->python_maps = python_maps_of(loader->skeleton, loader->plan);
	if (classifier_load(loader->plan, bpf_object__btf(loader->skeleton->obj), &loader->programs,
			    &loader->classifier_maps))
		return -1;
	result = kept_maps_take(&loader->kept, &loader->skeleton, &loader->arena);
	if (result)
		return fail_to_load(loader, -result);
	release_unused_pages();
	loader->control = &loader->kept.globals->control;
	loader->return_calibration = &loader->kept.globals->return_calibration;
	if (loader->settings.has_python)
		loader->python_maps.files = &loader->kept.globals->python_files;
	return 0;
}

void loader_close(struct loader *loader)
{
	close_kernel_types(loader);
	programs_close(&loader->programs);
	classifier_maps_close(&loader->classifier_maps);
	probekit_bpf__destroy(loader->skeleton);
	kept_maps_close(&loader->kept);
	arena_free(&loader->arena);
}

struct result_maps loader_result_maps(const struct loader *loader)
{
	const struct pk_settings *settings = &loader->plan->settings;

	return (struct result_maps){
		.meta = loader->maps.meta,
		.totals = settings->totals ? loader->maps.totals : -1,
		.buckets = settings->hist_slot != PK_NO_SLOT ? loader->maps.buckets : -1,
		.extremes = settings->has_interval_extremes ? loader->maps.extremes : -1,
		.stacks = settings->stacks != PK_STACKS_NONE ? loader->maps.stacks : -1,
		.python = loader->python_maps,
		.totals_are_by_probe = settings->totals_by_probe_only,
	};
}

/* A hit keeps the first word of its scratch space nonzero until it has been recorded. */
static void note_if_claimed(void *is_busy, const void *key __attribute__((unused)), const void *scratch)
{
	*(bool *)is_busy |= *(const uint64_t *)scratch != 0;
}

bool loader_has_hit_under_way(const struct loader *loader)
{
	bool is_busy = false;

	(void)result_map_visit(loader->maps.scratches, note_if_claimed, &is_busy);
	return is_busy;
}

uint64_t loader_unmatched_states(const struct loader *loader)
{
	const __u64 *rows = loader->kept.globals->state_rows_by_outcome;

	return rows[false] & ~rows[true];
}
