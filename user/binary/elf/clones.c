#include "binary/elf/clones.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"

/* Sorted by origin. */
struct clone_table {
	VEC(struct derived_symbol) all;
};

/* Gives where the compiler's suffixes start, or the name's end. */
static const char *find_suffix(const char *name, enum symbol_role *role)
{
	static const struct {
		const char *text;
		enum symbol_role role;
	} suffixes[] = {
		{ ".constprop.", ROLE_CLONE }, { ".isra.", ROLE_CLONE },	{ ".lto_priv.", ROLE_CLONE },
		{ ".clone.", ROLE_CLONE },     { ".specialized.", ROLE_CLONE }, { ".argprom", ROLE_CLONE },
		{ ".llvm.", ROLE_FUNCTION },   { ".__uniq.", ROLE_FUNCTION },	{ ".localalias", ROLE_FUNCTION },
		{ ".part.", ROLE_PART },       { ".cold", ROLE_COLD },
	};
	const char *first = NULL;

	for (const char *dot = strchr(name, '.'); dot; dot = strchr(dot + 1, '.')) {
		/* Rust spells "::" as "..". */
		if (dot == name || dot[-1] == '.')
			continue;
		for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
			if (!text_starts_with(dot, suffixes[i].text))
				continue;
			first = first ? first : dot;
			*role = suffixes[i].role > *role ? suffixes[i].role : *role;
		}
	}
	return first ? first : name + strlen(name);
}

const char *symbol_stem(const char *name, bool is_go, enum symbol_role *role, struct arena *arena)
{
	*role = ROLE_FUNCTION;
	const char *suffix = is_go ? "" : find_suffix(name, role);

	return *suffix ? arena_strndup(arena, name, suffix - name) : name;
}

/* Skips "h OFFSET _" or "v OFFSET _ OFFSET _", the Itanium ABI's <call-offset>. NULL if that is not what is there. */
static const char *skip_call_offset(const char *text)
{
	if (!text || (*text != 'h' && *text != 'v'))
		return NULL;
	for (int numbers = *text++ == 'h' ? 1 : 2; numbers; numbers--) {
		text += strspn(text, "n0123456789");
		if (*text++ != '_')
			return NULL;
	}
	return text;
}

const char *thunk_target(const char *name, struct arena *arena)
{
	if (name[0] != '_' || !text_starts_with(name, "_ZT"))
		return NULL;
	const char *rest = name + strlen("_ZT");

	/* A covariant thunk has a second offset, for the result. */
	rest = skip_call_offset(*rest == 'c' ? skip_call_offset(rest + 1) : rest);
	return rest && *rest ? arena_printf(arena, "_Z%s", rest) : NULL;
}

static int compare_origins(const void *left_item, const void *right_item)
{
	const struct derived_symbol *left = left_item, *right = right_item;
	int order = strcmp(left->origin, right->origin);

	return order ? order : (left->symbol > right->symbol) - (left->symbol < right->symbol);
}

static void list_derived(struct binary *file, struct clone_table *table)
{
	vec_each(symbol, binary_symbols(file)) {
		struct derived_symbol derived = { .symbol = symbol };

		if (symbol->kind != SYMBOL_FUNCTION || !symbol->address)
			continue;
		derived.origin = symbol_stem(symbol->name, file->is_go, &derived.role, &file->arena);
		const char *target = derived.role == ROLE_FUNCTION ? thunk_target(derived.origin, &file->arena) : NULL;

		if (target)
			derived = (struct derived_symbol){ target, symbol, ROLE_THUNK };
		if (derived.role != ROLE_FUNCTION && derived.role != ROLE_COLD)
			vec_push(&file->arena, &table->all, derived);
	}
	if (table->all.count)
		qsort(table->all.items, table->all.count, sizeof(*table->all.items), compare_origins);
}

struct derived_symbols binary_derived_from(struct binary *file, const char *stem)
{
	if (!file->clones) {
		file->clones = arena_new(&file->arena, struct clone_table);
		list_derived(file, file->clones);
	}
	struct derived_symbol *all = file->clones->all.items;
	size_t first = 0, total = file->clones->all.count, count = 0;

	for (size_t high = total; first < high;) {
		size_t middle = first + (high - first) / 2;

		if (strcmp(all[middle].origin, stem) < 0)
			first = middle + 1;
		else
			high = middle;
	}
	while (first + count < total && text_equals(all[first + count].origin, stem))
		count++;
	return (struct derived_symbols){ count ? all + first : NULL, count };
}
