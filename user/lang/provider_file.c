#include "lang/provider_file.h"

#include "base/error.h"
#include "base/text.h"
#include "lang/c_types.h"
#include "lang/characters.h"
#include "lang/d_tokens.h"
#include "lang/value.h"

#define MAX_DECLARATION_TOKENS 64

struct parser {
	const char *path;
	const struct d_token *at;
	struct arena *arena;
	struct hashmap typedefs; /* name -> struct type */
	declared_marker_list *markers;
};

/* `const struct conn *c`: the base is "struct conn". */
struct declaration {
	const char *base, *name;
	unsigned pointers;
};

static bool is_at(const struct parser *parser, const char *text)
{
	return text_equals(parser->at->text, text);
}

static bool accept_token(struct parser *parser, const char *text)
{
	bool found = is_at(parser, text);

	parser->at += found;
	return found;
}

static int fail_expected(const struct parser *parser, const char *what)
{
	if (is_at(parser, ""))
		return fail_input("%s:%u: expected %s, but the file ends", parser->path, parser->at->line, what);
	return fail_input("%s:%u: expected %s, not '%s'", parser->path, parser->at->line, what, parser->at->text);
}

static bool is_at_name(const struct parser *parser)
{
	return is_name_character(*parser->at->text) && !is_digit(*parser->at->text);
}

/* Skips one token; after an opening bracket, everything up to the closing one. */
static void skip_group(struct parser *parser)
{
	size_t depth = 0;

	while (!is_at(parser, "")) {
		char sign = *parser->at++->text;

		depth += is_one_of(sign, "([{");
		depth -= depth && is_one_of(sign, ")]}");
		if (!depth)
			return;
	}
}

static bool accept_qualifier(struct parser *parser)
{
	static const char *const qualifiers[] = {
		"const", "volatile", "restrict", "__restrict", "register", "userland"
	};

	for (size_t i = 0; i < COUNT_OF(qualifiers); i++)
		if (accept_token(parser, qualifiers[i]))
			return true;
	return false;
}

static void parse_base(struct parser *parser, struct declaration *declaration)
{
	while (accept_qualifier(parser))
		;
	if (!is_at_name(parser))
		return;
	bool has_tag = is_at(parser, "struct") || is_at(parser, "union") || is_at(parser, "enum");

	declaration->base = parser->at++->text;
	if (has_tag && is_at_name(parser))
		declaration->base = arena_printf(parser->arena, "%s %s", declaration->base, parser->at++->text);
	if (has_tag && is_at(parser, "{"))
		skip_group(parser);
}

static int parse_declaration(struct parser *parser, struct declaration *declaration)
{
	*declaration = (struct declaration){ 0 };
	parse_base(parser, declaration);
	if (!declaration->base)
		return fail_expected(parser, "a type");
	for (int i = 0; i < MAX_DECLARATION_TOKENS; i++) {
		if (accept_qualifier(parser))
			continue;
		if (accept_token(parser, "*") || accept_token(parser, "&")) {
			declaration->pointers++;
		} else if (is_at(parser, "[")) {
			declaration->pointers++;
			skip_group(parser);
		} else if (is_at(parser, "(") && text_equals(parser->at[1].text, "*")) {
			/* A pointer to a function: (*name)(parameters) */
			*declaration = (struct declaration){ .base = "void", .pointers = 1 };
			if (is_name_character(*parser->at[2].text))
				declaration->name = parser->at[2].text;
			skip_group(parser);
			if (is_at(parser, "("))
				skip_group(parser);
		} else if (!is_at_name(parser) || declaration->name) {
			break;
		} else if (c_type_is_keyword(parser->at->text) && !declaration->pointers) {
			declaration->base = arena_printf(parser->arena, "%s %s", declaration->base, parser->at++->text);
		} else {
			declaration->name = parser->at++->text;
		}
	}
	return 0;
}

static struct type *base_type(struct parser *parser, const char *name)
{
	struct type *defined = hashmap_get(&parser->typedefs, name, strlen(name));

	if (defined)
		return defined;
	if (text_equals(name, "string"))
		return type_string();
	if (text_equals(name, "enum") || text_starts_with(name, "enum "))
		return type_integer(4, true);
	return c_type_named(name, parser->arena);
}

static struct type *declared_type(struct parser *parser, const struct declaration *declaration)
{
	struct type *type = base_type(parser, declaration->base);
	const char *name = declaration->base;

	for (unsigned i = 0; i < declaration->pointers; i++) {
		name = arena_printf(parser->arena, "%s%s", name, i ? "*" : " *");
		type = c_type_pointer(name, type ?: c_type_named("void", parser->arena), parser->arena);
	}
	return type;
}

static void skip_statement(struct parser *parser)
{
	while (!is_at(parser, "") && !is_at(parser, "provider") && !accept_token(parser, ";"))
		skip_group(parser);
}

static int parse_typedef(struct parser *parser)
{
	struct declaration declaration;

	if (parse_declaration(parser, &declaration))
		return -1;
	struct type *type = declared_type(parser, &declaration);

	if (type && declaration.name) {
		type = arena_copy(parser->arena, type, sizeof(*type));
		type->name = declaration.name;
		*hashmap_slot(&parser->typedefs, type->name, strlen(type->name)) = type;
	}
	skip_statement(parser);
	return 0;
}

static bool names_length_of(const char *name, const char *string_name)
{
	if (string_name && text_starts_with(name, string_name)) {
		const char *rest = name + strlen(string_name) + (name[strlen(string_name)] == '_');

		if (strcasecmp(rest, "len") == 0 || strcasecmp(rest, "length") == 0)
			return true;
	}
	return text_equals(name, "len") || text_equals(name, "length");
}

static void link_lengths(struct declared_marker *marker)
{
	for (size_t i = 1; i < marker->arguments.count; i++) {
		struct declared_argument *string = &marker->arguments.items[i - 1], *length = string + 1;

		if (string->type && type_is_string(string->type) && length->name &&
		    (!length->type || length->type->kind == TYPE_INTEGER) &&
		    names_length_of(length->name, string->name)) {
			string->has_length = true;
			string->length_index = i;
		}
	}
}

static int parse_arguments(struct parser *parser, struct declared_marker *marker)
{
	if (!accept_token(parser, "("))
		return fail_expected(parser, "'('");
	if (is_at(parser, "void") && text_equals(parser->at[1].text, ")"))
		parser->at++;
	if (accept_token(parser, ")"))
		return 0;
	do {
		struct declaration declaration;

		if (marker->arguments.count == MAX_ARGUMENTS)
			return fail_input("%s:%u: a marker can have at most %d arguments", parser->path,
					  parser->at->line, MAX_ARGUMENTS);
		if (parse_declaration(parser, &declaration))
			return -1;
		struct type *type = declared_type(parser, &declaration);

		if (type && type->kind == TYPE_OPAQUE)
			type = NULL;
		vec_push(parser->arena, &marker->arguments,
			 (struct declared_argument){ .name = declaration.name, .type = type });
	} while (accept_token(parser, ","));
	link_lengths(marker);
	return accept_token(parser, ")") ? 0 : fail_expected(parser, "',' or ')'");
}

static const char *parse_dashed_name(struct parser *parser)
{
	const char *name = parser->at++->text;

	for (int i = 0; i < MAX_DECLARATION_TOKENS && is_at(parser, "-") && is_name_character(*parser->at[1].text);
	     i++) {
		name = arena_printf(parser->arena, "%s__%s", name, parser->at[1].text);
		parser->at += 2;
	}
	return name;
}

static int parse_probe(struct parser *parser, const char *provider)
{
	struct declared_marker *marker = arena_new(parser->arena, struct declared_marker);

	if (!accept_token(parser, "probe"))
		return fail_expected(parser, "'probe' or '}'");
	if (!is_at_name(parser))
		return fail_expected(parser, "the probe's name");
	marker->provider = provider;
	marker->name = parse_dashed_name(parser);
	if (parse_arguments(parser, marker))
		return -1;
	/* A second list, after a colon, is for DTrace's translators. The marker itself passes the first. */
	if (accept_token(parser, ":")) {
		if (!is_at(parser, "("))
			return fail_expected(parser, "'('");
		skip_group(parser);
	}
	vec_push(parser->arena, parser->markers, marker);
	return is_at(parser, ";") || is_at(parser, "}") || is_at(parser, "probe") ? 0 : fail_expected(parser, "';'");
}

static int parse_provider(struct parser *parser)
{
	if (!is_at_name(parser))
		return fail_expected(parser, "the provider's name");
	const char *provider = parse_dashed_name(parser);

	if (!accept_token(parser, "{"))
		return fail_expected(parser, "'{'");
	while (!accept_token(parser, "}"))
		if (!accept_token(parser, ";") && parse_probe(parser, provider))
			return -1;
	return 0;
}

static int parse_statement(struct parser *parser)
{
	if (accept_token(parser, "provider"))
		return parse_provider(parser);
	if (accept_token(parser, "typedef"))
		return parse_typedef(parser);
	if (is_at(parser, "probe"))
		return fail_input("%s:%u: this probe is outside any provider { ... }", parser->path, parser->at->line);
	skip_statement(parser);
	return 0;
}

int provider_file_parse(const char *path, const char *text, struct arena *arena, declared_marker_list *markers)
{
	struct parser parser = { .path = path, .arena = arena, .markers = markers };
	size_t earlier = markers->count;
	d_token_list tokens = { 0 };
	int result = d_tokenize(path, text, arena, &tokens);

	for (parser.at = tokens.items; !result && !is_at(&parser, "");)
		result = parse_statement(&parser);
	hashmap_free(&parser.typedefs);
	if (!result && markers->count == earlier)
		return fail_input_hint("a provider file reads like: provider app { probe start(char *name, int id); };",
				       "%s declares no probes", path);
	return result;
}
