#include "cli/session.h"

#include <sys/param.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/log.h"
#include "cli/detach.h"
#include "cli/results.h"
#include "cli/start_line.h"
#include "cli/stop.h"
#include "cli/target_end.h"
#include "sys/launch.h"

/* BPF wakes the reader only when the ring starts to fill, so a quiet trace is shown by this timer. */
#define EVENT_DELAY_NS (50 * NS_PER_MS)
#define IDLE_DELAY_NS (500 * NS_PER_MS)
/* Ctrl-C goes to the launched command too, which needs a moment to end. */
#define COMMAND_GRACE_NS NS_PER_SECOND

struct session {
	struct invocation *invocation;
	struct plan *plan;
	struct launch launch;
	struct target_end end;
	struct engine *engine;
	struct output *output;
	struct results *results;
	int status; /* of the first failure */
};

/* A reader that leaves, as `head` does, has what it wanted. */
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

/* The output is opened only once the kernel has taken the maps, so that a refusal does not empty a file. */
static int prepare(struct session *session)
{
	struct invocation *invocation = session->invocation;

	if (start_command(session))
		return -1;
	session->plan = plan_make(&invocation->request);
	if (!session->plan ||
	    target_end_open(&session->end, &invocation->request, session->launch.pid, &invocation->arena))
		return -1;
	stop_on_signals();
	session->engine = engine_load(session->plan, invocation->request.command ? session->launch.pid : 0);
	if (!session->engine)
		return -1;
	if (invocation->request.detaches)
		return engine_attach(session->engine, &stop_requests);
	session->output = output_open(&(struct output_options){
		.format = invocation->format,
		.path = invocation->output_path,
		.fd = STDOUT_FILENO,
		.stopping = &stop_requests,
		.title = describe_probes(session->plan, &invocation->arena),
		.start_unix_ns = clock_ns(CLOCK_REALTIME),
	});
	return session->output ? engine_attach(session->engine, &stop_requests) : -1;
}

static void sleep_until_needed(struct session *session, uint64_t deadline_ns)
{
	struct ring *events = engine_events(session->engine);
	struct pollfd sources[] = {
		{ engine_notice_descriptor(session->engine), .events = POLLIN },
		{ events ? ring_descriptor(events) : -1, .events = POLLIN },
		{ results_descriptor(session->results), .events = POLLIN },
		{ session->end.watcher, .events = POLLIN },
	};
	uint64_t now = monotonic_ns();
	bool is_watched = session->plan->settings.streams || session->end.watches_threads ||
			  engine_has_waiting_children(session->engine);

	engine_set_reader_asleep(session->engine, true);
	if (now < deadline_ns)
		poll_until_stop(sources, COUNT_OF(sources),
				MIN(deadline_ns - now, is_watched ? EVENT_DELAY_NS : IDLE_DELAY_NS), 0);
	engine_set_reader_asleep(session->engine, false);
}

static int trace_until_end(struct session *session)
{
	uint64_t now = monotonic_ns(), interval = session->plan->request->interval_ns;
	uint64_t end_ns = session->invocation->duration_ns ? now + session->invocation->duration_ns : UINT64_MAX;
	uint64_t report_ns = interval ? now + interval : UINT64_MAX;

	for (;;) {
		if (engine_follow(session->engine))
			return -1;
		int has_more = results_collect(session->results);

		now = monotonic_ns();
		if (has_more < 0)
			return -1;
		if (stop_requests || now >= end_ns || engine_reached_limit(session->engine) ||
		    target_has_ended(&session->end))
			return 0;
		if (now >= report_ns) {
			if (results_show_interval(session->results))
				return -1;
			report_ns += ((now - report_ns) / interval + 1) * interval;
		}
		if (!has_more && !engine_is_behind(session->engine))
			sleep_until_needed(session, MIN(end_ns, report_ns));
	}
}

/* Sets the status if it fails. */
static int begin(struct session *session, bool detaches_first)
{
	struct invocation *invocation = session->invocation;

	if (engine_start(session->engine) ||
	    engine_publish(session->engine, describe_scope(&invocation->request, &invocation->arena)) ||
	    (detaches_first && engine_detach(session->engine))) {
		note_failure(session, -1);
		return -1;
	}
	show_start_line(invocation, session->plan, engine_describe_backends(session->engine));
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

static void trace(struct session *session)
{
	session->results =
		results_new(session->invocation, session->plan, session->engine, session->output, session->launch.pid);
	if (begin(session, false))
		return;
	engine_keep_pins(session->engine);
	/* A reader that pauses, as less does, must not stretch the time that is traced. */
	clear_after(engine_live_flag(session->engine), session->invocation->duration_ns);
	note_failure(session, trace_until_end(session));
	clear_after(NULL, 0);
	engine_stop(session->engine);
	note_failure(session, results_finish(session->results));
	engine_warn_of_gaps(session->engine);
	if (!output_reader_left(session->output))
		note_failure(session, plan_check_all_found(session->plan));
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
	struct session session = { .invocation = invocation };
	int command_status = 0;

	note_failure(&session, prepare(&session));
	if (!session.status && stop_requests && invocation->request.detaches)
		note_failure(&session, fail_system("stopped before tracing began, so nothing is pinned"));
	else if (!session.status && stop_requests)
		log_line("Stopped before tracing began.");
	else if (!session.status && invocation->request.detaches)
		trace_detached(&session);
	else if (!session.status)
		trace(&session);
	launch_abort(&session.launch);
	bool reader_left = session.output && output_reader_left(session.output);

	if (output_close(session.output) && !reader_left && !session.status)
		session.status = error_report();
	results_free(session.results);
	engine_close(session.engine);
	plan_free(session.plan);
	if (session.launch.pid > 0 && !invocation->request.detaches)
		command_status =
			target_has_ended(&session.end) ? launch_wait(&session.launch) : wait_for_command(&session);
	target_end_close(&session.end);
	return session.status ?: command_status;
}
