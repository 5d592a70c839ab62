/*
 * The symbol table says which variables there are, so a file without the name costs no DWARF. DWARF then adds, by
 * address, each candidate's type, source file and function.
 */
#include "binary/elf/variables.h"

#include <ctype.h>
#include <string.h>

#include "base/error.h"
#include "base/text.h"
#include "binary/dwarf/type.h"
#include "binary/elf/demangle.h"
#include "binary/elf/symbols.h"
#include "binary/elf/variables_place.h"

#define MAX_LISTED_CANDIDATES 8

struct candidate {
	const struct symbol *symbol;
	const char *name;	 /* with its scopes: app::work::count */
	const char *source_file; /* or NULL */
	Dwarf_Die die;		 /* its address is NULL until DWARF describes it */
	/* Used where no DIE has the address, as for a program's copy of a library's variable. */
	Dwarf_Die declaration;
};

struct search {
	struct binary *file;
	struct arena arena;
	const char *source_file, *name, *identifier; /* of a.c:work::count: a.c, work::count and count */
	VEC(struct candidate) candidates;
	struct hashmap by_address; /* to a size_t: the index in `candidates` */
	size_t described;
};

static bool is_variable(const struct symbol *symbol)
{
	return symbol->kind == SYMBOL_OBJECT || symbol->kind == SYMBOL_THREAD_LOCAL;
}

static const char *without_parameters(const char *name, struct arena *arena)
{
	char *plain = arena_strdup(arena, name), *out = plain;
	int depth = 0;

	for (const char *at = name; *at; at++) {
		bool is_tag = *at == '[' && text_starts_with(at, "[abi:");

		if (*at == '(' || is_tag)
			depth++;
		else if (depth && (*at == ')' || *at == ']'))
			depth--;
		else if (!depth && text_starts_with(at, " const::"))
			at += strlen(" const") - 1;
		else if (!depth)
			*out++ = *at;
	}
	*out = '\0';
	return text_starts_with(plain, "::") ? plain + 2 : plain;
}

/* gcc calls a function's static count.0, and clang work.count; link-time optimisation adds .lto_priv.0 or .llvm.123. */
static const char *source_name(const struct symbol *symbol, struct arena *arena)
{
	const char *name = symbol->name, *dot = strchr(name, '.');

	if (is_mangled(name))
		return without_parameters(demangle(name, DEMANGLE_SIGNATURE, arena), arena);
	if (!dot || dot == name)
		return name;
	if (isdigit((unsigned char)dot[1]) || text_starts_with(dot, ".lto_priv.") || text_starts_with(dot, ".llvm."))
		return arena_strndup(arena, name, dot - name);
	return symbol->is_local
		       ? arena_printf(arena, "%.*s::%.*s", (int)(dot - name), name, (int)strcspn(dot + 1, "."), dot + 1)
		       : name;
}

static bool ends_with_part(const char *text, const char *part, char separator)
{
	return text_ends_with(text, part) &&
	       (text_equals(text, part) || text[strlen(text) - strlen(part) - 1] == separator);
}

static uint64_t address_key(uint64_t address, bool is_thread_local)
{
	return address << 1 | is_thread_local;
}

static void add_candidates(struct search *search)
{
	vec_each(symbol, binary_symbols(search->file)) {
		if (!is_variable(symbol) || symbol->is_old_version || !strstr(symbol->name, search->identifier))
			continue;
		const char *name = source_name(symbol, &search->arena);
		uint64_t key = address_key(symbol->address, symbol->kind == SYMBOL_THREAD_LOCAL);

		/* A C++ guard variable is "guard variable for work::count". */
		if (!text_equals(symbol->name, search->name) &&
		    (!ends_with_part(name, search->identifier, ':') || text_starts_with(symbol->name, "_ZG")))
			continue;
		void **position = hashmap_slot(&search->by_address, &key, sizeof(key));

		if (!*position) {
			*position = arena_copy(&search->arena, &search->candidates.count, sizeof(size_t));
			vec_push(&search->arena, &search->candidates,
				 (struct candidate){ .symbol = symbol, .name = name });
		}
	}
}

static struct candidate *candidate_for(struct search *search, Dwarf_Die *die)
{
	Dwarf_Attribute attribute, indexed;
	Dwarf_Op *ops;
	size_t count;

	if (!dwarf_attr(die, DW_AT_location, &attribute) || dwarf_getlocation(&attribute, &ops, &count) != 0 ||
	    count == 0)
		return NULL;
	bool is_thread_local =
		count == 2 && (ops[1].atom == DW_OP_form_tls_address || ops[1].atom == DW_OP_GNU_push_tls_address);
	bool is_indexed = ops->atom == DW_OP_addrx || ops->atom == DW_OP_GNU_addr_index || ops->atom == DW_OP_constx ||
			  ops->atom == DW_OP_GNU_const_index;
	uint64_t address = ops->number;

	if (!is_thread_local && (count != 1 || (ops->atom != DW_OP_addr && !is_indexed)))
		return NULL;
	if (is_indexed && (dwarf_getlocation_attr(&attribute, ops, &indexed) != 0 ||
			   (dwarf_formaddr(&indexed, &address) != 0 && dwarf_formudata(&indexed, &address) != 0)))
		return NULL;
	uint64_t key = address_key(address, is_thread_local);
	const size_t *position = hashmap_get(&search->by_address, &key, sizeof(key));

	return position ? &search->candidates.items[*position] : NULL;
}

static const char *enclosing_function(const struct scope *scope)
{
	for (; scope; scope = scope->outer) {
		Dwarf_Die die = scope->die;

		if (dwarf_tag(&die) == DW_TAG_subprogram)
			return dwarf_diename(&die);
	}
	return NULL;
}

/* libdw's dwarf_decl_file() takes file number 0 for none, but in DWARF 5 clang gives it to the unit's own file. */
static const char *declaring_file(Dwarf_Die *die)
{
	Dwarf_Attribute attribute;
	Dwarf_Die unit;

	if (die_number(die, DW_AT_decl_file, 1) != 0)
		return dwarf_decl_file(die);
	dwarf_attr_integrate(die, DW_AT_decl_file, &attribute);
	return dwarf_cu_die(attribute.cu, &unit, NULL, NULL, NULL, NULL, NULL, NULL) ? dwarf_diename(&unit) : NULL;
}

static bool declares_symbol(Dwarf_Die *die, const struct symbol *symbol)
{
	Dwarf_Attribute attribute;
	const char *name = dwarf_formstring(dwarf_attr_integrate(die, DW_AT_linkage_name, &attribute));

	return text_equals(name ? name : dwarf_diename(die), symbol->name) && die_flag(die, DW_AT_external);
}

/*
 * Compilers for arm64 give a thread-local no location. So a definition that has none is matched by its name, and a
 * static one by its unit too, as another unit may have lost one of that name to the optimiser.
 */
static struct candidate *thread_local_defined_by(struct search *search, struct scope *scope)
{
	Dwarf_Die *die = &scope->die, unit;

	if (dwarf_hasattr(die, DW_AT_location) || dwarf_hasattr(die, DW_AT_declaration) || enclosing_function(scope) ||
	    !dwarf_diecu(die, &unit, NULL, NULL) || !dwarf_diename(&unit))
		return NULL;
	vec_each(candidate, &search->candidates) {
		if (candidate->symbol->kind != SYMBOL_THREAD_LOCAL)
			continue;
		if (declares_symbol(die, candidate->symbol) ||
		    (candidate->source_file && text_equals(candidate->name, dwarf_diename(die)) &&
		     text_equals(path_basename(candidate->source_file), path_basename(dwarf_diename(&unit)))))
			return candidate;
	}
	return NULL;
}

static bool describe_candidate(struct scope *scope, void *context)
{
	struct search *search = context;
	Dwarf_Die *die = &scope->die;
	const char *name = dwarf_tag(die) == DW_TAG_variable ? dwarf_diename(die) : NULL;

	if (!name)
		return true;
	bool is_namesake = strstr(search->identifier, name) != NULL;

	if (is_namesake)
		vec_each(other, &search->candidates)
			if (!other->declaration.addr && declares_symbol(die, other->symbol))
				other->declaration = *die;
	struct candidate *candidate = candidate_for(search, die);

	if (!candidate && is_namesake)
		candidate = thread_local_defined_by(search, scope);
	/* A dropped thread-local is left at offset 0, which is also the first real one's. */
	if (!candidate || candidate->die.addr ||
	    (candidate->symbol->kind == SYMBOL_THREAD_LOCAL && !candidate->symbol->address &&
	     !strstr(candidate->symbol->name, name)))
		return true;
	const char *function = enclosing_function(scope);

	candidate->die = *die;
	candidate->source_file = declaring_file(die) ?: candidate->source_file;
	if (function && !strchr(candidate->name, ':'))
		candidate->name = arena_printf(&search->arena, "%s::%s", function, candidate->name);
	return ++search->described < search->candidates.count;
}

/* Without DWARF, the symbol table still has each source file's name before its statics. */
static void add_files_from_symbols(struct search *search)
{
	GElf_Shdr header;
	Elf_Scn *section = binary_section_named(search->file, ".symtab", &header);
	Elf_Data *symbols = section ? elf_getdata(section, NULL) : NULL;
	const char *source_file = NULL;
	GElf_Sym symbol;

	for (int i = 0; symbols && gelf_getsym(symbols, i, &symbol) && GELF_ST_BIND(symbol.st_info) == STB_LOCAL; i++) {
		int type = GELF_ST_TYPE(symbol.st_info);
		uint64_t key = address_key(symbol.st_value, type == STT_TLS);
		const size_t *position = hashmap_get(&search->by_address, &key, sizeof(key));

		if (type == STT_FILE)
			source_file = elf_strptr(search->file->elf, header.sh_link, symbol.st_name);
		else if ((type == STT_OBJECT || type == STT_TLS) && position && source_file && *source_file)
			search->candidates.items[*position].source_file = source_file;
	}
}

/* A whole name beats the end of a longer one; otherwise nothing could name a global that a function's static shadows.
 */
static int closeness(const struct search *search, const struct candidate *candidate)
{
	if (search->source_file &&
	    (!candidate->source_file || !ends_with_part(candidate->source_file, search->source_file, '/')))
		return 0;
	if (text_equals(candidate->name, search->name) || text_equals(candidate->symbol->name, search->name))
		return 2;
	return ends_with_part(candidate->name, search->name, ':');
}

static void keep_closest(struct search *search)
{
	size_t kept = 0;
	int best = 1;

	vec_each(candidate, &search->candidates) {
		int score = closeness(search, candidate);

		if (score > best) {
			best = score;
			kept = 0;
		}
		if (score == best)
			search->candidates.items[kept++] = *candidate;
	}
	search->candidates.count = kept;
}

static enum variable_search fail_ambiguous(struct search *search)
{
	error_set(STATUS_BAD_INPUT, "%zu variables in %s are named %s; choose one:", search->candidates.count,
		  search->file->path, search->name);
	for (size_t i = 0; i < search->candidates.count && i < MAX_LISTED_CANDIDATES; i++) {
		const struct candidate *candidate = &search->candidates.items[i];
		const char *symbol = candidate->symbol->name;

		error_hint("%s%s%s%s", candidate->source_file ? path_basename(candidate->source_file) : "",
			   candidate->source_file ? ":" : "", candidate->name,
			   text_equals(symbol, candidate->name) ? ""
								: arena_printf(&search->arena, " (or %s)", symbol));
	}
	return VARIABLE_AMBIGUOUS;
}

static struct type *type_of_size(uint64_t size, struct arena *arena)
{
	if (size == 1 || size == 2 || size == 4 || size == 8)
		return type_integer(size, false);
	struct type *type = arena_new(arena, struct type);

	*type = (struct type){ .kind = TYPE_OPAQUE, .name = "unknown type", .size = size };
	return type;
}

static enum variable_search describe(struct search *search, struct arena *arena, struct argument *variable)
{
	struct candidate *chosen = search->candidates.items;
	const struct symbol *symbol = chosen->symbol;
	Dwarf_Die *die = chosen->die.addr ? &chosen->die : &chosen->declaration;
	struct type *type = die->addr ? die_type(search->file->debug_info, die) : NULL;
	bool is_typed = type && type->size;

	*variable = (struct argument){
		.name = arena_strdup(arena, search->name),
		.type = is_typed ? type : type_of_size(symbol->size, arena),
		.location = symbol->kind == SYMBOL_THREAD_LOCAL ? variable_in_tls_block(search->file, symbol->address)
								: variable_at_address(search->file, symbol->address),
	};
	return is_typed ? VARIABLE_TYPED : VARIABLE_SIZED;
}

static void split_name(struct search *search, const char *text)
{
	const char *first = strchr(text, ':'), *last = strrchr(text, ':');

	search->name = text;
	search->identifier = last ? last + 1 : text;
	if (first && first[1] != ':') {
		search->source_file = arena_strndup(&search->arena, text, first - text);
		search->name = first + 1;
	}
}

enum variable_search binary_find_variable(struct binary *file, const char *name, struct arena *arena,
					  struct argument *variable)
{
	struct search search = { .file = file };
	enum variable_search result = VARIABLE_NOT_FOUND;

	split_name(&search, name);
	if (*search.identifier)
		add_candidates(&search);
	if (search.candidates.count) {
		add_files_from_symbols(&search);
		if (debug_info_of(file))
			debug_info_walk(file->debug_info, describe_candidate, &search);
		keep_closest(&search);
	}
	if (search.candidates.count)
		result = search.candidates.count == 1 ? describe(&search, arena, variable) : fail_ambiguous(&search);
	hashmap_free(&search.by_address);
	arena_free(&search.arena);
	return result;
}

void binary_offer_variables(struct binary *file, struct arena *arena, struct near_matches *near)
{
	vec_each(symbol, binary_symbols(file))
		if (is_variable(symbol) && !text_starts_with(symbol->name, "_ZT") &&
		    !text_starts_with(symbol->name, "_ZG"))
			near_matches_offer(near, source_name(symbol, arena));
}
