#include "binary/elf/symbols.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/text.h"
#include "binary/elf/debug_file.h"
#include "binary/elf/dynamic.h"
#include "binary/elf/mini_debug.h"
#include "binary/go/table.h"

/* How far back to look for a function that encloses smaller symbols. */
#define MAX_NESTED_SYMBOLS 64
#define END_OF_CHAIN UINT32_MAX

struct symbol_table {
	symbol_list all;
	/* Hash chains by name, made at the first search. Each link is an index in `all`, or END_OF_CHAIN. */
	uint32_t *first, *next;
};

static size_t static_symbol_count(const struct binary *file)
{
	GElf_Shdr header;

	if (!file || !binary_section_named(file, ".symtab", &header) || header.sh_type != SHT_SYMTAB)
		return 0;
	return header.sh_size / gelf_fsize(file->elf, ELF_T_SYM, 1, EV_CURRENT);
}

/* Here and below the names are copied, as they end up in the trace's output. */
static struct raw_symbols static_symbols(struct binary *file)
{
	GElf_Shdr header, strings;
	size_t count = static_symbol_count(file);
	Elf_Data *entries = count ? elf_rawdata(binary_section_named(file, ".symtab", &header), NULL) : NULL;

	if (!entries || !entries->d_buf || !gelf_getshdr(elf_getscn(file->elf, header.sh_link), &strings))
		return (struct raw_symbols){ 0 };
	const char *names = binary_copy(file, strings.sh_offset, strings.sh_size);

	if (!names)
		return (struct raw_symbols){ 0 };
	return (struct raw_symbols){ .entries = entries->d_buf,
				     .count = entries->d_size / gelf_fsize(file->elf, ELF_T_SYM, 1, EV_CURRENT),
				     .names = names,
				     .names_size = strings.sh_size,
				     .is_32_bit = binary_word_size(file) == 4 };
}

static struct raw_symbols dynamic_symbols(struct binary *file)
{
	struct raw_symbols table = *binary_dynamic_symbols(file);
	uint64_t offset;

	if (!table.count || !binary_offset_of(file, binary_dynamic_value(file, DT_STRTAB), &offset))
		return (struct raw_symbols){ 0 };
	table.names = binary_copy(file, offset, table.names_size);
	return table.names ? table : (struct raw_symbols){ 0 };
}

/* A debug file's table is preferred where it is the longer. */
static struct raw_symbols fullest_symbols(struct binary *file)
{
	struct binary *debug_file = binary_debug_file(file);
	struct raw_symbols table = { 0 };

	if (static_symbol_count(debug_file) > static_symbol_count(file))
		table = static_symbols(debug_file);
	return table.count ? table : static_symbols(file);
}

static bool classify(const GElf_Sym *raw, const char *name, enum symbol_kind *kind)
{
	if (!*name || raw->st_shndx == SHN_UNDEF || raw->st_shndx == SHN_ABS)
		return false;
	switch (GELF_ST_TYPE(raw->st_info)) {
	case STT_FUNC:
		*kind = SYMBOL_FUNCTION;
		return true;
	case STT_GNU_IFUNC:
		*kind = SYMBOL_IFUNC;
		return true;
	case STT_TLS:
		*kind = SYMBOL_THREAD_LOCAL;
		return true;
	case STT_OBJECT:
	case STT_NOTYPE:
		*kind = SYMBOL_OBJECT;
		/* Not assembler labels, which repeat in every source file, nor arm64's $x and $d. */
		return *name != '$' && !text_starts_with(name, ".L");
	default:
		return false;
	}
}

/* .symtab spells versions in the name. Go has '@' in names for other reasons, always after a dot or slash. */
static void split_version(struct binary *file, struct symbol *symbol)
{
	const char *at = symbol->name + strcspn(symbol->name, "@./");

	if (*at != '@')
		return;
	symbol->is_old_version = at[1] != '@';
	symbol->version = at + strspn(at, "@");
	symbol->name = arena_strndup(&file->arena, symbol->name, at - symbol->name);
}

static void add_symbols(struct binary *file, const struct raw_symbols *table, bool is_dynamic, symbol_list *list)
{
	uint32_t unit = 0;

	for (size_t i = 0; i < table->count; i++) {
		GElf_Sym raw;
		struct symbol symbol = { .name = raw_symbol_at(table, i, &raw) };

		if (!symbol.name)
			continue;
		if (GELF_ST_TYPE(raw.st_info) == STT_FILE)
			unit = *symbol.name ? i : 0;
		if (!classify(&raw, symbol.name, &symbol.kind))
			continue;
		symbol.address = raw.st_value;
		symbol.size = raw.st_size;
		symbol.is_local = GELF_ST_BIND(raw.st_info) == STB_LOCAL;
		symbol.is_weak = GELF_ST_BIND(raw.st_info) == STB_WEAK;
		/* A hidden global also ends up local, but not always among its file's statics. */
		symbol.unit = symbol.is_local && GELF_ST_VISIBILITY(raw.st_other) == STV_DEFAULT ? unit : 0;
		if (is_dynamic)
			symbol.version = binary_dynamic_symbol_version(file, i, &symbol.is_old_version);
		else
			split_version(file, &symbol);
		vec_push(&file->arena, list, symbol);
	}
}

static int compare_symbols(const void *left_item, const void *right_item)
{
	const struct symbol *left = left_item, *right = right_item;

	if (left->address != right->address)
		return left->address < right->address ? -1 : 1;
	int order = strcmp(left->name, right->name);

	if (order)
		return order;
	/* Descending, so that a copy without a version follows those that have one. */
	order = strcmp(right->version ? right->version : "", left->version ? left->version : "");
	return order ? order : left->is_local - right->is_local;
}

static bool repeats(const struct symbol *symbol, const struct symbol *earlier)
{
	return symbol->address == earlier->address && text_equals(symbol->name, earlier->name) &&
	       (!symbol->version || (earlier->version && text_equals(symbol->version, earlier->version)));
}

static void sort_without_repeats(symbol_list *list)
{
	size_t kept = 0;

	qsort(list->items, list->count, sizeof(*list->items), compare_symbols);
	vec_each(symbol, list)
		if (!kept || !repeats(symbol, &list->items[kept - 1]))
			list->items[kept++] = *symbol;
	list->count = kept;
}

/* MiniDebugInfo has the functions that .dynsym lacks. */
static void add_mini_symbols(struct binary *file, symbol_list *symbols)
{
	struct binary *mini = binary_open_mini_debug(file);
	struct raw_symbols table = mini ? static_symbols(mini) : (struct raw_symbols){ 0 };

	if (table.count) {
		table.names = arena_copy(&file->arena, table.names, table.names_size + 1);
		add_symbols(file, &table, false, symbols);
	}
	binary_close(mini);
}

/* A stripped Go program still has its runtime's table of functions. */
static void add_go_symbols(struct binary *file, symbol_list *symbols)
{
	vec_each(function, &go_table_of(file)->functions) {
		/* Under one name, a call through the wrapper would count twice. */
		const char *name =
			function->wrapped ? arena_printf(&file->arena, "%s.wrapper", function->name) : function->name;

		vec_push(&file->arena, symbols,
			 (struct symbol){ name, function->address, function->size, .kind = SYMBOL_FUNCTION });
	}
}

const symbol_list *binary_symbols(struct binary *file)
{
	if (file->symbols)
		return &file->symbols->all;
	file->symbols = arena_new(&file->arena, struct symbol_table);
	symbol_list *list = &file->symbols->all;
	struct raw_symbols dynamic = dynamic_symbols(file), fullest = fullest_symbols(file);

	list->capacity = dynamic.count + fullest.count + 1;
	list->items = arena_array(&file->arena, list->capacity, sizeof(*list->items));
	add_symbols(file, &dynamic, true, list);
	add_symbols(file, &fullest, false, list);
	if (!fullest.count && !(file->is_go && go_table_of(file)->functions.count))
		add_mini_symbols(file, list);
	else if (!fullest.count)
		add_go_symbols(file, list);
	sort_without_repeats(list);
	return list;
}

/* Ranks the aliases of a function, best-known lowest: malloc before __libc_malloc, free before the obsolete cfree. */
static uint64_t obscurity(const struct symbol *symbol)
{
	return (uint64_t)symbol->is_local << 62 | (uint64_t)symbol->is_old_version << 61 |
	       (uint64_t)strspn(symbol->name, "_") << 32 | (uint64_t)symbol->is_weak << 31 | strlen(symbol->name);
}

const struct symbol *binary_function_at(struct binary *file, uint64_t address)
{
	const symbol_list *list = binary_symbols(file);
	const struct symbol *best = NULL;
	size_t end = vec_count_up_to(list, address, address);

	for (size_t i = end; i-- > 0;) {
		const struct symbol *symbol = &list->items[i];

		if (best ? symbol->address != best->address : end - i > MAX_NESTED_SYMBOLS)
			break;
		if (symbol->kind != SYMBOL_FUNCTION && symbol->kind != SYMBOL_IFUNC)
			continue;
		if (address - symbol->address < MAX(symbol->size, 1) && (!best || obscurity(symbol) <= obscurity(best)))
			best = symbol;
	}
	return best;
}

struct symbol_range binary_symbols_at(struct binary *file, uint64_t address)
{
	const symbol_list *list = binary_symbols(file);
	size_t first = address ? vec_count_up_to(list, address, address - 1) : 0;
	size_t end = vec_count_up_to(list, address, address);

	return (struct symbol_range){ list->items + first, end - first };
}

static uint32_t *chain_of(const struct symbol_table *table, const char *name)
{
	uint32_t hash = 0;

	for (; *name; name++)
		hash = hash * 33 + (unsigned char)*name;
	return &table->first[hash % table->all.capacity];
}

static void index_names(struct binary *file, struct symbol_table *table)
{
	table->first = arena_array(&file->arena, table->all.capacity, sizeof(*table->first));
	table->next = arena_array(&file->arena, table->all.capacity, sizeof(*table->next));
	memset(table->first, 0xff, table->all.capacity * sizeof(*table->first)); /* END_OF_CHAIN */
	for (size_t i = table->all.count; i-- > 0;) {
		uint32_t *first = chain_of(table, table->all.items[i].name);

		table->next[i] = *first;
		*first = i;
	}
}

void binary_symbols_named(struct binary *file, const char *name, struct arena *arena, symbol_list *found)
{
	const symbol_list *list = binary_symbols(file);
	struct symbol_table *table = file->symbols;

	if (!table->first)
		index_names(file, table);
	for (uint32_t link = *chain_of(table, name); link != END_OF_CHAIN; link = table->next[link])
		if (text_equals(list->items[link].name, name))
			vec_push(arena, found, list->items[link]);
}

bool binary_imports(struct binary *file, const char *name)
{
	const struct raw_symbols *table = binary_dynamic_symbols(file);
	GElf_Sym raw;

	for (size_t i = 1; i < table->count; i++) {
		const char *found = raw_symbol_at(table, i, &raw);

		if (found && raw.st_shndx == SHN_UNDEF && text_equals(found, name))
			return true;
	}
	return false;
}
