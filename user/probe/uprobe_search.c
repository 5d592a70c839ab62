#include "probe/uprobe_search.h"

#include <inttypes.h>
#include <string.h>

#include "base/error.h"
#include "base/log.h"
#include "base/match.h"
#include "base/set.h"
#include "base/text.h"
#include "binary/code/body.h"
#include "binary/code/cxx_variants.h"
#include "binary/code/frame.h"
#include "binary/code/ifunc.h"
#include "binary/dwarf/debug_info.h"
#include "binary/elf/demangle.h"
#include "binary/elf/functions.h"
#include "binary/go/abi.h"
#include "probe/coverage.h"
#include "probe/inlined_search.h"
#include "probe/line_search.h"

#define MAX_LISTED_SKIPS 20
/* Of .debug_info. It is searched only to say why a name was not found. */
#define QUICKLY_SEARCHED_SIZE (16 << 20)

struct search {
	struct finder *finder;
	const struct probe_kind *kind;
	const struct probe_spec *probe;
	point_list *points;
	size_t count_before, skipped;
	bool takes_copies;
	size_t imported_copies; /* points whose function itself is still to be found, in a library */
};

static bool found_any(const struct search *search)
{
	return search->points->count > search->count_before + search->imported_copies;
}

static int add_point(struct search *search, struct target_file *file, const char *name, uint64_t entry,
		     uint64_t address, bool is_clone)
{
	struct binary *elf = file->elf;

	if (address != entry) {
		if (search->probe->is_return)
			return fail_input_hint("leave the offset out", "%s: a return probe needs a function's entry",
					       search->probe->text);
		if (code_check_instruction_start(elf, address))
			return -1;
		name = arena_printf(search->finder->arena, "%s+%#" PRIx64, name, address - entry);
	}
	bool is_go = go_abi_at(elf, entry) != GO_ABI_NONE;

	vec_push(search->finder->arena, search->points,
		 (struct point){ .kind = search->kind,
				 .is_return = search->probe->is_return,
				 .name = name,
				 .file = file,
				 .entry = entry,
				 .address = address,
				 .is_clone = is_clone,
				 .is_go = is_go });
	return 0;
}

/* Asks a running process which implementation its loader chose. */
static bool find_chosen_implementation(struct search *search, const struct target_file *file, uint64_t resolver,
				       uint64_t *address)
{
	address_list slots = { 0 };
	uint64_t bias;

	if (!file->first.pid || !mapped_file_load_bias(&file->first, file->elf, &bias))
		return false;
	got_ifunc_slots(file->elf, resolver, search->finder->arena, &slots);
	vec_each(slot, &slots) {
		uint64_t word = 0;

		if (!process_read(file->first.pid, bias + *slot, &word, binary_word_size(file->elf)))
			continue;
		const struct symbol *symbol = binary_function_at(file->elf, word - bias);

		*address = word - bias;
		if (symbol && symbol->address == *address && *address != resolver)
			return true;
	}
	return false;
}

static int add_implementations(struct search *search, struct target_file *file, const struct function_match *match)
{
	address_list entries = { 0 };
	uint64_t chosen;

	if (find_chosen_implementation(search, file, match->symbol->address, &chosen))
		vec_push(search->finder->arena, &entries, chosen);
	else if (binary_ifunc_candidates(file->elf, match->symbol, search->finder->arena, &entries))
		return -1;
	log_verbose("%s is an IFUNC: tracing %zu implementation(s), which other names may share", match->name,
		    entries.count);
	vec_each(entry, &entries)
		if (add_point(search, file, match->name, *entry, *entry + search->probe->offset, false))
			return -1;
	return 0;
}

static int add_match(struct search *search, struct target_file *file, const struct function_match *match)
{
	const struct symbol *symbol = match->symbol;
	uint64_t offset = search->probe->offset;

	if (symbol->kind == SYMBOL_IFUNC)
		return add_implementations(search, file, match);
	if (symbol->size && offset >= symbol->size)
		return fail_input_hint("give a smaller offset", "%s: %s is only %#" PRIx64 " bytes long",
				       search->probe->text, match->name, symbol->size);
	if (add_point(search, file, match->name, symbol->address, symbol->address + offset,
		      match->role != ROLE_FUNCTION && match->role != ROLE_THUNK))
		return -1;
	search->points->items[search->points->count - 1].thunk_of = match->thunk_of ? match->thunk_of->address : 0;
	return 0;
}

/* Clones are always local, but those of an exported function take some of its calls. */
static void drop_statics(function_match_list *matches)
{
	struct set exported = { 0 };
	size_t kept = 0;

	vec_each(match, matches)
		if (!match->symbol->is_local)
			set_add(&exported, match->signature, strlen(match->signature));
	/* Where a static has the same name, a clone may be of either. */
	vec_each(match, matches)
		if (match->symbol->is_local && match->role == ROLE_FUNCTION)
			set_remove(&exported, match->signature, strlen(match->signature));
	vec_each(match, matches)
		if (!match->symbol->is_local ||
		    (match->role == ROLE_CLONE && set_has(&exported, match->signature, strlen(match->signature))))
			matches->items[kept++] = *match;
	matches->count = kept;
	set_free(&exported);
}

static void report_skip(struct search *search, const char *name)
{
	if (++search->skipped > MAX_LISTED_SKIPS)
		log_verbose("skipped %s: %.*s", name, first_line_length(error_text()), error_text());
	else
		log_warning("skipped %s: %.*s", name, first_line_length(error_text()), error_text());
}

/* Where a function's first part is only ever inlined, its copies see each call, and the rest must not be probed. */
static void drop_lone_parts(const point_list *points, size_t first_copy, function_match_list *matches)
{
	size_t kept = 0;

	vec_each(match, matches) {
		bool has_copy = false;

		for (size_t i = first_copy; match->role == ROLE_PART && !match->has_suffix && i < points->count; i++)
			has_copy |= text_equals(points->items[i].name, match->name);
		if (!has_copy)
			matches->items[kept++] = *match;
	}
	matches->count = kept;
}

static void add_copies(struct search *search, struct target_file *file, function_match_list *matches)
{
	struct copy_search copies = { search->finder, file, search->probe->name, matches, .points = search->points };
	size_t first = search->points->count;

	if (matches->count && !debug_info_of(file->elf))
		log_warning("--inlined finds no copies in %s, which has no debug information", file->elf->path);
	find_inlined_copies(&copies);
	if (copies.is_imported && !matches->count)
		search->imported_copies += search->points->count - first;
	drop_lone_parts(search->points, first, matches);
}

static int search_by_name(struct search *search, struct target_file *file, bool takes_statics)
{
	const char *pattern = search->probe->name;
	struct arena *arena = search->finder->arena;
	function_match_list matches = { 0 };
	matched_point_list matched = { 0 };

	binary_find_functions(file->elf, pattern, arena, &matches);
	/* Go's linker renames an assembly function, unless the file is stripped. */
	if (!matches.count && binary_is_go(file->elf) && !glob_has_wildcard(pattern)) {
		binary_find_functions(file->elf, arena_printf(arena, "%s.abi0", pattern), arena, &matches);
		vec_each(match, &matches)
			match->name = pattern;
	}
	if (!takes_statics)
		drop_statics(&matches);
	/* An offset is into one symbol's own code. */
	if (!search->probe->offset)
		cxx_choose_entries(file->elf, !is_mangled(pattern), arena, &matches);
	if (search->takes_copies && (takes_statics || matches.count))
		add_copies(search, file, &matches);
	vec_each(match, &matches) {
		size_t index = search->points->count;

		if (add_match(search, file, match)) {
			if (!glob_has_wildcard(pattern))
				return -1;
			report_skip(search, match->name);
			vec_push(arena, &matched, (struct matched_point){ .match = match, .was_skipped = true });
		}
		for (; index < search->points->count; index++)
			vec_push(arena, &matched, (struct matched_point){ .index = index, .match = match });
	}
	if (!search->finder->only_lists)
		find_missed_calls(file->elf, &matched, is_mangled(pattern) || strchr(pattern, '('),
				  search->takes_copies			    ? COPIES_PROBED
				  : search->finder->request->probes_inlined ? COPIES_LACK_RETURN
									    : COPIES_NOT_ASKED_FOR,
				  arena, search->points);
	return 0;
}

static int search_by_address(struct search *search, struct target_file *file)
{
	uint64_t address = search->probe->address;
	const struct symbol *symbol = binary_function_at(file->elf, address);

	if (!binary_is_code(file->elf, address))
		return fail_input_hint("give an address as nm prints it", "%#" PRIx64 " is not in the code of %s",
				       address, file->elf->path);
	if (symbol)
		return add_point(search, file, demangle(symbol->name, DEMANGLE_NAME, search->finder->arena),
				 symbol->address, address, false);
	if (code_check_instruction_start(file->elf, address))
		return -1;
	/* A return probe anywhere but at an entry would overwrite the function's own data on the stack. */
	struct frame_slot return_address = code_frame_at(file->elf, address).return_address;

	if (search->probe->is_return && return_address.place != FRAME_IN_REGISTER &&
	    (return_address.place != FRAME_AT_SP || return_address.offset))
		return fail_input_hint("a return probe needs a function's entry",
				       "%#" PRIx64 " does not start a function", address);
	return add_point(search, file, arena_printf(search->finder->arena, "%#" PRIx64, address), address, address,
			 false);
}

/* Prefers the executable's own function, then one that a library exports, then any other. */
static int search_files(struct search *search, const file_list *files, bool were_named)
{
	vec_each(file, files)
		if ((were_named || !(*file)->is_library) && search_by_name(search, *file, true))
			return -1;
	for (int takes_statics = 0; takes_statics <= 1 && !were_named && !found_any(search); takes_statics++)
		vec_each(file, files)
			if ((*file)->is_library && search_by_name(search, *file, takes_statics))
				return -1;
	return 0;
}

static int search_imports(struct search *search, const file_list *files)
{
	file_list libraries = { 0 };
	const file_list *in_scope;

	vec_each(file, files) {
		if (!binary_imports((*file)->elf, search->probe->name))
			continue;
		if ((*file)->is_in_scope && targets_in_scope(&search->finder->targets, &in_scope) == 0)
			return search_files(search, in_scope, false);
		targets_libraries_of(&search->finder->targets, *file, &libraries);
	}
	return search_files(search, &libraries, false);
}

/* As in a debugger, work stands for app::work; but not in libraries that the user did not name. */
static int search_namespaces(struct search *search, const file_list *files, bool were_named)
{
	const struct probe_spec *as_typed = search->probe;
	struct probe_spec qualified = *as_typed;
	int failed = 0;

	if (glob_has_wildcard(as_typed->name) || search->imported_copies)
		return 0;
	qualified.name = arena_printf(search->finder->arena, "*::%s", as_typed->name);
	search->probe = &qualified;
	vec_each(file, files)
		if (!failed && (were_named || !(*file)->is_library))
			failed = search_by_name(search, *file, true);
	search->probe = as_typed;
	return failed;
}

static bool has_only_copies(struct search *search, const file_list *files, bool were_named)
{
	point_list points = { 0 };
	struct copy_search copies = { search->finder, .pattern = search->probe->name,
				      .matches = &(function_match_list){ 0 }, .points = &points };

	vec_each(file, files) {
		copies.file = *file;
		if ((were_named || !(*file)->is_library) &&
		    debug_info_size((*file)->elf).units <= QUICKLY_SEARCHED_SIZE)
			find_inlined_copies(&copies);
	}
	return points.count > 0;
}

static int fail_only_copies(const struct search *search)
{
	bool needs_return = probe_needs_return(search->finder->request, search->probe);

	return fail_input_hint(needs_return ? "a copy has no return to see; --inlined probes the entries"
					    : "add --inlined to probe the copies",
			       "%s has no code of its own: it was inlined into each of its callers",
			       search->probe->name);
}

static int fail_no_function(struct search *search, const file_list *files)
{
	struct finder *finder = search->finder;
	struct near_matches near = { .wanted = search->probe->name };
	const char *list_option;

	vec_each(file, files)
		binary_offer_functions((*file)->elf, finder->arena, &near);
	error_set(STATUS_BAD_INPUT, "no function %s in %s", near.wanted,
		  targets_describe(&finder->targets, files, &list_option));
	error_hint("%sList them with: sdttrace -l 'uprobe:*' %s", near_matches_question(&near, finder->arena),
		   list_option);
	if (!near.count)
		error_hint("It may have been inlined, or the file stripped: install its debug symbols");
	return -1;
}

static int hint_at_source_line(const struct probe_spec *probe)
{
	if (probe->file && probe->name && !probe->name[strspn(probe->name, "0123456789")])
		error_hint("For a source line, write uprobe:@%s:%s", probe->file, probe->name);
	return -1;
}

int find_user_functions(struct finder *finder, const struct probe_kind *kind, const struct probe_spec *probe,
			point_list *points)
{
	struct search search = { finder, kind, probe, points, .count_before = points->count };
	bool were_named = probe->file || finder->request->files.count;
	file_list files = { 0 };

	if (probe->file ? targets_named(&finder->targets, probe->file, &files)
			: targets_searched(&finder->targets, &files))
		return hint_at_source_line(probe);
	if (!files.count)
		return fail_input_hint("say where it is: uprobe:FILE:FUNC, -x FILE, -p PID or -- COMMAND",
				       "%s names no file", probe->text);
	if (probe->source)
		return find_source_lines(finder, probe, &files, were_named, points);
	if (probe->has_address && files.count > 1 && probe->file && glob_has_wildcard(probe->file))
		return fail_input_hint("name one of them", "%s matches %zu files, but an address belongs to one",
				       probe->file, files.count);
	search.takes_copies =
		finder->request->probes_inlined && !probe->offset && !probe_needs_return(finder->request, probe);
	if (probe->has_address)
		return search_by_address(&search, files.items[0]);
	if (search_files(&search, &files, were_named))
		return -1;
	if (!found_any(&search) && were_named && search_imports(&search, &files))
		return -1;
	if (!found_any(&search) && search_namespaces(&search, &files, were_named))
		return -1;
	if (search.skipped > MAX_LISTED_SKIPS && !log_is_verbose())
		log_warning("skipped %zu more functions of %s: -v lists them", search.skipped - MAX_LISTED_SKIPS,
			    probe->text);
	if (points->count > search.count_before)
		return 0;
	if (!search.takes_copies && !probe->offset && has_only_copies(&search, &files, were_named))
		return fail_only_copies(&search);
	return fail_no_function(&search, &files);
}
