/*
 * Included files are not read: a type that only they define stays unknown, and the marker's own operand gives its size.
 * Nor is it known which macros the project's build defined. So of the branches of a conditional, the one that cpp
 * would take with only the file's own macros is read; and a lone branch is read unless it is `#if 0`, since names for
 * a marker that was not built do no harm.
 */
#include "lang/d_tokens.h"

#include "base/error.h"
#include "base/text.h"
#include "lang/characters.h"

#define MAX_CONDITIONAL_DEPTH 32
#define MAX_MACRO_TOKENS 32

struct lexer {
	const char *path, *at;
	unsigned line;
	struct arena *arena;
	struct hashmap macros; /* name -> d_token_list, itself already expanded */
	unsigned depth;
	struct conditional {
		bool is_active, was_taken;
	} conditionals[MAX_CONDITIONAL_DEPTH + 1];
};

static int skip_block_comment(struct lexer *lexer)
{
	const char *end = strstr(lexer->at + 2, "*/");

	if (!end)
		return fail_input("%s:%u: this comment is never closed", lexer->path, lexer->line);
	for (; lexer->at < end + 2; lexer->at++)
		lexer->line += *lexer->at == '\n';
	return 0;
}

static const char *token_end(const char *start)
{
	if (*start == '"') {
		const char *end = start + 1 + strcspn(start + 1, "\"\n");

		return end + (*end == '"');
	}
	if (is_name_character(*start))
		return skip_name(start);
	uint32_t character;

	return start + (utf8_decode(start, strnlen(start, 4), &character) ?: 1);
}

/* Reads one line, with those that a backslash or a comment joins to it. */
static int read_line(struct lexer *lexer, d_token_list *line)
{
	line->count = 0;
	while (*lexer->at && *lexer->at != '\n') {
		const char *start = lexer->at;

		if (text_starts_with(start, "/*")) {
			if (skip_block_comment(lexer))
				return -1;
		} else if (text_starts_with(start, "//")) {
			lexer->at = strchrnul(start, '\n');
		} else if (*start == '\\' && start[1 + strspn(start + 1, " \t")] == '\n') {
			lexer->at = strchr(start, '\n') + 1;
			lexer->line++;
		} else if (is_one_of(*start, BLANKS)) {
			lexer->at++;
		} else {
			lexer->at = token_end(start);
			vec_push(
				lexer->arena, line,
				(struct d_token){ arena_strndup(lexer->arena, start, lexer->at - start), lexer->line });
		}
	}
	if (*lexer->at) {
		lexer->at++;
		lexer->line++;
	}
	return 0;
}

static const char *word_at(const d_token_list *line, size_t index)
{
	return index < line->count ? line->items[index].text : "";
}

static d_token_list *find_macro(const struct lexer *lexer, const char *name)
{
	return hashmap_get(&lexer->macros, name, strlen(name));
}

static void append_expanded(struct lexer *lexer, const d_token_list *line, size_t first, d_token_list *tokens)
{
	for (size_t i = first; i < line->count; i++) {
		const d_token_list *macro = find_macro(lexer, line->items[i].text);

		if (!macro) {
			vec_push(lexer->arena, tokens, line->items[i]);
			continue;
		}
		vec_each(token, macro)
			vec_push(lexer->arena, tokens, (struct d_token){ token->text, line->items[i].line });
	}
}

static void define_macro(struct lexer *lexer, const d_token_list *line)
{
	d_token_list *body = arena_new(lexer->arena, d_token_list);
	const char *name = word_at(line, 2);

	append_expanded(lexer, line, 3, body);
	if (*name && !text_equals(word_at(line, 3), "(") && body->count <= MAX_MACRO_TOKENS)
		*hashmap_slot(&lexer->macros, name, strlen(name)) = body;
}

/* Only the first operand is looked at: `0`, `X`, `defined(X)`, and their negations. */
static bool condition_holds(const struct lexer *lexer, const d_token_list *line)
{
	bool is_negated = text_ends_with(word_at(line, 1), "ndef");
	bool asks_if_defined = text_ends_with(word_at(line, 1), "def");
	size_t at = 2;

	for (; is_one_of(*word_at(line, at), "!(") || text_equals(word_at(line, at), "defined"); at++) {
		is_negated ^= *word_at(line, at) == '!';
		asks_if_defined |= *word_at(line, at) == 'd';
	}
	const char *word = word_at(line, at);
	const d_token_list *macro = find_macro(lexer, word);

	if (macro)
		word = asks_if_defined ? "1" : word_at(macro, 0);
	return (text_equals(word, "__linux__") || (is_digit(*word) && !text_equals(word, "0"))) != is_negated;
}

static bool has_other_branch(const char *at)
{
	for (unsigned depth = 1; depth && *at; at = strchrnul(at, '\n')) {
		at = skip_blanks(at);
		if (*at != '#')
			continue;
		const char *word = at + 1 + strspn(at + 1, " \t");

		if (depth == 1 && text_starts_with(word, "el"))
			return true;
		depth += text_starts_with(word, "if") - text_starts_with(word, "endif");
	}
	return false;
}

static int follow_conditional(struct lexer *lexer, const d_token_list *line)
{
	const char *word = word_at(line, 1);
	bool opens = text_starts_with(word, "if");
	unsigned number = lexer->line - (lexer->at[-1] == '\n');

	if (opens && lexer->depth == MAX_CONDITIONAL_DEPTH)
		return fail_input("%s:%u: conditionals nest more than %d deep", lexer->path, number,
				  MAX_CONDITIONAL_DEPTH);
	if (!opens && !lexer->depth)
		return fail_input("%s:%u: #%s has no #if", lexer->path, number, word);
	if (text_equals(word, "endif")) {
		lexer->depth--;
		return 0;
	}
	if (opens)
		lexer->conditionals[++lexer->depth].was_taken = false;
	struct conditional *conditional = &lexer->conditionals[lexer->depth];
	bool holds = text_equals(word, "else") || condition_holds(lexer, line) ||
		     (opens && !text_equals(word_at(line, 2), "0") && !has_other_branch(lexer->at));

	conditional->is_active = holds && !conditional->was_taken && conditional[-1].is_active;
	conditional->was_taken |= holds;
	return 0;
}

static int follow_line(struct lexer *lexer, const d_token_list *line, d_token_list *tokens)
{
	bool is_directive = text_equals(word_at(line, 0), "#");
	const char *word = word_at(line, 1);

	if (is_directive && (text_starts_with(word, "if") || text_starts_with(word, "elif") ||
			     text_equals(word, "else") || text_equals(word, "endif")))
		return follow_conditional(lexer, line);
	if (!lexer->conditionals[lexer->depth].is_active)
		return 0;
	if (!is_directive)
		append_expanded(lexer, line, 0, tokens);
	else if (text_equals(word, "define"))
		define_macro(lexer, line);
	else if (text_equals(word, "undef"))
		hashmap_remove(&lexer->macros, word_at(line, 2), strlen(word_at(line, 2)));
	return 0;
}

int d_tokenize(const char *path, const char *text, struct arena *arena, d_token_list *tokens)
{
	struct lexer lexer = { .path = path, .at = text, .line = 1, .arena = arena, .conditionals[0].is_active = true };
	d_token_list line = { 0 };
	int result = 0;

	while (*lexer.at && !result)
		result = read_line(&lexer, &line) ?: follow_line(&lexer, &line, tokens);
	hashmap_free(&lexer.macros);
	if (!result && lexer.depth)
		return fail_input("%s:%u: an #if has no #endif", path, lexer.line);
	unsigned last_line = tokens->count ? tokens->items[tokens->count - 1].line : 1;

	vec_push(arena, tokens, (struct d_token){ "", last_line });
	return result;
}
