#include "probe/type_search.h"

#include <string.h>

#include "base/error.h"
#include "base/text.h"
#include "binary/dwarf/type_names.h"
#include "lang/c_types.h"
#include "probe/type_files.h"

#define KERNEL_BTF "/sys/kernel/btf/vmlinux"

struct type_answer {
	struct type_query query;
	struct found_type found;
	const char *failure; /* what fail_no_type() said */
};

/* Gives whether the search is over. */
static bool search_file(struct finder *finder, const struct type_file *file, struct type_answer *answer)
{
	const struct type_query *query = &answer->query;
	struct found_type *found = &answer->found;
	bool is_ambiguous = false;

	if (!file->info && !file->btf)
		return false;
	unsigned size = file->info ? binary_word_size(file->info->file) : btf_file_pointer_size(file->btf);
	struct type *type = file->info ? dwarf_type_named(file->info, query->name, &is_ambiguous)
				       : btf_file_type_named(file->btf, query->name, finder->arena);

	if (is_ambiguous)
		found->error =
			arena_printf(finder->arena, "%s has several different types named %s", file->path, query->name);
	else if (type && size != query->pointer_size)
		found->error = arena_printf(finder->arena, "%s is laid out for %u bits in %s, but the program has %u",
					    query->name, 8 * size, file->path, 8 * query->pointer_size);
	else
		found->type = type;
	return found->type || found->error;
}

static bool search_kernel(struct finder *finder, struct type_answer *answer)
{
	struct type_file *kernel = &finder->type_sources->kernel;

	if (!kernel->path) {
		kernel->path = finder->request->btf_path ?: KERNEL_BTF;
		kernel->btf = btf_file_open(kernel->path, NULL);
	}
	answer->found.is_kernel_type = search_file(finder, kernel, answer);
	return answer->found.is_kernel_type;
}

static file_list program_files(struct finder *finder, struct target_file *probed)
{
	file_list files = { 0 }, searched = { 0 };

	if (probed)
		vec_push(finder->arena, &files, probed);
	(void)targets_searched(&finder->targets, &searched);
	vec_each(file, &searched)
		file_list_add_once(finder->arena, &files, *file);
	return files;
}

static bool search_program(struct finder *finder, struct type_answer *answer)
{
	file_list files = program_files(finder, answer->query.file);

	vec_each(file, &files) {
		if (search_file(finder, &(struct type_file){ (*file)->elf->path, .info = debug_info_of((*file)->elf) },
				answer)) {
			(*file)->is_planned = true;
			return true;
		}
	}
	return false;
}

/* A name such as off_t or uint can mean something else in a program, so its usual meaning comes after the program's. */
static void search_everywhere(struct finder *finder, struct type_answer *answer)
{
	const struct type_query *query = &answer->query;
	struct type *standard = c_type_for_target(query->name, query->pointer_size, finder->arena);

	if (standard && c_type_is_fixed(query->name)) {
		answer->found.type = standard;
		return;
	}
	vec_each(file, &finder->type_sources->given)
		if (search_file(finder, file, answer))
			return;
	if (query->only_given || (query->is_in_kernel && search_kernel(finder, answer)) ||
	    search_program(finder, answer))
		return;
	answer->found.type = standard;
	if (!standard && !query->is_in_kernel)
		search_kernel(finder, answer);
}

static struct type_answer *answer_for(struct finder *finder, struct type_query query)
{
	vec_each(known, &finder->type_sources->answers) {
		const struct type_query *asked = &(*known)->query;

		if (text_equals(asked->name, query.name) && asked->file == query.file &&
		    asked->pointer_size == query.pointer_size && asked->is_in_kernel == query.is_in_kernel &&
		    asked->only_given == query.only_given)
			return *known;
	}
	struct type_answer *answer = arena_new(finder->arena, struct type_answer);

	answer->query = query;
	search_everywhere(finder, answer);
	return *vec_push(finder->arena, &finder->type_sources->answers, answer);
}

const struct found_type *type_search(struct finder *finder, struct type_query query)
{
	return &answer_for(finder, query)->found;
}

static void describe_missing(struct finder *finder, const struct type_query *query)
{
	const char *blank = strchr(query->name, ' ');
	struct near_matches near = { .wanted = blank ? blank + 1 : query->name };
	struct debug_info *own = query->file ? debug_info_of(query->file->elf) : NULL;

	vec_each(file, &finder->type_sources->given) {
		if (file->info)
			dwarf_offer_types(file->info, finder->arena, &near);
		else
			btf_file_offer_types(file->btf, &near);
	}
	if (own)
		dwarf_offer_types(own, finder->arena, &near);
	if (query->is_in_kernel && finder->type_sources->kernel.btf)
		btf_file_offer_types(finder->type_sources->kernel.btf, &near);
	error_set(STATUS_BAD_INPUT, "there is no type %s in %sthe target or the kernel", query->name,
		  finder->type_sources->given.count ? "--types, " : "");
	error_hint("%sTo add types, give --types an object from cc -g -fno-eliminate-unused-debug-types -c",
		   near_matches_question(&near, finder->arena));
}

int fail_no_type(struct finder *finder, struct type_query query)
{
	struct type_answer *answer = answer_for(finder, query);

	if (answer->found.error)
		return fail_input_hint("give --types a file that has the right one", "%s", answer->found.error);
	if (!answer->failure) {
		describe_missing(finder, &query);
		answer->failure = arena_strdup(finder->arena, error_text());
	}
	error_restore(STATUS_BAD_INPUT, answer->failure);
	return -1;
}
