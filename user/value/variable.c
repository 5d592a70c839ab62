#include "value/variable.h"

#include <sys/param.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "binary/elf/state_note.h"
#include "binary/elf/symbols.h"
#include "binary/elf/variables.h"
#include "probe/hook.h"

/* A glob asks for the same name at each of its functions, and a search reads a whole symbol table. */
struct variable_answer {
	const struct target_file *first;
	const char *name;
	struct found_variable found;
	struct near_matches near;
	struct variable_answer *next;
};

/* An annotation comes first, as it has its names even in a stripped file. */
static enum variable_search find_in_file(const struct target_file *file, const char *name, struct arena *arena,
					 struct argument *variable)
{
	argument_list annotations = { 0 };

	if (binary_annotations(file->elf, arena, &annotations))
		log_warning("%.*s", first_line_length(error_text()), error_text());
	vec_each(annotation, &annotations) {
		if (text_equals(annotation->name, name)) {
			*variable = *annotation;
			return VARIABLE_TYPED;
		}
	}
	return binary_find_variable(file->elf, name, arena, variable);
}

static bool exports(struct target_file *file, const char *name, struct arena *arena)
{
	symbol_list symbols = { 0 };

	binary_symbols_named(file->elf, name, arena, &symbols);
	vec_each(symbol, &symbols)
		if (!symbol->is_local)
			return true;
	return false;
}

/* A program that uses a library's variable has a copy of it, which the library's own code then uses too. */
static void list_files(struct finder *finder, struct target_file *first, const char *name, file_list *files)
{
	file_list searched = { 0 };

	(void)targets_searched(&finder->targets, &searched);
	if (first && first->is_library && exports(first, name, finder->arena))
		vec_each(file, &searched)
			if (!(*file)->is_library && exports(*file, name, finder->arena))
				file_list_add_once(finder->arena, files, *file);
	if (first)
		file_list_add_once(finder->arena, files, first);
	vec_each(file, &searched)
		file_list_add_once(finder->arena, files, *file);
}

static struct variable_answer *answer_for(struct finder *finder, struct target_file *first, const char *name)
{
	struct variable_answer *answer = finder->variable_answers;
	file_list files = { 0 };

	while (answer && (answer->first != first || !text_equals(answer->name, name)))
		answer = answer->next;
	if (answer)
		return answer;
	answer = arena_new(finder->arena, struct variable_answer);
	*answer = (struct variable_answer){ first, name, .next = finder->variable_answers };
	finder->variable_answers = answer;
	list_files(finder, first, name, &files);
	vec_each(file, &files) {
		enum variable_search result = find_in_file(*file, name, finder->arena, &answer->found.variable);

		if (result == VARIABLE_NOT_FOUND)
			continue;
		answer->found.file = *file;
		(*file)->is_planned = true;
		if (result == VARIABLE_AMBIGUOUS)
			answer->found.error = arena_strdup(finder->arena, error_text());
		break;
	}
	return answer;
}

const struct found_variable *variable_search(struct finder *finder, struct target_file *first, const char *name)
{
	return &answer_for(finder, first, name)->found;
}

const struct near_matches *variables_near(struct finder *finder, struct target_file *file, const char *name)
{
	struct near_matches *near = &answer_for(finder, file, name)->near;

	if (!near->wanted) {
		near->wanted = name;
		binary_offer_variables(file->elf, finder->arena, near);
	}
	return near;
}

int variable_find(struct finder *finder, const char *name, struct target_file **file, struct argument *variable)
{
	struct near_matches near = { .wanted = name };
	file_list files = { 0 };
	const char *list_option;

	if (targets_searched(&finder->targets, &files))
		return -1;
	if (!files.count)
		return fail_input_hint("say where it is with -p PID, -x FILE or -- COMMAND",
				       "the variable %s names no program", name);
	const struct found_variable *found = variable_search(finder, NULL, name);

	*file = found->file;
	*variable = found->variable;
	if (found->error)
		error_restore(STATUS_BAD_INPUT, found->error);
	if (found->file)
		return found->error ? -1 : 0;
	vec_each(searched, &files)
		binary_offer_variables((*searched)->elf, finder->arena, &near);
	error_set(STATUS_BAD_INPUT, "no variable %s in %s", name,
		  targets_describe(&finder->targets, &files, &list_option));
	return fail_hint("%sIf the file is stripped, install its debug symbols; if it is loaded later, name it with -x",
			 near_matches_question(&near, finder->arena));
}

/* load_elf_binary() keeps these numbers in mm_struct. BPF compares them to tell that a process runs this file. */
static struct pk_image describe_image(const struct binary *elf)
{
	uint64_t code_start = UINT64_MAX, code_end = 0, data_end = 0;
	struct stat status = { 0 };

	vec_each(segment, &elf->segments) {
		if (segment->p_type != PT_LOAD)
			continue;
		data_end = MAX(data_end, segment->p_vaddr + segment->p_filesz);
		if (segment->p_flags & PF_X) {
			code_start = MIN(code_start, segment->p_vaddr);
			code_end = MAX(code_end, segment->p_vaddr + segment->p_filesz);
		}
	}
	fstat(elf->fd, &status);
	return (struct pk_image){ code_start, code_end - code_start, data_end - code_start, (uint64_t)status.st_size };
}

static int add_image(struct sites *sites, struct plan_file *file)
{
	struct plan *plan = sites->plan;

	if (plan->is_complete)
		return fail_input_hint("name the library with -x", "it was loaded too late for the variables of %s",
				       file->target->elf->path);
	if (plan->images.count == PK_MAX_IMAGES)
		return fail_input("variables can be watched in at most %d files", PK_MAX_IMAGES);
	file->image = (uint32_t)plan->images.count;
	vec_push(sites->arena, &plan->images, describe_image(file->target->elf));
	uint32_t site = file->target->is_library ? hook_init(sites, file->target, PK_ROLE_IMAGE_LOADED) : NO_SITE;

	if (site != NO_SITE)
		site_numbered(sites, site)->image = (uint8_t)file->image;
	return 0;
}

int variable_base_on_file(struct sites *sites, struct target_file *target, struct pk_fetch *fetch)
{
	struct plan_file *file = sites_file(sites, target);

	if (file->image == NO_IMAGE && add_image(sites, file))
		return -1;
	if (fetch->relative_to == PK_BASE_SITE)
		fetch->relative_to = PK_BASE_IMAGE;
	fetch->image = (uint8_t)file->image;
	fetch->flags |= PK_FETCH_IN_IMAGE;
	return 0;
}
