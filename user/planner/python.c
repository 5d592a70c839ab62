/*
 * The code that walks Python frames takes time to verify, and its maps take memory. Neither can be added to a running
 * trace, so this is decided at the start: a trace has them if it has an interpreter in scope, or is likely to get one.
 * If an interpreter turns up in any other trace, symbolize/code_names.c says how to ask for its frames.
 */
#include "planner/python.h"

#include <string.h>

#include "base/file.h"
#include "base/set.h"
#include "base/text.h"
#include "binary/elf/dynamic.h"
#include "binary/elf/symbols.h"
#include "binary/python/interpreter.h"
#include "planner/pre_attach.h"
#include "sys/proc/libraries.h"

struct search {
	struct plan *plan;
	struct targets *targets;
	struct set seen_files;
	bool may_start_python; /* something in scope has the job of starting other programs */
};

static bool sounds_like_python(const char *path)
{
	return strstr(path_basename(path), "python") != NULL;
}

static void consider_file(struct search *search, struct binary *file)
{
	struct pk_python_file found;

	if (!python_file_describe(file, &found) || search->plan->interpreters.count == PK_MAX_PYTHON_FILES)
		return;
	vec_each(known, &search->plan->interpreters)
		if (python_files_equal(known, &found))
			return;
	vec_push(search->targets->arena, &search->plan->interpreters, found);
}

static void consider_and_close(struct search *search, struct binary *file)
{
	if (file)
		consider_file(search, file);
	binary_close(file);
}

static bool needs_libpython(struct binary *program)
{
	vec_each(name, binary_needed(program))
		if (sounds_like_python(*name))
			return true;
	return false;
}

static void consider_program(struct search *search, struct binary *program)
{
	struct arena scratch = { 0 };
	string_list libraries = { 0 };

	consider_file(search, program);
	if (needs_libpython(program))
		list_libraries(program, &scratch, &libraries);
	vec_each(library, &libraries)
		if (sounds_like_python(*library))
			consider_and_close(search, binary_open(*library));
	arena_free(&scratch);
}

/* Most servers can start a program too, but seldom do. So a running one goes by its name. */
static bool is_shell_or_scheduler(const char *path)
{
	static const char *const names[] = { "sh",	"ash",	"bash", "dash",	 "fish", "ksh",	   "zsh",
					     "busybox", "make", "cron", "crond", "sshd", "systemd" };

	for (size_t i = 0; i < COUNT_OF(names); i++)
		if (text_equals(path_basename(path), names[i]))
			return true;
	return false;
}

static void consider_process(struct search *search, pid_t pid)
{
	struct arena scratch = { 0 };
	mapped_file_list mapped = { 0 };

	/* It may have gone already. */
	(void)mapped_files_read(pid, &scratch, &mapped);
	vec_each(file, &mapped) {
		if ((!file->is_executable && !sounds_like_python(file->path)) ||
		    !set_add(&search->seen_files, &file->id, sizeof(file->id)))
			continue;
		int fd = mapped_file_open(file);

		if (fd >= 0)
			consider_and_close(search, binary_adopt(fd, file->path, file->root));
		search->may_start_python |= is_shell_or_scheduler(file->path);
	}
	arena_free(&scratch);
}

static bool can_start_programs(struct binary *program)
{
	static const char *const calls[] = { "execl",	"execle",  "execlp",	  "execv",	  "execve", "execvp",
					     "execvpe", "fexecve", "posix_spawn", "posix_spawnp", "popen",  "system" };

	for (size_t i = 0; i < COUNT_OF(calls); i++)
		if (binary_imports(program, calls[i]))
			return true;
	return false;
}

/* As in `uv run job.py`, where a static program shows no imports. */
static bool mentions_python(char *const *command)
{
	for (; *command; command++)
		if (sounds_like_python(*command) || text_ends_with(*command, ".py"))
			return true;
	return false;
}

/* Interpreters that start later are noticed too, but only after their first few milliseconds. */
static void consider_command(struct search *search, char *const *command)
{
	struct target_file *program = targets_program(search->targets, command[0]);
	file_list likely = { 0 };

	if (!program)
		return;
	consider_program(search, program->elf);
	if (search->plan->interpreters.count || (!can_start_programs(program->elf) && !mentions_python(command)))
		return;
	search->may_start_python = true;
	find_likely_programs(search->targets, &likely);
	vec_each(file, &likely)
		consider_program(search, (*file)->elf);
}

static void consider_default_interpreter(struct search *search)
{
	struct arena scratch = { 0 };
	const char *path = find_command("python3", &scratch);
	struct binary *program = path ? binary_open(path) : NULL;

	if (program)
		consider_program(search, program);
	binary_close(program);
	arena_free(&scratch);
}

static void search_scope(struct search *search, const struct request *request)
{
	struct arena scratch = { 0 };
	pid_list pids = search->targets->processes;

	if (!request_names_processes(request) && !request->cgroup)
		process_list_all(&scratch, &pids);
	vec_each(pid, &pids)
		consider_process(search, *pid);
	if (request->command)
		consider_command(search, request->command);
	if (request->no_follow && !request->command)
		search->may_start_python = false;
	search->may_start_python |= !request_names_processes(request);
	arena_free(&scratch);
}

void plan_python(struct plan *plan, struct targets *targets)
{
	const struct request *request = plan->request;
	struct search search = { .plan = plan, .targets = targets };

	if (plan->settings.stacks == PK_STACKS_NONE || request->python == PYTHON_OFF)
		return;
	search_scope(&search, request);
	/* A pin's map of frames is large, and stays for as long as the pin does. So a mere chance is not enough. */
	bool expects_more = request->python == PYTHON_ON || (search.may_start_python && !request->pin_folder);

	if (expects_more)
		consider_default_interpreter(&search);
	plan->settings.has_python = expects_more || plan->interpreters.count;
	set_free(&search.seen_files);
}
