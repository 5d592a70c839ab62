#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "attach/slow_links.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "engine/parts.h"
#include "follow/overwrites.h"
#include "probekit.skel.h"
#include "store/pin/folder.h"
#include "store/pin/pin.h"

#define NOTICES_AT_ONCE 8
/* Events, the time limit and Ctrl-C wait for the end of a round of following. */
#define FOLLOWING_ROUND_NS (20 * NS_PER_MS)
#define LONGEST_HIT_NS NS_PER_SECOND
#define LINKS_DETACHED_UNNOTICED 20
#define DESCRIPTORS_FOR_PROC 3
#define SETTLING_US 200

static int open_rings(struct engine *engine)
{
	engine->notices = ring_open(engine->maps.control_events, pin_map_info(engine->maps.control_events).max_entries);
	engine->overwrites = engine->notices ? overwrites_new(ring_descriptor(engine->notices)) : NULL;
	if (!engine->overwrites || !engine->plan->settings.ring_size)
		return engine->overwrites ? 0 : -1;
	engine->events = ring_open(engine->maps.events, pin_map_info(engine->maps.events).max_entries);
	return engine->events ? 0 : -1;
}

struct schema *engine_update_schema(struct engine *engine)
{
	const struct schema *planned = &engine->plan->schema;
	struct schema *own = &engine->schema, before = *own;

	*own = *planned;
	own->probes = before.probes;
	for (size_t i = 0; i < planned->probes.count; i++) {
		struct schema_probe probe = planned->probes.items[i];

		if (i == own->probes.count)
			vec_push(&engine->arena, &own->probes, probe);
		probe.is_skipped = own->probes.items[i].is_skipped;
		probe.partial |= own->probes.items[i].partial;
		own->probes.items[i] = probe;
	}
	return own;
}

const struct schema *engine_schema(struct engine *engine)
{
	return engine_update_schema(engine);
}

const pid_list *engine_first_processes(const struct engine *engine)
{
	return &engine->targets->processes;
}

struct engine *engine_load(struct planner *planner, pid_t launched)
{
	const struct plan *plan = planner_plan(planner);
	struct engine *engine = xcalloc(1, sizeof(*engine));

	*engine = (struct engine){ .planner = planner,
				   .plan = plan,
				   .targets = planner_targets(planner),
				   .settings = plan->settings,
				   .request = plan->request,
				   .launched = launched,
				   .programs = { .arena = &engine->arena, .settings = &plan->settings },
				   .reaper = link_reaper_new() };
	TAILQ_INIT(&engine->waiting_children);
	if (slow_links_check_plan(plan, engine->targets->processes.count) == 0 && pin_claim(engine) == 0 &&
	    object_load(engine) == 0 && tables_store(engine) == 0 && open_rings(engine) == 0)
		return engine;
	engine_close(engine);
	return NULL;
}

int engine_attach(struct engine *engine, const volatile sig_atomic_t *stopping)
{
	pid_list members = { 0 };

	engine->progress = (struct progress){ stopping, monotonic_ns() + NS_PER_SECOND };
	if (kernel_probes_attach(engine) || (engine->request->sampled && sampling_attach(engine)) ||
	    scope_attach(engine, &members) || processes_attach(engine, &members) || engine_follow(engine))
		return -1;
	return *stopping ? 0 : settle_skipped_probes(engine);
}

static uint64_t missed_since_attach(const struct engine *engine)
{
	return programs_recursion_misses(&engine->programs) + kernel_probes_missed(engine);
}

int engine_start(struct engine *engine)
{
	engine->missed_before_start = missed_since_attach(engine);
	engine->control->is_live = true;
	if (engine->request->wall && sleepers_start_waits(engine, monotonic_ns()))
		return -1;
	if (processes_look_again(engine))
		return -1;
	/* With none to read /proc with, a process would have seemed to be gone. */
	return descriptors_are_left(DESCRIPTORS_FOR_PROC) ? 0 : fail_to_attach("the target", EMFILE);
}

volatile uint32_t *engine_live_flag(struct engine *engine)
{
	return &engine->control->is_live;
}

static void note_if_claimed(void *is_busy, const void *key __attribute__((unused)), const void *frame)
{
	*(bool *)is_busy |= *(const uint64_t *)frame != 0;
}

void engine_stop(struct engine *engine)
{
	uint64_t deadline = monotonic_ns() + LONGEST_HIT_NS;
	bool is_busy = true;

	engine->control->is_live = false;
	overwrites_serve(engine);
	engine->is_stopped = true;
	engine->missed = missed_since_attach(engine) - engine->missed_before_start;
	/* A hit holds a frame, whose first word says so, until it has been recorded. */
	while (is_busy && monotonic_ns() < deadline) {
		usleep(SETTLING_US);
		is_busy = false;
		(void)result_map_visit(engine->maps.scratches, note_if_claimed, &is_busy);
	}
	engine_flush_waits(engine);
	pin_note_stop(engine);
}

void engine_take_links(struct engine *engine, descriptor_list *links)
{
	descriptors_move(links, &engine->arena, &engine->links);
}

void engine_close(struct engine *engine)
{
	if (!engine)
		return;
	pin_close(engine);
	processes_give_up_links(engine);
	size_t slow_links = MIN(engine->slow_links, engine->links.count);

	if (slow_links > LINKS_DETACHED_UNNOTICED && !engine->request->detaches)
		log_line("Detaching %zu probes, which the kernel does one at a time.", slow_links);
	link_reaper_add_all(engine->reaper, &engine->links);
	ring_close(engine->events);
	ring_close(engine->notices);
	scope_close(engine);
	object_close(engine);
	slow_links_await(engine->reaper);
	link_reaper_finish(engine->reaper);
	overwrites_free(engine->overwrites);
	hashmap_free(&engine->skipped_sites);
	hashmap_free(&engine->attached_files);
	hashmap_free(&engine->refused_instructions);
	arena_free(&engine->arena);
	free(engine);
}

const char *engine_describe_backends(struct engine *engine)
{
	static const char *const names[] = { "uprobes",	   "fentry", "kprobe_multi", "kprobes", "syscall tracepoints",
					     "perf events" };
	const char *text = NULL;

	for (size_t i = 0; i < COUNT_OF(names); i++)
		if (engine->backends >> i & 1)
			text = text ? arena_printf(&engine->arena, "%s and %s", text, names[i]) : names[i];
	return text ?: names[0];
}

int engine_follow_descriptor(const struct engine *engine)
{
	return overwrites_descriptor(engine->overwrites);
}

struct following {
	struct engine *engine;
	int failed;
};

static void take_notice(void *context, const void *record, size_t size __attribute__((unused)))
{
	struct following *following = context;
	volatile struct pk_control *control = following->engine->control;
	const struct pk_control_event *notice = record;

	if (!following->failed && !following->engine->is_stopped)
		following->failed = processes_take_notice(following->engine, notice);
	if (notice->kind == PK_CONTROL_COLD_PAGE)
		(void)process_read((pid_t)notice->tid, notice->address, &(char){ 0 }, 1);
	if (notice->kind == PK_CONTROL_HOLD) {
		control->released_tickets[notice->ticket % PK_HOLD_SLOTS] = notice->ticket;
		control->holds_are_off = false;
	}
}

int engine_follow(struct engine *engine)
{
	struct following following = { engine, 0 };
	uint64_t deadline = monotonic_ns() + FOLLOWING_ROUND_NS;

	overwrites_serve(engine);
	/* Notices come first, as they tell which of the waiting children have ended already. */
	do {
		engine->is_behind =
			ring_read(engine->notices, NOTICES_AT_ONCE, take_notice, &following) == NOTICES_AT_ONCE ||
			(!engine->is_stopped && processes_probe_next_child(engine));
	} while (engine->is_behind && !following.failed && monotonic_ns() < deadline);
	pin_refresh(engine);
	return following.failed;
}

bool engine_is_behind(const struct engine *engine)
{
	return engine->is_behind;
}

bool engine_has_waiting_children(const struct engine *engine)
{
	return !engine->is_stopped &&
	       (!TAILQ_EMPTY(&engine->waiting_children) || overwrites_await_writer(engine->overwrites));
}

bool engine_reached_limit(const struct engine *engine)
{
	return engine->request->event_limit && engine->control->passed >= engine->request->event_limit;
}

struct ring *engine_events(struct engine *engine)
{
	return engine->events;
}

void engine_set_reader_asleep(struct engine *engine, bool is_asleep)
{
	engine->control->bytes_until_wakeup = is_asleep ? engine->plan->settings.ring_size / 8 : 0;
}

void engine_set_slowest_floor(struct engine *engine, uint64_t duration_ns)
{
	if (engine->control->slowest_floor_ns != duration_ns)
		engine->control->slowest_floor_ns = duration_ns;
}

struct result_maps engine_result_maps(const struct engine *engine)
{
	const struct pk_settings *settings = &engine->plan->settings;

	return (struct result_maps){
		.meta = engine->maps.meta,
		.totals = settings->totals ? engine->maps.totals : -1,
		.buckets = settings->hist_slot != PK_NO_SLOT ? engine->maps.buckets : -1,
		.extremes = settings->has_interval_extremes ? engine->maps.extremes : -1,
		.stacks = settings->stacks != PK_STACKS_NONE ? engine->maps.stacks : -1,
		.totals_are_by_probe = settings->totals_by_probe_only,
	};
}

uint64_t engine_next_interval(struct engine *engine)
{
	return engine->control->interval++;
}

uint64_t engine_missed(const struct engine *engine)
{
	return engine->missed;
}

uint64_t engine_endless_calls(const struct engine *engine)
{
	return engine->control->endless_calls;
}

uint64_t engine_unmatched_states(const struct engine *engine)
{
	const __u64 *rows = engine->skeleton->bss->state_rows_by_outcome;

	return rows[false] & ~rows[true];
}

const string_list *engine_changed_files(const struct engine *engine)
{
	return overwrites_paths(engine->overwrites);
}

uint64_t engine_holds_cut_short(const struct engine *engine)
{
	return engine->control->holds_cut_short;
}

void engine_count_if_untraced(struct engine *engine, int failed)
{
	if (failed && !engine->processes_untraced++)
		log_warning("%.*s", first_line_length(error_text()), error_text());
}

void engine_warn_of_gaps(const struct engine *engine)
{
	uint64_t unprobed = processes_count_unprobed(engine);

	if (unprobed && engine->late_library)
		log_warning("%s was never probed in %" PRIu64 " child process(es), so any hits of theirs there are "
			    "missing; --exact counts them",
			    engine->late_library, unprobed);
	if (engine->programs_unsearched)
		log_warning("%" PRIu64
			    " program(s) ended before they could be searched for the markers, so hits may be "
			    "missing; name the file with -x, or add --exact",
			    engine->programs_unsearched);
	if (engine->processes_untraced)
		log_warning("%" PRIu64 " processes could not be probed, so their hits are missing; --exact needs no "
			    "probe for each",
			    engine->processes_untraced);
	if (engine->control->met_return_limit)
		log_warning("a thread reached the kernel's limit of 64 nested return probes, so the returns of any "
			    "deeper calls are missing; --returns instructions has no limit");
	if (engine->control->control_events_lost)
		log_warning("%u forks, exits or loads came too fast to follow, so hits in libraries may be missing; "
			    "name the file with -x, and add --exact",
			    engine->control->control_events_lost);
	if (engine->control->holds_cut_short)
		log_warning("%u times a process went on before its new code was probed, as it had a signal or the "
			    "tracer was stopped or slow, so its first hits may be missing; name the file with -x, and "
			    "add --exact",
			    engine->control->holds_cut_short);
}
