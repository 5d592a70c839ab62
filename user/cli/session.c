#include "cli/session.h"

#include <sys/param.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/log.h"
#include "cli/descendants.h"
#include "cli/detach.h"
#include "cli/live.h"
#include "cli/results.h"
#include "cli/start_line.h"
#include "cli/stop.h"
#include "cli/target_end.h"
#include "engine/live_source.h"
#include "engine/time_limit.h"
#include "loader/obstacles.h"
#include "sys/proc/launch.h"

/* BPF wakes the reader only when the ring starts to fill, so a quiet trace is shown by this timer. */
#define EVENT_DELAY_NS (50 * NS_PER_MS)
#define IDLE_DELAY_NS (500 * NS_PER_MS)
/* Ctrl-C goes to the launched command too, which needs a moment to end. */
#define COMMAND_GRACE_NS NS_PER_SECOND

struct session {
	struct invocation *invocation;
	struct planner *planner;
	const struct plan *plan;
	struct launch launch;
	struct target_end end;
	struct descendants descendants;
	struct engine *engine;
	struct follower *follower; /* NULL with --detach */
	struct output *output;
	struct recorder *recorder; /* NULL without --record */
	struct live_source *source;
	struct results *results;
	struct live live;
	int status; /* of the first failure */
	int command_status;
	bool ended_with_target;
};

/* It is no failure if the reader has closed its pipe, as `head` does. */
static void note_failure(struct session *session, int failed)
{
	if (failed && !session->status && !(session->output && output_reader_left(session->output)))
		session->status = error_report();
}

static int start_command(struct session *session)
{
	char *const *argv = session->invocation->launched;
	const char *path;

	if (!argv)
		return 0;
	session->status = launch_find_command(argv[0], &session->invocation->arena, &path);
	if (session->status)
		error_report();
	return session->status ? -1 : launch_start(&session->launch, path, argv);
}

static int attach(struct session *session)
{
	int failed = engine_attach(session->engine, &stop_requests);

	return failed ? obstacle_explain_refusal(session->invocation->request.btf_path) : 0;
}

static int prepare(struct session *session)
{
	struct invocation *invocation = session->invocation;

	if (start_command(session))
		return -1;
	session->planner = planner_new(&invocation->request);
	if (!session->planner ||
	    target_end_open(&session->end, &invocation->request, session->launch.pid, &invocation->arena))
		return -1;
	session->plan = planner_plan(session->planner);
	stop_on_signals();
	session->engine = engine_load(session->planner, invocation->request.command ? session->launch.pid : 0);
	if (!session->engine)
		return obstacle_explain_refusal(invocation->request.btf_path);
	session->descendants.engine = session->engine;
	if (invocation->request.detaches)
		return attach(session);
	session->output = output_open(&(struct output_options){
		.format = invocation->format,
		.path = invocation->output_path,
		.fd = STDOUT_FILENO,
		.stopping = &stop_requests,
		.title = describe_probes(&invocation->request, engine_schema(session->engine), &invocation->arena),
		.scope = describe_scope(&invocation->request, &invocation->arena),
		.start_unix_ns = clock_ns(CLOCK_REALTIME),
		.layout = invocation->layout,
	});
	if (!session->output || live_open(&session->live, invocation, engine_schema(session->engine)) ||
	    results_open_recorder(invocation, engine_schema(session->engine), &session->recorder))
		return -1;
	session->follower = follower_new(session->engine, &stop_requests);
	if (!session->follower || attach(session))
		return -1;
	if (invocation->request.has_timing_command)
		engine_mark_process(session->engine, session->launch.pid);
	return output_create(session->output);
}

static void sleep_until_needed(struct session *session, uint64_t deadline_ns)
{
	struct ring *events = engine_events(session->engine);
	struct pollfd sources[] = {
		{ follower_descriptor(session->follower), .events = POLLIN },
		{ events ? ring_descriptor(events) : -1, .events = POLLIN },
		{ live_source_descriptor(session->source), .events = POLLIN },
		{ session->end.watcher, .events = POLLIN },
		{ session->descendants.watched, .events = POLLIN },
		{ live_descriptor(&session->live), .events = POLLIN },
	};
	uint64_t now = monotonic_ns();
	bool is_watched = session->plan->settings.streams || session->end.watches_threads;

	engine_set_reader_asleep(session->engine, true);
	if (now < deadline_ns)
		poll_until_stop(sources, COUNT_OF(sources),
				MIN(deadline_ns - now, is_watched ? EVENT_DELAY_NS : IDLE_DELAY_NS), 0);
	engine_set_reader_asleep(session->engine, false);
}

static bool nothing_is_left_to_trace(struct session *session)
{
	if (!target_has_ended(&session->end))
		return false;
	if (!session->plan->request->waits_for_children) {
		session->ended_with_target = true;
		return true;
	}
	/* A daemon may wait for its parent's pid to go, which a zombie keeps. */
	if (session->launch.pid > 0)
		session->command_status = launch_wait(&session->launch);
	return !descendants_remain(&session->descendants);
}

/*
 * A command's marker may be in a library that it has yet to load, so a misspelt one is only found out at the end. The
 * old file of -o is kept until there is a probe.
 */
static bool may_yet_fail_to_start(const struct session *session)
{
	return !source_schema(live_source_base(session->source))->probes.count && !session->plan->request->waits;
}

static void begin_output_if_started(struct session *session)
{
	if (!may_yet_fail_to_start(session))
		output_begin(session->output);
}

static int trace_until_end(struct session *session)
{
	uint64_t start_ns = monotonic_ns(), interval = session->plan->request->interval_ns;
	uint64_t end_ns = session->invocation->duration_ns ? start_ns + session->invocation->duration_ns : UINT64_MAX;
	uint64_t report_ns = interval ? start_ns + interval : UINT64_MAX;

	for (;;) {
		if (follower_check(session->follower) || live_serve(&session->live))
			return -1;
		begin_output_if_started(session);
		int has_more = results_collect(session->results);
		uint64_t now = monotonic_ns();

		if (has_more < 0)
			return -1;
		if (stop_requests || now >= end_ns || engine_reached_limit(session->engine) ||
		    nothing_is_left_to_trace(session))
			return 0;
		if (now >= report_ns) {
			if (results_show_interval(session->results))
				return -1;
			report_ns = interval_end_ns(start_ns, interval, now);
		}
		uint64_t due_ns = MIN(results_due_ns(session->results), live_due_ns(&session->live));

		if (!has_more)
			sleep_until_needed(session, MIN(MIN(end_ns, report_ns), due_ns));
	}
}

/* From engine_start() on, a thread can be held. So nothing is printed until the follower is there to release it. */
static int go_live(struct session *session, bool detaches_first)
{
	struct invocation *invocation = session->invocation;

	log_set_deferred(true);
	int failed = engine_start(session->engine) ||
		     engine_publish(session->engine, describe_scope(&invocation->request, &invocation->arena)) ||
		     (detaches_first && engine_detach(session->engine));

	if (failed) {
		engine_stop_counting(session->engine);
	} else {
		show_start_line(invocation, engine_schema(session->engine), engine_describe_backends(session->engine));
		if (session->follower)
			follower_start(session->follower);
		/* With a command, its exec can still fail. */
		if (session->output && !session->launch.pid)
			output_begin(session->output);
	}
	log_set_deferred(false);
	log_print_deferred();
	return failed ? -1 : 0;
}

/* Sets the status if it fails. */
static int begin(struct session *session, bool detaches_first)
{
	if (go_live(session, detaches_first)) {
		note_failure(session, -1);
		return -1;
	}
	session->status = session->launch.pid ? launch_release(&session->launch) : 0;
	if (session->status)
		error_report();
	return session->status ? -1 : 0;
}

static void trace_detached(struct session *session)
{
	const char *folder = session->invocation->request.pin_folder;
	bool must_stay = engine_command_needs_tracer(session->engine);

	if (begin(session, !must_stay))
		return;
	note_failure(session, must_stay ? detach_once_prepared(session->engine, &session->end) : 0);
	if (session->status)
		return;
	engine_keep_pins(session->engine);
	engine_warn_of_gaps(session->engine);
	if (session->launch.pid)
		log_line("%s runs on as process %d.", session->launch.name, session->launch.pid);
	log_line("Read it with: tracepin show %s", folder);
	log_line("End it with:  tracepin remove %s", folder);
}

/* The target's last control events may still be unread. The follower stays on, as the probes are still attached. */
static void stop_tracing(struct session *session)
{
	follower_lock(session->follower);
	int failed = session->status ? 0 : engine_follow(session->engine);

	engine_stop(session->engine);
	if (session->ended_with_target && request_tracks_descendants(session->plan->request))
		descendants_warn_if_any_remain(&session->descendants);
	follower_unlock(session->follower);
	note_failure(session, failed || follower_check(session->follower));
}

static int check_all_found(struct session *session)
{
	follower_lock(session->follower);
	int failed = planner_check_all_found(session->planner);

	follower_unlock(session->follower);
	return failed;
}

static void trace(struct session *session)
{
	session->source = live_source_new(session->plan, session->engine, session->follower, session->launch.pid);
	session->results =
		results_new(session->invocation, live_source_base(session->source), session->output, session->recorder);
	if (begin(session, false))
		return;
	follower_lock(session->follower);
	engine_keep_pins(session->engine);
	follower_unlock(session->follower);
	/* A reader that pauses, as less does, must not stretch the time that is traced. */
	stop_counting_after(session->engine, session->invocation->duration_ns);
	live_begin(&session->live, live_source_base(session->source));
	int failed = trace_until_end(session);

	live_close(&session->live);
	note_failure(session, failed);
	stop_counting_after(NULL, 0);
	stop_tracing(session);
	live_source_note_stop(session->source);
	if (!may_yet_fail_to_start(session) || !output_is_untouched(session->output) || !check_all_found(session))
		note_failure(session, results_finish(session->results));
	follower_lock(session->follower);
	engine_warn_of_gaps(session->engine);
	planner_warn_of_unseen_states(session->planner, engine_unmatched_states(session->engine));
	follower_unlock(session->follower);
	if (!output_reader_left(session->output))
		note_failure(session, check_all_found(session));
}

/* The command is never ended for the tracer's sake. Gives its status, or 0 if it is left running. */
static int wait_for_command(struct session *session)
{
	struct pollfd ended = { session->end.watcher, .events = POLLIN };
	int stops = stop_requests;

	poll_until_stop(&ended, 1, COMMAND_GRACE_NS, stops);
	if (!ended.revents && !stop_requests && !target_has_ended(&session->end))
		log_line("The probes are gone. Waiting for %s to end.", session->launch.name);
	while (!stop_requests && !target_has_ended(&session->end))
		poll_until_stop(&ended, 1, UINT32_MAX * NS_PER_MS, 0);
	if (!stops && !target_has_ended(&session->end))
		poll_until_stop(&ended, 1, COMMAND_GRACE_NS, stop_requests);
	if (target_has_ended(&session->end))
		return launch_wait(&session->launch);
	log_line("%s (pid %d) is still running.", session->launch.name, session->launch.pid);
	return 0;
}

int session_run(struct invocation *invocation)
{
	struct session session = { .invocation = invocation, .descendants = { &invocation->request, .watched = -1 } };

	note_failure(&session, prepare(&session));
	if (!session.status && stop_requests && invocation->request.detaches)
		note_failure(&session, fail_system("stopped before tracing began, so nothing is pinned"));
	else if (!session.status && stop_requests)
		log_line("Stopped before tracing began.");
	else if (!session.status && invocation->request.detaches)
		trace_detached(&session);
	else if (!session.status)
		trace(&session);
	live_close(&session.live);
	launch_abort(&session.launch);
	bool reader_left = session.output && output_reader_left(session.output);

	if (output_close(session.output) && !reader_left && !session.status)
		session.status = error_report();
	results_free(session.results);
	recorder_close(session.recorder);
	live_source_free(session.source);
	follower_free(session.follower);
	descendants_close(&session.descendants);
	engine_close(session.engine);
	planner_free(session.planner);
	if (session.launch.pid > 0 && !invocation->request.detaches)
		session.command_status =
			target_has_ended(&session.end) ? launch_wait(&session.launch) : wait_for_command(&session);
	target_end_close(&session.end);
	return session.status ?: session.command_status;
}
