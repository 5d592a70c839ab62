/* Owns the parts of a running trace, connects them, and fixes the order in which they start and end. */
#include "engine/engine.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "attach/kernel_probes.h"
#include "attach/looks.h"
#include "attach/sampling.h"
#include "attach/slow_links.h"
#include "attach/tracepoints.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "follow/control_events.h"
#include "follow/overwrites.h"
#include "follow/scope.h"
#include "store/pin/folder.h"
#include "store/pin/pin.h"

/* Events, the time limit and Ctrl-C wait for the end of a round of following. */
#define FOLLOWING_ROUND_NS (20 * NS_PER_MS)
#define LONGEST_HIT_NS NS_PER_SECOND
/* Up to this many slow links, detaching is too quick to need a message. */
#define FEW_SLOW_LINKS 20
#define DESCRIPTORS_FOR_PROC 3
#define SETTLING_US 200

/* Each part uses only those above it. */
struct engine {
	const struct plan *plan;
	struct targets *targets;

	struct loader loader;
	struct table_maps tables;
	struct ring *events;

	struct live_schema schema;
	struct skips skips;
	struct link_cleanup cleanup;
	struct attacher attacher;
	struct uprobes uprobes;
	struct looks looks;

	struct gaps gaps;
	struct scope scope;
	struct semaphores semaphores;
	struct initial_scan scan;
	struct file_guards guards;
	struct processes processes;
	struct overwrites overwrites;
	struct watched_threads watched;
	struct control_events control_events;

	struct unfinished unfinished;
	struct kernel_tables *unwind_tables; /* NULL unless stacks are unwound by tables */
	struct pin *pin;		     /* NULL without --pin */

	struct arena arena;
	uint64_t missed_before_start, missed;
	bool is_behind;
};

static void connect_attaching(struct engine *engine)
{
	engine->loader = (struct loader){ .plan = engine->plan };
	engine->tables = (struct table_maps){ .loader = &engine->loader };
	engine->schema = (struct live_schema){ .plan = engine->plan };
	engine->skips = (struct skips){ .loader = &engine->loader, .schema = &engine->schema };
	engine->cleanup = (struct link_cleanup){ .loader = &engine->loader, .reaper = link_reaper_new() };
	engine->attacher =
		(struct attacher){ .plan = engine->plan, .loader = &engine->loader, .skips = &engine->skips };
	engine->uprobes = (struct uprobes){ .attacher = &engine->attacher, .cleanup = &engine->cleanup };
	engine->looks = (struct looks){ .attacher = &engine->attacher };
}

static void connect_following(struct engine *engine, struct planner *planner, pid_t launched)
{
	engine->scope = (struct scope){ .attacher = &engine->attacher, .launched = launched };
	engine->semaphores = (struct semaphores){ .uprobes = &engine->uprobes,
						  .cleanup = &engine->cleanup,
						  .targets = engine->targets,
						  .gaps = &engine->gaps };
	engine->scan = (struct initial_scan){ .attacher = &engine->attacher,
					      .targets = engine->targets,
					      .semaphores = &engine->semaphores };
	engine->guards = (struct file_guards){ .uprobes = &engine->uprobes, .schema = &engine->schema };
	engine->processes = (struct processes){ .plan = engine->plan,
						.uprobes = &engine->uprobes,
						.semaphores = &engine->semaphores,
						.scan = &engine->scan,
						.guards = &engine->guards,
						.gaps = &engine->gaps,
						.planner = planner,
						.tables = &engine->tables,
						.schema = &engine->schema };
	processes_init(&engine->processes);
	engine->overwrites = (struct overwrites){ .loader = &engine->loader,
						  .guards = &engine->guards,
						  .processes = &engine->processes,
						  .gaps = &engine->gaps };
	engine->watched = (struct watched_threads){ .watchpoints.attacher = &engine->attacher,
						    .targets = engine->targets,
						    .gaps = &engine->gaps };
	engine->control_events = (struct control_events){ .plan = engine->plan,
							  .loader = &engine->loader,
							  .targets = engine->targets,
							  .processes = &engine->processes,
							  .semaphores = &engine->semaphores,
							  .scan = &engine->scan,
							  .watched = &engine->watched,
							  .gaps = &engine->gaps };
}

static int open_rings(struct engine *engine)
{
	int map = engine->loader.maps.events;

	if (control_events_open(&engine->control_events) ||
	    file_guards_open(&engine->guards, ring_descriptor(engine->control_events.ring)))
		return -1;
	if (!engine->plan->settings.ring_size)
		return 0;
	engine->events = ring_open(map, pin_map_info(map).max_entries);
	return engine->events ? 0 : -1;
}

static int load(struct engine *engine)
{
	if (slow_links_check_plan(engine->plan, engine->targets->processes.count))
		return -1;
	if (engine->plan->request->pin_folder) {
		engine->pin = pin_claim(engine->plan, &engine->schema);
		if (!engine->pin)
			return -1;
	}
	if (loader_open(&engine->loader) ||
	    (engine->pin && pin_make_maps(engine->pin, &engine->loader, engine->targets)) ||
	    loader_load(&engine->loader) || unfinished_open(&engine->unfinished, &engine->loader))
		return -1;
	if (engine->plan->settings.has_unwind_tables) {
		engine->unwind_tables = kernel_tables_new(&engine->loader, engine->targets);
		if (!engine->unwind_tables)
			return -1;
	}
	return table_maps_store(&engine->tables) || live_schema_publish(&engine->schema) || open_rings(engine) ? -1 : 0;
}

struct engine *engine_load(struct planner *planner, pid_t launched)
{
	struct engine *engine = xcalloc(1, sizeof(*engine));

	engine->plan = planner_plan(planner);
	engine->targets = planner_targets(planner);
	connect_attaching(engine);
	connect_following(engine, planner, launched);
	if (load(engine) == 0)
		return engine;
	engine_close(engine);
	return NULL;
}

int engine_attach(struct engine *engine, const volatile sig_atomic_t *stopping)
{
	struct scope *scope = &engine->scope;

	attacher_begin(&engine->attacher, stopping);
	/* One call for each mechanism that attaches once for the whole trace. */
	if (kernel_probes_attach(&engine->attacher) || tracepoints_attach(&engine->attacher) ||
	    sampling_attach(&engine->attacher) || looks_attach(&engine->looks))
		return -1;
	/* Uprobes are attached process by process, so BPF must be following forks before they are. */
	if (scope_attach(scope, &engine->targets->processes, processes_need_events(engine->plan)) ||
	    tracepoints_attach_exec(&engine->attacher) ||
	    processes_attach(&engine->processes, &scope->members, scope->launched) ||
	    watched_threads_attach(&engine->watched) || engine_follow(engine))
		return -1;
	return *stopping ? 0 : skips_settle(&engine->skips);
}

static uint64_t missed_since_attach(const struct engine *engine)
{
	return programs_recursion_misses(&engine->loader.programs) + kernel_probes_missed(&engine->attacher);
}

int engine_start(struct engine *engine)
{
	engine->missed_before_start = missed_since_attach(engine);
	engine->loader.control->is_live = true;
	if (sampling_start(&engine->attacher, &engine->targets->cgroup) || looks_start(&engine->looks) ||
	    processes_look_again(&engine->processes))
		return -1;
	/* If no descriptor was left to read /proc with, a live process may have been taken for gone. */
	return descriptors_are_left(DESCRIPTORS_FOR_PROC) ? 0 : fail_to_attach("the target", EMFILE);
}

void engine_stop_counting(struct engine *engine)
{
	engine->loader.control->is_live = false;
	engine->loader.control->stopped_ns = engine_traced_until_ns(engine);
}

uint64_t engine_traced_until_ns(const struct engine *engine)
{
	return engine->loader.control->stopped_ns ?: monotonic_ns();
}

static struct pin_progress progress_so_far(const struct engine *engine)
{
	return (struct pin_progress){ .kernel_missed = engine->missed,
				      .unheld = engine_holds_cut_short(engine),
				      .time_ns = engine_traced_until_ns(engine) };
}

void engine_stop(struct engine *engine)
{
	uint64_t deadline = monotonic_ns() + LONGEST_HIT_NS;
	bool is_busy = true;

	engine_stop_counting(engine);
	overwrites_stop(&engine->overwrites);
	looks_stop(&engine->looks);
	engine->control_events.is_stopped = true;
	engine->missed = missed_since_attach(engine) - engine->missed_before_start;
	uint64_t traps = watched_threads_stop(&engine->watched);

	while (is_busy && monotonic_ns() < deadline) {
		usleep(SETTLING_US);
		is_busy = loader_has_hit_under_way(&engine->loader);
	}
	/* The kernel counts a trap even if it then skips our program, as it does while a BPF map is in use on that CPU.
	 */
	engine->missed += traps - MIN(traps, engine->loader.control->watch.traps);
	sampling_flush(&engine->attacher);
	unfinished_stop(&engine->unfinished, engine_traced_until_ns(engine));
	if (engine->pin)
		pin_note_stop(engine->pin, progress_so_far(engine));
}

/* Ends the following. Every link of the trace is then in the attacher's set. */
static void gather_links(struct engine *engine)
{
	struct link_set *links = &engine->attacher.links;

	processes_release_all(&engine->processes, links);
	link_set_move(&engine->cleanup.retired, links);
	semaphores_release_all(&engine->semaphores, links);
	watched_threads_release(&engine->watched);
}

void engine_close(struct engine *engine)
{
	if (!engine)
		return;
	pin_close(engine->pin);
	looks_close(&engine->looks);
	gather_links(engine);
	size_t slow_links = MIN(engine->attacher.slow_links, engine->attacher.links.count);

	if (slow_links > FEW_SLOW_LINKS && !engine->plan->request->detaches)
		log_line("Detaching %zu probes, which the kernel does one at a time.", slow_links);
	/* The links close in the background while the rest does. */
	link_set_close(&engine->attacher.links, &engine->cleanup);
	ring_close(engine->events);
	control_events_close(&engine->control_events);
	scope_close(&engine->scope);
	loader_close(&engine->loader);
	slow_links_await(engine->cleanup.reaper);
	link_reaper_finish(engine->cleanup.reaper);
	/* Only now is it safe to overwrite a probed file. */
	file_guards_close(&engine->guards);
	unfinished_close(&engine->unfinished);
	kernel_tables_free(engine->unwind_tables);
	processes_free(&engine->processes);
	uprobes_free(&engine->uprobes);
	skips_free(&engine->skips);
	live_schema_free(&engine->schema);
	arena_free(&engine->arena);
	free(engine);
}

int engine_publish(struct engine *engine, const char *scope)
{
	return engine->pin ? pin_publish(engine->pin, &engine->loader, scope) : 0;
}

bool engine_command_needs_tracer(const struct engine *engine)
{
	pid_t command = engine->scope.launched;

	vec_each(file, &engine->plan->files)
		if (command && (*file)->semaphore_uprobes.count &&
		    !semaphores_were_raised(&engine->semaphores, command, *file))
			return true;
	return false;
}

int engine_detach(struct engine *engine)
{
	engine->loader.control->wants_process_events = false;
	engine->loader.control->is_detached = true;
	do {
		if (engine_follow(engine))
			return -1;
	} while (engine_is_behind(engine));
	gather_links(engine);
	return pin_detach(engine->pin, &engine->attacher);
}

void engine_keep_pins(struct engine *engine)
{
	if (engine->pin)
		pin_keep(engine->pin);
}

const pin_file_list *engine_pinned_files(const struct engine *engine)
{
	static const pin_file_list none;

	return engine->pin ? pin_files(engine->pin) : &none;
}

const struct schema *engine_schema(struct engine *engine)
{
	return live_schema_get(&engine->schema);
}

const pid_list *engine_first_processes(const struct engine *engine)
{
	return &engine->targets->processes;
}

void engine_mark_process(struct engine *engine, pid_t pid)
{
	scope_mark_process(&engine->scope, pid);
}

bool engine_is_marked(const struct engine *engine, pid_t pid)
{
	return scope_is_marked(&engine->scope, pid);
}

const char *engine_describe_backends(struct engine *engine)
{
	return attacher_describe_backends(&engine->attacher, &engine->arena);
}

int engine_follow_descriptor(const struct engine *engine)
{
	return engine->guards.watcher.ready;
}

int engine_follow(struct engine *engine)
{
	uint64_t deadline = monotonic_ns() + FOLLOWING_ROUND_NS;
	int failed;

	overwrites_serve(&engine->overwrites);
	do {
		failed = control_events_step(&engine->control_events, &engine->is_behind);
	} while (engine->is_behind && !failed && monotonic_ns() < deadline);
	if (engine->pin && pin_is_stale(engine->pin)) {
		engine_flush_waits(engine);
		pin_note_progress(engine->pin, progress_so_far(engine));
	}
	return failed;
}

bool engine_is_behind(const struct engine *engine)
{
	return engine->is_behind;
}

bool engine_has_waiting_children(const struct engine *engine)
{
	return !engine->control_events.is_stopped &&
	       (processes_have_waiting_children(&engine->processes) || overwrites_await_writer(&engine->overwrites));
}

struct programs *engine_programs(struct engine *engine)
{
	return &engine->loader.programs;
}

struct result_maps engine_result_maps(const struct engine *engine)
{
	return loader_result_maps(&engine->loader);
}

struct kernel_tables *engine_unwind_tables(struct engine *engine)
{
	return engine->unwind_tables;
}

void engine_flush_waits(struct engine *engine)
{
	if (!engine->plan->settings.filters_whole_waits)
		sampling_flush(&engine->attacher);
}

struct unfinished *engine_unfinished(struct engine *engine)
{
	return &engine->unfinished;
}

bool engine_reached_limit(const struct engine *engine)
{
	return engine->plan->request->event_limit &&
	       engine->loader.control->passed >= engine->plan->request->event_limit;
}

struct ring *engine_events(struct engine *engine)
{
	return engine->events;
}

void engine_set_reader_asleep(struct engine *engine, bool is_asleep)
{
	engine->loader.control->bytes_until_wakeup = is_asleep ? engine->plan->settings.ring_size / 8 : 0;
}

void engine_set_slowest_floor(struct engine *engine, uint64_t duration_ns)
{
	if (engine->loader.control->slowest_floor_ns != duration_ns)
		engine->loader.control->slowest_floor_ns = duration_ns;
}

struct pk_control *engine_control(struct engine *engine)
{
	return (struct pk_control *)engine->loader.control;
}

uint64_t engine_next_interval(struct engine *engine)
{
	return engine->loader.control->interval++;
}

uint64_t engine_missed(const struct engine *engine)
{
	uint64_t by_kernel = engine->control_events.is_stopped
				     ? engine->missed
				     : missed_since_attach(engine) - engine->missed_before_start;

	return by_kernel + looks_missed(&engine->looks);
}

uint64_t engine_endless_calls(const struct engine *engine)
{
	return engine->loader.control->endless_calls;
}

uint64_t engine_holds_cut_short(const struct engine *engine)
{
	return engine->loader.control->holds_cut_short;
}

uint64_t engine_unmatched_states(const struct engine *engine)
{
	return loader_unmatched_states(&engine->loader);
}

const string_list *engine_changed_files(const struct engine *engine)
{
	return &engine->guards.changed_paths;
}

void engine_warn_of_gaps(const struct engine *engine)
{
	looks_warn(&engine->looks);
	gaps_warn(&engine->gaps, processes_count_waiting_children(&engine->processes), engine->loader.control);
}
