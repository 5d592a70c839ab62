/*
 * People name functions as the source does, and the symbol table does not:
 *
 * - A system call is up to five symbols. Only this architecture's wrapper is passed by every native call, so it stands
 *   for `sys_NAME`, and globs pass over the others unless they spell out their prefix.
 * - The compiler clones a function (NAME.isra.0, NAME.constprop.0), and a call may go to any clone, so each is an
 *   entry. It also splits one (NAME.cold, NAME.part.0), and then a call that reaches the piece was counted already.
 * - Static functions share names, and only their addresses tell them apart.
 */
#include "sys/kernel/kernel_match.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/hashmap.h"
#include "base/log.h"
#include "base/match.h"
#include "base/set.h"
#include "base/text.h"
#include "sys/kernel/syscalls.h"

#define SYSCALL_PREFIX "sys_"
#define MAX_NAME 512

struct search {
	struct kernel_text *text;
	const char *module, *pattern;
	bool is_glob;
	struct arena *arena;
	kernel_function_list found;
	struct hashmap copies; /* symbol -> how many there are */
};

/* The rest of the text after the prefix, or NULL. */
static const char *after(const char *text, const char *prefix)
{
	return text_starts_with(text, prefix) ? text + strlen(prefix) : NULL;
}

static const char *without_suffix(const char *symbol, char name[MAX_NAME])
{
	const char *dot = strchr(symbol, '.');

	if (!dot)
		return symbol;
	snprintf(name, MAX_NAME, "%.*s", (int)(dot - symbol), symbol);
	return name;
}

static bool is_entry(const struct text_symbol *symbol, const char *name)
{
	return symbol->region < REGION_NOT_FUNCTIONS && !strstr(name, ".cold") && !text_starts_with(name, "__SCT__");
}

static bool is_hidden_from_glob(const char *pattern, const char *symbol)
{
	static const char *const prefixes[] = {
		"__ia32_sys_",	       "__ia32_compat_sys_",   "__x32_compat_sys_", "__x64_compat_sys_",
		"__arm64_compat_sys_", "__se_compat_sys_",     "__do_compat_sys_",  "__se_sys_",
		"__do_sys_",	       SYSCALL_WRAPPER_PREFIX,
	};

	for (size_t i = 0; i < COUNT_OF(prefixes) && symbol[0] == '_'; i++)
		if (text_starts_with(symbol, prefixes[i]))
			return strncmp(pattern, prefixes[i], strlen("__se_")) != 0;
	return text_starts_with(pattern, SYSCALL_PREFIX);
}

static bool module_matches(const struct search *search, const char *module)
{
	return !search->module || glob_matches(search->module, module ?: "vmlinux");
}

static struct kernel_function *add_function(struct search *search, const struct text_symbol *symbol, const char *name)
{
	const char *full_name = text_symbol_name(search->text, symbol),
		   *module = text_symbol_module(search->text, symbol);
	struct kernel_function function = {
		.name = arena_strdup(search->arena, name),
		.module = module ? arena_strdup(search->arena, module) : NULL,
		.address = symbol->address,
		.syscall_number = NOT_A_SYSCALL,
		.is_syscall_wrapper = text_starts_with(full_name, SYSCALL_WRAPPER_PREFIX) && !strchr(full_name, '.'),
		.copies = 1,
		.is_clone = strchr(full_name, '.') != NULL,
	};

	function.symbol = text_equals(name, full_name) ? function.name : arena_strdup(search->arena, full_name);
	if (symbol->region == REGION_UNINSTRUMENTED)
		function.skip_reason = "unsafe: the kernel keeps probes out of its entry, idle and kprobe code";
	return vec_push(search->arena, &search->found, function);
}

static bool matches_as_syscall(const char *pattern, const char *name, char shown[MAX_NAME])
{
	snprintf(shown, MAX_NAME, SYSCALL_PREFIX "%s", name);
	return glob_matches(pattern, shown);
}

static void offer_syscall(struct search *search, const struct text_symbol *symbol, const struct syscall *call)
{
	const char *full_name = text_symbol_name(search->text, symbol), *pattern = search->pattern;
	char name[MAX_NAME], other_name[MAX_NAME];

	if (!module_matches(search, NULL))
		return;
	if (matches_as_syscall(pattern, call->name, name) || matches_as_syscall(pattern, call->kernel_name, other_name))
		add_function(search, symbol, search->is_glob ? name : pattern)->syscall_number = call->number;
	else if (glob_matches(pattern, full_name))
		add_function(search, symbol, after(pattern, SYSCALL_WRAPPER_PREFIX) ? full_name : name)
			->syscall_number = call->number;
}

static const struct syscall *syscall_wrapped_by(const char *symbol)
{
	const char *name = after(symbol, SYSCALL_WRAPPER_PREFIX);
	const struct syscall *call = name ? syscall_named(name) : NULL;

	/* __x64_sys_stat and __x64_sys_uname are older calls, which only 32-bit programs reach. */
	return call && text_equals(call->kernel_name, name) ? call : NULL;
}

/*
 * A call that is newer than our table has no known number, so it cannot be traced as a system call. A weak symbol is no
 * such call: COND_SYSCALL() makes it as a stub for one that was configured out.
 */
static void warn_of_unknown_syscall(const struct search *search, const struct text_symbol *symbol)
{
	const char *full_name = text_symbol_name(search->text, symbol),
		   *name = after(full_name, SYSCALL_WRAPPER_PREFIX);
	char shown[MAX_NAME];

	if (name && symbol->is_global && !strchr(name, '.') && module_matches(search, NULL) &&
	    matches_as_syscall(search->pattern, name, shown) && syscall_is_unknown(name))
		log_warning(
			"%s is left out: it is newer than this program. Where fentry or kprobes work, trace it as %s",
			shown, full_name);
}

static void offer_symbol(struct search *search, const struct text_symbol *symbol)
{
	const char *full_name = text_symbol_name(search->text, symbol);
	const struct syscall *call = syscall_wrapped_by(full_name);
	char buffer[MAX_NAME];

	if (call) {
		offer_syscall(search, symbol, call);
		return;
	}
	warn_of_unknown_syscall(search, symbol);
	const char *name = strchr(search->pattern, '.') ? full_name : without_suffix(full_name, buffer);

	if (!glob_matches(search->pattern, name) ||
	    (search->is_glob && is_hidden_from_glob(search->pattern, full_name)))
		return;
	void **copies = hashmap_slot(&search->copies, full_name, strlen(full_name));

	*copies = (void *)((uintptr_t)*copies + 1);
	if (is_entry(symbol, full_name) && module_matches(search, text_symbol_module(search->text, symbol)))
		add_function(search, symbol, name);
}

/* A wrapper's name is unique, so the rest of the symbols need not be read. */
static bool find_one_syscall(struct search *search)
{
	const char *name = after(search->pattern, SYSCALL_PREFIX) ?: after(search->pattern, SYSCALL_WRAPPER_PREFIX);
	const struct syscall *call = name ? syscall_named(name) : NULL;
	struct kernel_text *text = search->text;

	for (size_t i = 0; call && (i < text->count || kernel_text_read_next(text)); i++) {
		const char *wrapped = after(text_symbol_name(text, &text->symbols[i]), SYSCALL_WRAPPER_PREFIX);

		if (wrapped && text_equals(wrapped, call->kernel_name)) {
			offer_syscall(search, &text->symbols[i], call);
			break;
		}
	}
	return search->found.count > 0;
}

static bool is_part(const struct kernel_function *function)
{
	return strstr(function->symbol, ".part") != NULL;
}

static int compare_owners(const struct kernel_function *a, const struct kernel_function *b)
{
	return strcmp(a->name, b->name) ?: strcmp(a->module ?: "", b->module ?: "");
}

static int compare_functions(const void *left, const void *right)
{
	const struct kernel_function *a = left, *b = right;

	return compare_owners(a, b) ?: is_part(a) - is_part(b) ?: (a->address > b->address) - (a->address < b->address);
}

/* Leaves out a part whose function is there too, and a second name for one address. */
static void append_entries(struct search *search, kernel_function_list *functions)
{
	const struct kernel_function *first = NULL;
	struct set addresses = { 0 };

	qsort(search->found.items, search->found.count, sizeof(*search->found.items), compare_functions);
	vec_each(function, &search->found) {
		if (!first || compare_owners(first, function) != 0)
			first = function;
		if (is_part(function) && !is_part(first))
			continue;
		if (function->address && !set_add(&addresses, &function->address, sizeof(function->address)))
			continue;
		function->copies =
			(uintptr_t)hashmap_get(&search->copies, function->symbol, strlen(function->symbol)) ?: 1;
		vec_push(search->arena, functions, *function);
	}
	set_free(&addresses);
}

static void offer_near_names(const struct search *search, struct near_matches *near)
{
	for (size_t i = 0; i < search->text->count; i++) {
		const struct text_symbol *symbol = &search->text->symbols[i];
		const char *name = text_symbol_name(search->text, symbol);
		const struct syscall *call = syscall_wrapped_by(name);

		if (call)
			near_matches_offer(near, arena_printf(search->arena, SYSCALL_PREFIX "%s", call->name));
		else if (is_entry(symbol, name) && !is_hidden_from_glob("*", name))
			near_matches_offer(near, strchr(name, '.')
							 ? arena_strndup(search->arena, name, strcspn(name, "."))
							 : name);
	}
}

static int fail_no_match(const struct search *search)
{
	struct near_matches near = { .wanted = search->pattern };
	bool has_module = module_matches(search, NULL);
	const char *call = after(search->pattern, SYSCALL_PREFIX);

	if (search->text->error)
		return fail_system_hint("kernel functions are found there: is /proc mounted, and unmasked?",
					"cannot read /proc/kallsyms: %s", strerror(search->text->error));
	vec_each(module, &search->text->modules)
		has_module |= module_matches(search, *module);
	if (!has_module)
		return fail_input_hint(
			"lsmod lists the loaded ones; one that is built in needs no MODULE: before its functions",
			"no kernel module %s is loaded", search->module);
	error_set(STATUS_BAD_INPUT, "no kernel function %s%s%s%s", search->is_glob ? "matches " : "", search->pattern,
		  search->module ? " in " : "", search->module ?: "");
	if (!search->is_glob && !search->module && search->copies.count)
		return fail_hint("its symbol is not a function's entry, or was freed after the kernel started");
	if (call && !search->module && syscall_named(call))
		return fail_hint("this kernel does not have that system call");
	if (syscall_named(search->pattern))
		return fail_hint("the system call is " SYSCALL_PREFIX "%s", search->pattern);
	if (!search->is_glob)
		offer_near_names(search, &near);
	return fail_hint("%s%sList them with: functrace -l 'PATTERN'", near_matches_question(&near, search->arena),
			 search->is_glob ? "" : "It may have been inlined.  ");
}

int kernel_text_match(struct kernel_text *text, const char *module, const char *pattern, struct arena *arena,
		      kernel_function_list *functions)
{
	struct search search = {
		.text = text, .pattern = pattern, .is_glob = glob_has_wildcard(pattern), .arena = arena
	};
	int result = 0;

	if (module) {
		char *spelled = arena_strdup(arena, module);

		/* The kernel writes the dashes in a module's name as underscores. */
		for (char *dash = strchr(spelled, '-'); dash; dash = strchr(dash, '-'))
			*dash = '_';
		search.module = spelled;
	}
	if (!find_one_syscall(&search)) {
		kernel_text_read_all(text);
		for (size_t i = 0; i < text->count; i++)
			offer_symbol(&search, &text->symbols[i]);
	}
	if (search.found.count)
		append_entries(&search, functions);
	else
		result = fail_no_match(&search);
	hashmap_free(&search.copies);
	return result;
}
