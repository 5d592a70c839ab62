#include "sys/kernel/kernel_functions.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/match.h"
#include "base/text.h"
#include "sys/kernel/btf.h"
#include "sys/kernel/kernel_safety.h"
#include "sys/kernel/syscalls.h"

#define BTF_FOLDER "/sys/kernel/btf/"

struct btf_slot {
	struct btf_file *file; /* NULL if there is none */
};

struct kernel_catalogue {
	struct arena arena;
	struct kernel_text text;
	struct ftrace_sites ftrace_sites;
	struct hashmap btf_slots; /* by module, or "vmlinux" */

	/* It gives only types: the ids that fentry takes are those of the kernel's own BTF. */
	const char *given_btf_path;
	struct btf_file *given_btf;
};

struct kernel_catalogue *kernel_catalogue_new(const char *btf_path)
{
	struct kernel_catalogue *catalogue = xcalloc(1, sizeof(*catalogue));

	catalogue->given_btf_path = btf_path ? arena_strdup(&catalogue->arena, btf_path) : NULL;
	return catalogue;
}

void kernel_catalogue_free(struct kernel_catalogue *catalogue)
{
	if (!catalogue)
		return;
	hashmap_each(entry, &catalogue->btf_slots)
		btf_file_close(((struct btf_slot *)entry->value)->file);
	btf_file_close(catalogue->given_btf);
	hashmap_free(&catalogue->btf_slots);
	ftrace_sites_free(&catalogue->ftrace_sites);
	kernel_text_free(&catalogue->text);
	arena_free(&catalogue->arena);
	free(catalogue);
}

static struct btf_file *running_btf(struct kernel_catalogue *catalogue, const char *module)
{
	const char *name = module ?: "vmlinux";
	struct btf_slot *slot = hashmap_get(&catalogue->btf_slots, name, strlen(name));

	if (!slot) {
		struct btf_file *base = module ? running_btf(catalogue, NULL) : NULL;

		slot = arena_new(&catalogue->arena, struct btf_slot);
		if (base || !module)
			slot->file = btf_file_open(arena_printf(&catalogue->arena, BTF_FOLDER "%s", name), base);
		*hashmap_slot(&catalogue->btf_slots, name, strlen(name)) = slot;
	}
	return slot->file;
}

static struct btf_file *btf_for_types(struct kernel_catalogue *catalogue, const char *module)
{
	return !module && catalogue->given_btf ? catalogue->given_btf : running_btf(catalogue, module);
}

static int open_given_btf(struct kernel_catalogue *catalogue)
{
	const char *path = catalogue->given_btf_path;

	if (!path || catalogue->given_btf)
		return 0;
	catalogue->given_btf = btf_file_open(path, NULL);
	if (catalogue->given_btf)
		return 0;
	return fail_input_hint("--btf takes raw BTF, or a vmlinux with a .BTF section", "cannot read BTF from %s: %s",
			       path,
			       errno == ENOENT || errno == EACCES ? strerror(errno) : "it holds none, or is damaged");
}

struct btf_file *kernel_catalogue_btf(struct kernel_catalogue *catalogue, const char *module)
{
	return open_given_btf(catalogue) ? NULL : btf_for_types(catalogue, module);
}

/* The wrappers of a call without parameters are aliases of one function, and BTF has only its own name. */
static uint32_t find_wrapper_alias(struct kernel_catalogue *catalogue, struct btf_file *btf, int syscall_number)
{
	const struct syscall *call = syscall_numbered(syscall_number);

	if (!call || *call->parameters)
		return 0;
	return btf_file_function(btf, arena_printf(&catalogue->arena, "__do_sys_%s", call->kernel_name));
}

static const char *find_fentry_target(struct kernel_catalogue *catalogue, struct kernel_function *function)
{
	if (function->is_clone)
		return "the compiler changed it, so BTF does not describe it";
	if (function->copies > 1)
		return "several functions have this name, and fentry cannot tell them apart";
	struct btf_file *btf = running_btf(catalogue, function->module);

	if (!btf)
		return function->module ? "its module has no BTF" : "this kernel has no BTF";
	uint32_t id = btf_file_function(btf, function->symbol)
			      ?: find_wrapper_alias(catalogue, btf, function->syscall_number);

	if (!id)
		return "it is not in the kernel's BTF";
	if (btf_file_is_variadic(btf, id))
		return "it takes a variable number of arguments";
	function->btf_id = id;
	return NULL;
}

static void judge_safety(struct kernel_catalogue *catalogue, struct kernel_function *function, bool is_from_glob)
{
	const char *name = function->is_clone
				   ? arena_strndup(&catalogue->arena, function->symbol, strcspn(function->symbol, "."))
				   : function->symbol;

	function->never_returns = kernel_function_never_returns(name);
	if (function->is_syscall_wrapper || function->skip_reason)
		return;
	function->is_only_countable = kernel_function_serves_bpf(name);
	function->skip_reason = kernel_function_danger(name);
	/* The list is slow to read, and for a single name an attempt to attach tells as much. */
	if (!function->skip_reason && is_from_glob &&
	    ftrace_sites_lack(&catalogue->ftrace_sites, function->symbol, function->address))
		function->skip_reason = "the kernel was built not to trace it";
}

int kernel_functions_find(struct kernel_catalogue *catalogue, const char *module, const char *pattern,
			  struct arena *arena, kernel_function_list *functions)
{
	size_t first = functions->count;

	if (open_given_btf(catalogue) || kernel_text_match(&catalogue->text, module, pattern, arena, functions))
		return -1;
	for (size_t i = first; i < functions->count; i++) {
		struct kernel_function *function = &functions->items[i];

		function->no_fentry_reason = find_fentry_target(catalogue, function);
		judge_safety(catalogue, function, glob_has_wildcard(pattern));
	}
	return 0;
}

bool kernel_function_signature(struct kernel_catalogue *catalogue, const struct kernel_function *function,
			       struct arena *arena, struct kernel_signature *signature)
{
	const struct syscall *call = syscall_numbered(function->syscall_number);

	*signature = (struct kernel_signature){ 0 };
	if (call) {
		syscall_signature(call, btf_for_types(catalogue, NULL), arena, signature);
		return true;
	}
	if (function->is_clone || function->copies > 1 || function->is_syscall_wrapper)
		return false;
	struct btf_file *btf = btf_for_types(catalogue, function->module);
	uint32_t id = btf ? btf_file_function(btf, function->symbol) : 0;

	if (id && btf_file_signature(btf, id, arena, signature))
		return true;
	*signature = (struct kernel_signature){ 0 };
	return false;
}

static void print_declaration(FILE *out, const char *type, const char *name)
{
	fprintf(out, "%s%s%s", type, text_ends_with(type, "*") ? "" : " ", name);
}

const char *kernel_function_prototype(struct kernel_catalogue *catalogue, const struct kernel_function *function,
				      struct arena *arena)
{
	struct kernel_signature signature;
	char text[4096] = "";
	FILE *out = kernel_function_signature(catalogue, function, &catalogue->arena, &signature)
			    ? fmemopen(text, sizeof(text) - 1, "w")
			    : NULL;

	if (!out)
		return arena_printf(arena, "%s(?)", function->name);
	print_declaration(out, signature.result ? signature.result->name : "void", function->name);
	fputs(signature.parameters.count ? "(" : "(void", out);
	vec_each(parameter, &signature.parameters) {
		fputs(parameter == signature.parameters.items ? "" : ", ", out);
		print_declaration(out, parameter->type->name, parameter->name);
	}
	fputs(signature.is_variadic ? ", ...)" : ")", out);
	fclose(out);
	return arena_strdup(arena, text);
}
