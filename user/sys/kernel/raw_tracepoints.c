/* BTF has a typedef btf_trace_NAME for each raw tracepoint: a pointer to a function of `void *` and its arguments. */
#include <bpf/btf.h>
#include <dirent.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/match.h"
#include "base/text.h"
#include "sys/kernel/btf.h"
#include "sys/kernel/tracepoints.h"

#define TYPEDEF_PREFIX "btf_trace_"

struct search {
	struct kernel_catalogue *catalogue;
	struct arena *arena;
	struct near_matches near; /* `wanted` is the glob */
	tracepoint_list *found;
};

static void search_module(struct search *search, const char *module)
{
	struct btf_file *file = kernel_catalogue_btf(search->catalogue, module);
	const struct btf *btf = file ? btf_file_raw(file) : NULL;

	if (!btf)
		return;
	for (uint32_t id = module ? btf__type_cnt(btf__base_btf(btf)) : 1; id < btf__type_cnt(btf); id++) {
		const struct btf_type *type = btf__type_by_id(btf, id);
		const char *name = btf_is_typedef(type) ? btf__name_by_offset(btf, type->name_off) : NULL;

		if (!name || !text_starts_with(name, TYPEDEF_PREFIX))
			continue;
		const struct btf_type *pointer = btf__type_by_id(btf, type->type);

		name += strlen(TYPEDEF_PREFIX);
		if (!glob_matches(search->near.wanted, name))
			near_matches_offer(&search->near, name);
		else if (pointer && btf_is_ptr(pointer))
			vec_push(search->arena, search->found,
				 (struct tracepoint){ .name = arena_strdup(search->arena, name),
						      .syscall_number = NOT_A_SYSCALL,
						      .module = module ? arena_strdup(search->arena, module) : NULL,
						      .prototype = pointer->type });
	}
}

static void search_modules(struct search *search, const char *glob)
{
	struct dirent **entries = NULL;
	int count = scandir("/sys/kernel/btf", &entries, NULL, alphasort);

	for (int i = 0; i < count; i++) {
		const char *module = entries[i]->d_name;

		if (*module != '.' && !text_equals(module, "vmlinux") && glob_matches(glob, module))
			search_module(search, module);
		free(entries[i]);
	}
	free(entries);
}

int raw_tracepoints_find(struct kernel_catalogue *catalogue, const char *module, const char *name, struct arena *arena,
			 tracepoint_list *found)
{
	struct search search = { catalogue, arena, { .wanted = name }, found };
	size_t count_before = found->count;

	if (!kernel_catalogue_btf(catalogue, NULL))
		return fail_system_hint("use tracepoint:GROUP:NAME, or give its BTF with --btf FILE",
					"this kernel has no BTF, which describes its raw tracepoints");
	if (!module || glob_matches(module, "vmlinux"))
		search_module(&search, NULL);
	if (found->count == count_before || glob_has_wildcard(name))
		search_modules(&search, module ?: "*");
	if (found->count > count_before)
		return 0;
	error_set(STATUS_BAD_INPUT, "this kernel has no raw tracepoint %s%s%s", name, module ? " in " : "",
		  module ?: "");
	return fail_hint("%sList them with: functrace -l 'rawtracepoint:*'",
			 near_matches_question(&search.near, arena));
}

/* A typedef's parameters have no names. Those of the functions that the kernel makes for each tracepoint do. */
static const struct btf_param *named_parameters(struct btf_file *file, const char *name, unsigned count,
						struct arena *arena)
{
	static const char *const prefixes[] = { "__probestub_", "__traceiter_", "__bpf_trace_" };
	const struct btf *btf = btf_file_raw(file);

	for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
		uint32_t id = btf_file_function(file, arena_printf(arena, "%s%s", prefixes[i], name));
		const struct btf_type *prototype = id ? btf__type_by_id(btf, btf__type_by_id(btf, id)->type) : NULL;

		if (prototype && btf_is_func_proto(prototype) && btf_vlen(prototype) == count)
			return btf_params(prototype);
	}
	return NULL;
}

void raw_tracepoint_signature(struct kernel_catalogue *catalogue, const struct tracepoint *tracepoint,
			      struct arena *arena, struct kernel_signature *signature)
{
	struct btf_file *file = kernel_catalogue_btf(catalogue, tracepoint->module);
	const struct btf *btf = btf_file_raw(file);
	const struct btf_type *prototype = btf__type_by_id(btf, tracepoint->prototype);
	unsigned count = prototype && btf_is_func_proto(prototype) ? btf_vlen(prototype) : 0;
	const struct btf_param *named = named_parameters(file, tracepoint->name, count, arena);

	*signature = (struct kernel_signature){ 0 };
	for (unsigned i = 1; i < count; i++) {
		const char *name = named ? btf__name_by_offset(btf, named[i].name_off) : NULL;
		struct kernel_parameter parameter = { name && *name ? arena_strdup(arena, name) : NULL,
						      btf_file_type(file, btf_params(prototype)[i].type, arena),
						      i - 1 };

		vec_push(arena, &signature->parameters, parameter);
	}
}
