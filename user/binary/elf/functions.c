/*
 * One function in the source can be many symbols. Besides overloads, statics and versions, the optimiser makes
 * clones (work.constprop.0), which callers enter in its place, and splits off pieces (work.cold, work.part.0), which
 * are reached from inside it. Counting calls means probing every clone and no piece.
 */
#include "binary/elf/functions.h"

#include <ctype.h>
#include <string.h>

#include "base/set.h"
#include "base/text.h"
#include "binary/elf/demangle.h"

struct search {
	const char *pattern, *version;
	const char *unspaced_pattern; /* set if it has parameters */
	const char *needle;	      /* a mangled name without this cannot match */
	bool is_glob, is_go;
	struct arena *arena;
	function_match_list entries, parts;
};

static bool is_function(const struct symbol *symbol)
{
	return symbol->kind == SYMBOL_FUNCTION || symbol->kind == SYMBOL_IFUNC;
}

static const char *without_spaces(const char *text, struct arena *arena)
{
	char *copy = arena_strdup(arena, text), *end = copy;

	for (; *text; text++)
		if (*text != ' ')
			*end++ = *text;
	*end = '\0';
	return copy;
}

/* Without template arguments and ABI tags: std::vector::push_back. */
static const char *base_name(const char *name, struct arena *arena)
{
	char *copy = arena_strdup(arena, name), *end = copy;
	size_t depth = 0;

	for (const char *next = name; *next; next++) {
		if (!depth && text_starts_with(next, "operator") && ispunct((unsigned char)next[strlen("operator")])) {
			size_t length = strlen("operator") + strspn(next + strlen("operator"), "<>=-");

			end = mempcpy(end, next, length);
			next += length - 1;
		} else if ((*next == '<' && next != name) || text_starts_with(next, depth ? "[" : "[abi:")) {
			depth++;
		} else if (!depth) {
			*end++ = *next;
		} else if (*next == '>' || *next == ']') {
			depth--;
		}
	}
	*end = '\0';
	/* Rust writes work::<u8>, and C++ "operator< <int>". */
	while (end > copy && (end[-1] == ':' || end[-1] == ' '))
		*--end = '\0';
	return copy;
}

static bool fits(const struct search *search, const char *pattern, const char *text)
{
	return search->is_glob ? glob_matches(pattern, text) : text_equals(pattern, text);
}

static bool signature_fits(const struct search *search, const char *stem, struct arena *scratch)
{
	const char *signature = without_spaces(demangle(stem, DEMANGLE_SIGNATURE, scratch), scratch);
	const char *last = strrchr(signature, ')');

	/* A method's trailing const may be left out. */
	return fits(search, search->unspaced_pattern, signature) ||
	       (last &&
		fits(search, search->unspaced_pattern, arena_strndup(scratch, signature, last + 1 - signature)));
}

static bool stem_fits(const struct search *search, const char *stem, struct arena *scratch)
{
	if (fits(search, search->pattern, stem))
		return true;
	if (!is_mangled(stem) || !strstr(stem, search->needle))
		return false;
	const char *name = demangle(stem, DEMANGLE_NAME, scratch);

	return fits(search, search->pattern, name) || fits(search, search->pattern, base_name(name, scratch)) ||
	       (search->unspaced_pattern && signature_fits(search, stem, scratch));
}

static void add_match(struct search *search, const struct symbol *symbol, bool is_named_exactly)
{
	struct arena *arena = search->arena;
	enum symbol_role role;
	const char *stem = symbol_stem(symbol->name, search->is_go, &role, arena);
	struct function_match match = { demangle(stem, DEMANGLE_NAME, arena), demangle(stem, DEMANGLE_SIGNATURE, arena),
					symbol, .role = role, .has_suffix = is_named_exactly && stem != symbol->name };

	if (match.has_suffix) {
		match.name = arena_printf(arena, "%s%s", match.name, symbol->name + strlen(stem));
		match.signature = arena_printf(arena, "%s%s", match.signature, symbol->name + strlen(stem));
	}
	vec_push(arena, role == ROLE_PART && !is_named_exactly ? &search->parts : &search->entries, match);
}

static void consider(struct search *search, const struct symbol *symbol)
{
	struct arena scratch = { 0 };
	enum symbol_role role;

	if (search->version && !(symbol->version && glob_matches(search->version, symbol->version)))
		return;
	const char *stem = symbol_stem(symbol->name, search->is_go, &role, &scratch);

	if (text_equals(search->pattern, symbol->name))
		add_match(search, symbol, true);
	else if (role != ROLE_COLD && (stem_fits(search, stem, &scratch) ||
				       (role == ROLE_CLONE && fits(search, search->pattern, symbol->name))))
		add_match(search, symbol, false);
	arena_free(&scratch);
}

/*
 * Demangling every symbol is slow, so this picks an identifier that must occur as it is in any mangled name that
 * matches: the pattern's last, or in a glob its last scope. "" if there is none.
 */
static const char *needle_of(const char *pattern, bool is_glob, struct arena *arena)
{
	static const char abbreviated[] = "std allocator basic_string basic_istream basic_ostream basic_iostream";
	size_t end = strcspn(pattern, "(<[{ ");

	if (strstr(pattern, "operator") || pattern[end] == ' ')
		return "";
	while (is_glob && end && !text_starts_with(pattern + end, "::"))
		end--;
	size_t start = end;

	while (start && (isalnum((unsigned char)pattern[start - 1]) || pattern[start - 1] == '_'))
		start--;
	const char *needle = arena_strndup(arena, pattern + start, end - start);

	return strstr(abbreviated, needle) ? "" : needle;
}

/* A quick test that turns most symbols away, as each probe that is named looks at them all. */
static bool may_match(const struct search *search, size_t literal_length, const char *name)
{
	if (!literal_length || (name[0] == search->pattern[0] && strncmp(name, search->pattern, literal_length) == 0))
		return true;
	return name[0] == '_' && is_mangled(name) && strstr(name, search->needle);
}

static bool search_once(struct binary *file, struct search *search, bool is_glob)
{
	size_t literal_length = strcspn(search->pattern, is_glob ? "*?[\\" : "");

	search->is_glob = is_glob;
	search->needle = needle_of(search->pattern, is_glob, search->arena);
	vec_each(symbol, binary_symbols(file))
		if (is_function(symbol) && symbol->address && may_match(search, literal_length, symbol->name))
			consider(search, symbol);
	return search->entries.count || search->parts.count;
}

/* In f(char*), operator* and Go's (*T).Run the star is first taken as itself. */
static bool search_for(struct binary *file, struct search *search, const char *pattern)
{
	bool has_wildcard = glob_has_wildcard(pattern);
	bool may_be_literal = !has_wildcard || strpbrk(pattern, "(<[") || strstr(pattern, "operator");

	search->pattern = pattern;
	search->unspaced_pattern = strchr(pattern, '(') ? without_spaces(pattern, search->arena) : NULL;
	return (may_be_literal && search_once(file, search, false)) ||
	       (has_wildcard && search_once(file, search, true));
}

static void add_lone_parts(struct search *search)
{
	struct set entered = { 0 };

	if (!search->parts.count)
		return;
	vec_each(entry, &search->entries)
		set_add(&entered, entry->signature, strlen(entry->signature));
	vec_each(part, &search->parts)
		if (!set_has(&entered, part->signature, strlen(part->signature)))
			vec_push(search->arena, &search->entries, *part);
	set_free(&entered);
}

void binary_find_functions(struct binary *file, const char *pattern, struct arena *arena, function_match_list *found)
{
	struct search search = { .arena = arena, .is_go = binary_is_go(file) };
	const char *at = strchr(pattern, '@');
	struct set seen = { 0 };

	if (!search_for(file, &search, pattern) && at) {
		search.version = at + strspn(at, "@");
		search_for(file, &search, arena_strndup(arena, pattern, at - pattern));
	}
	add_lone_parts(&search);
	vec_each(match, &search.entries) {
		const char *key =
			arena_printf(arena, "%llx %s", (unsigned long long)match->symbol->address, match->name);

		if (set_add(&seen, key, strlen(key)))
			vec_push(arena, found, *match);
	}
	set_free(&seen);
}

bool function_name_matches(const char *pattern, const char *stem)
{
	struct arena scratch = { 0 };
	struct search search = { .pattern = pattern, .is_glob = glob_has_wildcard(pattern) };

	search.unspaced_pattern = strchr(pattern, '(') ? without_spaces(pattern, &scratch) : NULL;
	search.needle = needle_of(pattern, search.is_glob, &scratch);
	bool matches = stem_fits(&search, stem, &scratch) ||
		       (!is_mangled(stem) && strchr(stem, '<') && fits(&search, pattern, base_name(stem, &scratch)));

	arena_free(&scratch);
	return matches;
}

void binary_offer_functions(struct binary *file, struct arena *arena, struct near_matches *near)
{
	bool is_go = binary_is_go(file);

	vec_each(symbol, binary_symbols(file)) {
		struct arena scratch = { 0 };
		enum symbol_role role;

		if (!is_function(symbol))
			continue;
		const char *name = demangle(symbol_stem(symbol->name, is_go, &role, &scratch), DEMANGLE_NAME, &scratch);

		near_matches_offer(near, name);
		for (size_t i = 0; i < near->count; i++)
			if (near->names[i] == name)
				near->names[i] = arena_strdup(arena, name);
		arena_free(&scratch);
	}
}
