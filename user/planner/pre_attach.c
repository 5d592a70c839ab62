/*
 * Libraries are probed in each process, and the tracer hears of a new process only after it has started. A short-lived
 * child, as in `sh -c './app; ./app'`, can be gone by then. A probe in an executable has no such gap, as the kernel
 * puts it in every process that maps the file. So the programs that the command seems to name get a hold at their
 * start, which keeps each run waiting until its libraries have been probed.
 */
#include "planner/pre_attach.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/set.h"
#include "base/text.h"
#include "binary/elf/dynamic.h"
#include "binary/elf/symbols.h"
#include "probe/hook.h"

#define WORD_SEPARATORS " \t\n;&|()<>`'\"=,"
#define MAX_WORDS 512
#define MAX_SCRIPT_SIZE 8192

struct word_search {
	struct targets *targets;
	struct arena arena;
	struct set words;
	file_list *programs;
};

static void consider_script(struct word_search *search, const char *path);

static void consider_word(struct word_search *search, const char *word, bool reads_scripts)
{
	if (!*word || *word == '-' || set_count(&search->words) == MAX_WORDS ||
	    !set_add(&search->words, word, strlen(word)))
		return;
	bool is_runnable = access(word, X_OK) == 0;
	struct target_file *program = is_runnable || !strchr(word, '/') ? targets_program(search->targets, word) : NULL;

	if (program && !program->is_library && !program->is_in_scope)
		file_list_add_once(search->targets->arena, search->programs, program);
	if (reads_scripts && (is_runnable || text_ends_with(word, ".sh")))
		consider_script(search, word);
}

static void consider_text(struct word_search *search, const char *text, bool reads_scripts)
{
	for (char *rest = arena_strdup(&search->arena, text); rest;)
		consider_word(search, strsep(&rest, WORD_SEPARATORS), reads_scripts);
}

static void consider_script(struct word_search *search, const char *path)
{
	char text[MAX_SCRIPT_SIZE] = "";
	int fd = regular_file_open(AT_FDCWD, path, O_NONBLOCK);

	if (fd < 0)
		return;
	if (!has_elf_magic(fd) && pread(fd, text, sizeof(text) - 1, 0) > 0)
		consider_text(search, text, false);
	close(fd);
}

void find_likely_programs(struct targets *targets, file_list *programs)
{
	struct word_search search = { targets, .programs = programs };

	for (char *const *argument = targets->request->command; *argument; argument++) {
		consider_word(&search, *argument, true);
		consider_text(&search, *argument, true);
	}
	set_free(&search.words);
	arena_free(&search.arena);
}

static bool may_load_probed_library(struct sites *sites, struct targets *targets, struct target_file *program)
{
	file_list libraries = { 0 };

	if (binary_imports(program->elf, "dlopen"))
		return true;
	targets_libraries_of(targets, program, &libraries);
	vec_each(library, &libraries)
		if (plan_has_uprobes_in(sites->plan, *library) && !binary_is_loader((*library)->elf))
			return true;
	return false;
}

void hold_likely_programs(struct sites *sites, struct targets *targets, const file_list *programs)
{
	vec_each(program, programs)
		if (may_load_probed_library(sites, targets, *program))
			hook_init(sites, *program, PK_ROLE_HOLD);
}

static bool may_exec_from_second_thread(struct binary *elf)
{
	static const char *const execs[] = { "execl",  "execle",  "execlp",   "execv",	"execve",
					     "execvp", "execvpe", "execveat", "fexecve" };

	for (size_t i = 0; i < COUNT_OF(execs); i++)
		if (binary_imports(elf, execs[i]))
			return binary_imports(elf, "pthread_create") || binary_imports(elf, "thrd_create");
	return false;
}

/*
 * An exec from a second thread ends the links of a process. A program that starts itself again in that way can wait for
 * new ones. Holds cost each hit a little, so other programs get none, and the engine warns if it meets such an exec.
 */
void hold_restarting_programs(struct sites *sites, struct targets *targets)
{
	char *const *command = targets->request->command;
	struct target_file *launched = command ? targets_program(targets, command[0]) : NULL;

	if (launched && !launched->is_library && may_exec_from_second_thread(launched->elf))
		hook_init(sites, launched, PK_ROLE_HOLD);
	vec_each(file, &sites->plan->files)
		if (!(*file)->target->is_library && (*file)->uprobes.count &&
		    may_exec_from_second_thread((*file)->target->elf))
			hook_init(sites, (*file)->target, PK_ROLE_HOLD);
}
