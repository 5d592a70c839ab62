/* Plans each command line of tests/plans/cases, and compares the dump with the stored one. --rewrite stores them. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <err.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
#include <wordexp.h>

#include "base/error.h"
#include "base/text.h"
#include "cli/options.h"
#include "cli/settle.h"
#include "plan_dump.h"
#include "planner/planner.h"

/* Tests run at the top of the source tree. */
#define CASES "tests/plans"

static const struct command commands[] = {
	{ "sdttrace", .bare_word = BARE_IS_MARKER },
	{ "functrace", .bare_word = BARE_IS_KERNEL_FUNCTION },
	{ "stateprof", .bare_word = BARE_IS_MARKER, .samples = true },
};

struct plan_case {
	const char *line, *stored_path;
};

struct host {
	pid_t pid;
	int input, output;
};

static bool rewrites;

static void await_line(const struct host *host)
{
	for (char byte = 0; byte != '\n';)
		if (read(host->output, &byte, 1) != 1)
			errx(1, "./host has ended");
}

/* It ends when its input does, and so with this process. */
static struct host start_host(void)
{
	int input[2], output[2];
	char pid[16];

	if (pipe2(input, O_CLOEXEC) || pipe2(output, O_CLOEXEC))
		err(1, "pipe");
	struct host host = { fork(), input[1], output[0] };

	if (host.pid == 0) {
		dup2(input[0], STDIN_FILENO);
		dup2(output[1], STDOUT_FILENO);
		execl("./host", "host", NULL);
		_exit(1);
	}
	close(input[0]);
	close(output[1]);
	await_line(&host);
	snprintf(pid, sizeof(pid), "%d", host.pid);
	setenv("HOST", pid, true);
	return host;
}

static int dump_after_loading(FILE *out, struct planner *planner, const struct host *host)
{
	if (write(host->input, "\n", 1) != 1)
		err(1, "./host");
	await_line(host);
	if (planner_look_at_process(planner, host->pid) || planner_check_all_found(planner))
		return -1;
	fputs("\nOnce the process has loaded libplugin.so:\n\n", out);
	plan_dump(out, planner_plan(planner));
	return 0;
}

static int dump_line(FILE *out, const char *line)
{
	struct invocation invocation = { .request.string_length = DEFAULT_STRING_LENGTH };
	struct host host = strstr(line, "$HOST") ? start_host() : (struct host){ 0 };
	struct planner *planner = NULL;
	wordexp_t words;

	if (wordexp(line, &words, WRDE_NOCMD | WRDE_UNDEF) || !words.we_wordc)
		errx(1, "cannot split the line into words");
	for (size_t i = 0; i < COUNT_OF(commands); i++)
		if (text_equals(commands[i].name, words.we_wordv[0]))
			invocation.command = &commands[i];
	if (!invocation.command)
		errx(1, "no such command");
	int failed = options_parse(&invocation, (int)words.we_wordc, words.we_wordv) || invocation_settle(&invocation);

	planner = failed ? NULL : planner_new(&invocation.request);
	if (planner) {
		fprintf(out, "%s\n\n", line);
		plan_dump(out, planner_plan(planner));
	}
	failed = !planner ||
		 (host.pid && planner_plan(planner)->watches_for_files && dump_after_loading(out, planner, &host));
	planner_free(planner);
	arena_free(&invocation.arena);
	wordfree(&words);
	return failed ? error_report() : 0;
}

/* In a process of its own, as getopt and the log remember what they have seen. Gives whether it succeeded. */
static bool dump_in_child(const char *line, FILE *out, FILE *log)
{
	int status;

	fflush(NULL);
	pid_t child = fork();

	if (child == 0) {
		dup2(fileno(log), STDERR_FILENO);
		if (chdir(FIXTURES "/plans"))
			err(1, FIXTURES "/plans");
		exit(dump_line(out, line));
	}
	return waitpid(child, &status, 0) == child && status == 0;
}

/* Closes the file. */
static char *contents(FILE *file)
{
	char *text = NULL;
	size_t room = 0;

	assert_non_null(file);
	rewind(file);
	if (getdelim(&text, &room, 0, file) < 0) {
		free(text);
		text = xstrdup("");
	}
	fclose(file);
	return text;
}

static void report_first_difference(const char *path, const char *stored, const char *dumped)
{
	size_t start = 0;
	unsigned line = 1;

	for (size_t i = 0; stored[i] == dumped[i]; i++) {
		if (stored[i] == '\n') {
			start = i + 1;
			line++;
		}
	}
	print_error("# %s:%u has: %.*s\n# but the plan has: %.*s\n# `make plan-dumps` and `git diff` show the rest\n",
		    path, line, first_line_length(stored + start), stored + start, first_line_length(dumped + start),
		    dumped + start);
}

static void the_plan_is_as_stored(void **state)
{
	const struct plan_case *each = *state;
	FILE *out = rewrites ? fopen(each->stored_path, "w+") : tmpfile(), *log = tmpfile();

	assert_true(out && log);
	bool was_planned = dump_in_child(each->line, out, log);
	char *dumped = contents(out), *messages = contents(log), *stored = contents(fopen(each->stored_path, "r"));
	bool is_same = text_equals(stored, dumped);

	if (!was_planned)
		print_error("# %s", messages);
	else if (!is_same)
		report_first_difference(each->stored_path, stored, dumped);
	free(dumped);
	free(messages);
	free(stored);
	assert_true(was_planned && is_same);
}

int main(int argc, char **argv)
{
	static struct arena arena;
	VEC(struct CMUnitTest) tests = { 0 };
	FILE *cases = fopen(CASES "/cases", "r");
	char line[1024];

	if (!cases)
		err(1, CASES "/cases");
	rewrites = argc > 1 && text_equals(argv[1], "--rewrite");
	/* Libraries, debug files and markers are otherwise also sought where the user's environment says. */
	unsetenv("LD_LIBRARY_PATH");
	unsetenv("LD_PRELOAD");
	unsetenv("DEBUGINFOD_URLS");
	setenv("XDG_CACHE_HOME", FIXTURES "/plans/no-cache", true);
	while (fgets(line, sizeof(line), cases)) {
		if (*line == '#' || *line == '\n')
			continue;
		char *rest = arena_strndup(&arena, line, strcspn(line, "\n")), *name = strsep(&rest, "\t");
		struct plan_case *each = arena_new(&arena, struct plan_case);

		if (!rest)
			errx(1, "%s has no tab before its command line", name);
		*each = (struct plan_case){ rest + strspn(rest, "\t"), arena_printf(&arena, CASES "/%s.plan", name) };
		vec_push(&arena, &tests, (struct CMUnitTest){ name, the_plan_is_as_stored, .initial_state = each });
	}
	fclose(cases);
	return _cmocka_run_group_tests("plans", tests.items, tests.count, NULL, NULL);
}
