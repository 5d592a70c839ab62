/*
 * The programs that a launched command is likely to start, as in `sh -c './app; ./app'`. A child cannot be held until
 * it has a probe, and a short one is gone before that; but a program that is probed beforehand holds it by itself.
 */
#include "planner/pre_attach.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "binary/elf/dynamic.h"
#include "binary/elf/symbols.h"
#include "planner/planner.h"

#define WORD_SEPARATORS " \t\n;&|()<>`'\"=,"
#define MAX_WORDS 512
#define MAX_SCRIPT_SIZE 8192

struct foresight {
	struct targets *targets;
	struct arena arena;
	struct hashmap words;
	file_list *programs;
};

static void consider_script(struct foresight *foresight, const char *path);

static void consider_word(struct foresight *foresight, const char *word, bool reads_scripts)
{
	if (!*word || *word == '-' || foresight->words.count == MAX_WORDS ||
	    hashmap_get(&foresight->words, word, strlen(word)))
		return;
	*hashmap_slot(&foresight->words, word, strlen(word)) = foresight;
	bool is_runnable = access(word, X_OK) == 0;
	struct target_file *program =
		is_runnable || !strchr(word, '/') ? targets_program(foresight->targets, word) : NULL;

	if (program && !program->is_library && !program->is_in_scope)
		file_list_add_once(foresight->targets->arena, foresight->programs, program);
	if (reads_scripts && (is_runnable || text_ends_with(word, ".sh")))
		consider_script(foresight, word);
}

static void consider_text(struct foresight *foresight, const char *text, bool reads_scripts)
{
	for (char *rest = arena_strdup(&foresight->arena, text); rest;)
		consider_word(foresight, strsep(&rest, WORD_SEPARATORS), reads_scripts);
}

static void consider_script(struct foresight *foresight, const char *path)
{
	char text[MAX_SCRIPT_SIZE] = "";
	int fd = regular_file_open(AT_FDCWD, path, O_NONBLOCK);

	if (fd < 0)
		return;
	if (!has_elf_magic(fd) && pread(fd, text, sizeof(text) - 1, 0) > 0)
		consider_text(foresight, text, false);
	close(fd);
}

void foresee_programs(struct planner *planner, file_list *programs)
{
	struct foresight foresight = { &planner->finder->targets, .programs = programs };

	for (char *const *argument = planner->request->command; *argument; argument++) {
		consider_word(&foresight, *argument, true);
		consider_text(&foresight, *argument, true);
	}
	hashmap_free(&foresight.words);
	arena_free(&foresight.arena);
}

static bool may_load_probed_library(struct planner *planner, struct target_file *program)
{
	file_list libraries = { 0 };

	if (binary_imports(program->elf, "dlopen"))
		return true;
	targets_libraries_of(&planner->finder->targets, program, &libraries);
	vec_each(library, &libraries)
		if ((*library)->uprobes.count && !binary_is_loader((*library)->elf))
			return true;
	return false;
}

void hold_foreseen_programs(struct planner *planner, const file_list *programs)
{
	vec_each(program, programs)
		if (may_load_probed_library(planner, *program))
			site_at_init(planner, *program, PK_ROLE_HOLD);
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
void hold_restarting_programs(struct planner *planner)
{
	char *const *command = planner->request->command;
	struct target_file *launched = command ? targets_program(&planner->finder->targets, command[0]) : NULL;

	if (launched && !launched->is_library && may_exec_from_second_thread(launched->elf))
		site_at_init(planner, launched, PK_ROLE_HOLD);
	vec_each(file, &planner->plan->files)
		if (!(*file)->is_library && (*file)->uprobes.count && may_exec_from_second_thread((*file)->elf))
			site_at_init(planner, *file, PK_ROLE_HOLD);
}
