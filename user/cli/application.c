#include "cli/application.h"

#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "binary/elf/markers.h"
#include "binary/elf/symbols.h"
#include "lang/application_file.h"
#include "lang/application_source.h"
#include "lang/characters.h"
#include "target/targets.h"

#define MAX_LISTED_SERVERS 6

/* "" if the process has gone, or is not ours to look at. */
static const char *program_of(pid_t pid, struct arena *arena)
{
	char path[PATH_MAX] = "";

	if (readlink(arena_printf(arena, "/proc/%d/exe", pid), path, sizeof(path) - 1) < 0)
		return "";
	const char *name = path_basename(path), *deleted = strstr(name, " (deleted)");

	return arena_strndup(arena, name, deleted ? (size_t)(deleted - name) : strlen(name));
}

static bool has_pid(const pid_list *pids, pid_t pid)
{
	vec_each(each, pids)
		if (*each == pid)
			return true;
	return false;
}

/* A server is a process of the program that does not descend from another. */
static int find_server(struct invocation *invocation, const struct application *application)
{
	struct arena *arena = &invocation->arena;
	pid_list all = { 0 }, running = { 0 }, descendants = { 0 }, *servers = &invocation->request.pids;
	const char *listed = "";

	process_list_all(arena, &all);
	vec_each(pid, &all) {
		if (has_pid(&descendants, *pid) || !application_knows_program(application, program_of(*pid, arena)))
			continue;
		vec_push(arena, &running, *pid);
		process_descendants(*pid, arena, &descendants);
	}
	vec_each(pid, &running) {
		if (has_pid(&descendants, *pid))
			continue;
		vec_push(arena, servers, *pid);
		if (servers->count <= MAX_LISTED_SERVERS)
			listed = arena_printf(arena, "%s -p %d", listed, *pid);
	}
	if (servers->count == 1)
		return 0;
	if (!servers->count)
		return fail_input_hint("name it with -p PID, or launch it after --", "no server of %s is running",
				       application->path);
	error_set(STATUS_BAD_INPUT, "%zu servers of %s are running", servers->count, application->path);
	return fail_hint("choose one:%s", listed);
}

static bool has_text(void *program, const char *text)
{
	const struct binary *file = program;

	vec_each(segment, &file->segments) {
		size_t size;
		const uint8_t *bytes =
			segment->p_type == PT_LOAD ? binary_bytes_at(file, segment->p_vaddr, &size) : NULL;

		if (bytes && memmem(bytes, size, text, strlen(text)))
			return true;
	}
	return false;
}

static bool has_function(void *program, const char *name)
{
	struct arena scratch = { 0 };
	symbol_list found = { 0 };

	binary_symbols_named(program, name, &scratch, &found);
	arena_free(&scratch);
	return found.count > 0;
}

static bool has_marker(void *program, const char *name)
{
	const char *colon = strchrnul(name, ':');

	vec_each(site, binary_markers(program))
		if (*colon && span_equals(name, colon, site->provider) && marker_name_matches(colon + 1, site->name))
			return true;
	return false;
}

/* The executable that the application names, and otherwise the first. Servers of one trace must be of one build. */
static int choose_program(struct targets *targets, const struct application *application, struct binary **program)
{
	struct binary *named = NULL, *first = NULL;
	file_list files = { 0 };

	if (targets_searched(targets, &files))
		return -1;
	vec_each(file, &files) {
		struct binary *elf = (*file)->elf;

		first = first || ((*file)->is_library && !targets->request->files.count) ? first : elf;
		if (!application_knows_program(application, path_basename(elf->path)))
			continue;
		if (named)
			return fail_input_hint("trace one at a time, or choose with -x FILE",
					       "both %s and %s are servers of %s", named->path, elf->path,
					       application->path);
		named = elf;
	}
	*program = named ?: first;
	return *program ? 0
			: fail_input_hint("name the server's executable with -x FILE",
					  "--app has no program to look at");
}

static int read_for_program(struct invocation *invocation, const char *text, struct application *application)
{
	struct arena *arena = &invocation->arena;
	struct program_test test = { .has_text = has_text, .has_function = has_function, .has_marker = has_marker };
	struct binary *program = NULL;
	struct targets targets;
	int failed =
		targets_init(&targets, &invocation->request, arena) || choose_program(&targets, application, &program);

	test.program = program;
	failed = failed || application_parse(application->path, text, &test, arena, application);
	if (!failed && application->refusal)
		failed = fail_input_hint("if a script starts the server, name its executable with -x FILE",
					 "--app %s does not suit %s: %s", application->path, program->path,
					 application->refusal);
	targets_free(&targets);
	return failed ? -1 : 0;
}

static int apply_to_profile(struct invocation *invocation, const struct application *application)
{
	struct request *request = &invocation->request;
	struct arena *arena = &invocation->arena;

	if (!request->wall && !invocation->event_name) {
		request->wall = true;
		invocation->wall_method = request->detaches ? WALL_EXACT : WALL_SAMPLE;
	}
	if (!request->keys.count && application->keys && value_list_parse(application->keys, arena, &request->keys))
		return -1;
	if (invocation->keeps_idle || !application->idle_filter)
		return 0;
	request->filter_text = request->filter_text ? arena_printf(arena, "(%s) && !(%s)", request->filter_text,
								   application->idle_filter)
						    : arena_printf(arena, "!(%s)", application->idle_filter);
	request->filter = filter_parse(request->filter_text, arena);
	return request->filter ? 0 : -1;
}

static void suggest(struct invocation *invocation)
{
	const struct request *request = &invocation->request;
	const char *program = request->pids.count ? program_of(request->pids.items[0], &invocation->arena)
			      : request->command  ? path_basename(request->command[0])
						  : "";
	const char *name = *program ? application_for_program(program, &invocation->arena) : NULL;

	if (name)
		log_line("For this server's statements and waits by name, add --app %s.", name);
}

int application_settle(struct invocation *invocation)
{
	struct request *request = &invocation->request;
	struct arena *arena = &invocation->arena;
	bool samples = invocation->command->samples;

	if (invocation->keeps_idle && !(invocation->application && samples))
		return fail_input_hint("use it with stateprof --app", "--idle has no idle sessions to keep");
	if (!invocation->application) {
		if (samples)
			suggest(invocation);
		return 0;
	}
	const char *text = application_text(invocation->application, arena);
	struct application *application = arena_new(arena, struct application);
	bool names_target =
		request_names_processes(request) || request->cgroup || request->files.count || invocation->is_for_all;

	/* The first reading gives the program's name, and the second what holds for this build of it. */
	if (!text || application_parse(invocation->application, text, NULL, arena, application) ||
	    (!names_target && find_server(invocation, application)) || read_for_program(invocation, text, application))
		return -1;
	request->application = application;
	if (application->warning)
		log_line("Note: %s.", application->warning);
	return samples ? apply_to_profile(invocation, application) : 0;
}
