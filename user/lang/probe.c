#include "lang/probe.h"

#include "base/error.h"
#include "base/match.h"
#include "base/text.h"
#include "lang/characters.h"
#include "lang/list.h"
#include "lang/number.h"
#include "lang/source_line.h"

#define PERF_PREFIX "sdt_"
#define SPELLINGS                                                                                                      \
	"a probe is usdt:[FILE:]PROVIDER:NAME, uprobe:[FILE:]FUNC, uretprobe:..., fentry:FUNC, fexit:FUNC, "           \
	"tracepoint:GROUP:NAME or watchpoint:VARIABLE"

static const struct prefix {
	const char *text;
	enum probe_syntax kind;
	bool is_return;
} prefixes[] = {
	{ "usdt:", PROBE_MARKER, false },
	{ "U:", PROBE_MARKER, false },
	{ "uprobe:", PROBE_USER_FUNCTION, false },
	{ "u:", PROBE_USER_FUNCTION, false },
	{ "uretprobe:", PROBE_USER_FUNCTION, true },
	{ "ur:", PROBE_USER_FUNCTION, true },
	{ "fentry:", PROBE_KERNEL_FUNCTION, false },
	{ "kfunc:", PROBE_KERNEL_FUNCTION, false },
	{ "kprobe:", PROBE_KERNEL_FUNCTION, false },
	{ "k:", PROBE_KERNEL_FUNCTION, false },
	{ "fexit:", PROBE_KERNEL_FUNCTION, true },
	{ "kretfunc:", PROBE_KERNEL_FUNCTION, true },
	{ "kretprobe:", PROBE_KERNEL_FUNCTION, true },
	{ "kr:", PROBE_KERNEL_FUNCTION, true },
	{ "tracepoint:", PROBE_TRACEPOINT, false },
	{ "t:", PROBE_TRACEPOINT, false },
	{ "rawtracepoint:", PROBE_RAW_TRACEPOINT, false },
	{ "watchpoint:", PROBE_WATCHPOINT, false },
};

static int fail_probe(const struct probe_spec *probe, const char *problem)
{
	return fail_input_hint(SPELLINGS, "the probe '%s' %s", probe->text, problem);
}

/* Cuts the text at the separator, and returns what followed it. */
static char *cut_at(char *separator)
{
	*separator = '\0';
	return separator + 1;
}

static void cut_suffix(char *text, const char *suffix)
{
	if (text_ends_with(text, suffix))
		text[strlen(text) - strlen(suffix)] = '\0';
}

/* bpftrace needs quotes around unusual names, so they arrive in pasted probes. */
static char *unquoted(char *text)
{
	size_t length = strlen(text);

	if (length < 2 || text[0] != '"' || text[length - 1] != '"')
		return text;
	text[length - 1] = '\0';
	return text + 1;
}

/* An empty file and `*` both mean the target's own files. */
static const char *file_or_null(char *file)
{
	file = unquoted(file);
	return *file && !text_equals(file, "*") ? file : NULL;
}

static int parse_marker(char *body, struct probe_spec *probe)
{
	char *colon = strrchr(body, ':');

	probe->name = unquoted(colon ? cut_at(colon) : body);
	if (!*probe->name || strchr(probe->name, '/'))
		return fail_probe(probe, "lacks a marker's name");
	if (!colon)
		return 0;
	colon = strrchr(body, ':');
	char *provider = colon ? colon + 1 : body;

	if (strchr(provider, '/') || (!colon && strchr(provider, '.'))) {
		probe->file = file_or_null(body);
		return 0;
	}
	if (colon) {
		cut_at(colon);
		probe->file = file_or_null(body);
	}
	probe->provider = *provider ? unquoted(provider) : NULL;
	return 0;
}

/* The last colon that is not part of `::` or of a tag such as [abi:cxx11]. */
static char *find_file_separator(char *text)
{
	char *separator = NULL;

	for (char *at = strchr(text, ':'); at; at = strchr(at, ':')) {
		size_t run = strspn(at, ":");

		if (run % 2 && !(at - text >= 4 && text_starts_with(at - 4, "[abi")))
			separator = at;
		at += run;
	}
	return separator;
}

static int parse_offset(char *name, struct probe_spec *probe)
{
	char *plus = strrchr(name, '+');
	struct integer offset;

	if (!plus || !is_digit(plus[1]))
		return 0;
	if (integer_scan(plus + 1, strlen(plus + 1), &offset) != NUMBER_OK)
		return fail_probe(probe, "has a bad offset: write it like +16 or +0x10");
	cut_at(plus);
	probe->offset = offset.magnitude;
	if (probe->offset && probe->is_return)
		return fail_probe(probe, "is a return probe, which cannot have an offset");
	return 0;
}

static int parse_user_function(char *body, struct probe_spec *probe)
{
	char *colon = find_file_separator(body), *name = colon ? cut_at(colon) : body;
	struct integer address;

	if (colon) {
		cut_suffix(body, ":cpp");
		probe->file = file_or_null(body);
	}
	if (parse_offset(name, probe))
		return -1;
	name = unquoted(name);
	name += text_starts_with(name, "::") ? 2 : 0;
	if (!*name || *name == '/' || text_starts_with(name, "./") || text_starts_with(name, "../"))
		return fail_probe(probe, "lacks a function's name");
	if (name[0] != '0' || !is_one_of(name[1], "xX")) {
		probe->name = name;
		return 0;
	}
	if (integer_scan(name, strlen(name), &address) != NUMBER_OK ||
	    __builtin_add_overflow(address.magnitude, probe->offset, &probe->address))
		return fail_probe(probe, "has a bad address: write 0x and up to 16 hexadecimal digits");
	probe->has_address = true;
	probe->offset = 0;
	return 0;
}

static int parse_source_line(char *body, struct arena *arena, struct probe_spec *probe)
{
	struct line_spelling spelling;

	if (source_line_parse(body, probe->text, arena, &spelling))
		return -1;
	if (probe->is_return)
		return fail_input_hint("use uprobe:, or name the function",
				       "the probe '%s' is a line, which has no return", probe->text);
	probe->file = spelling.file;
	probe->source = spelling.source;
	probe->name = spelling.name;
	probe->line = spelling.line;
	return 0;
}

static int parse_kernel_function(char *body, struct probe_spec *probe)
{
	char *colon = strchr(body, ':'), *name = colon ? cut_at(colon) : body;

	probe->module = colon && *body ? body : NULL;
	if (parse_offset(name, probe))
		return -1;
	probe->name = name;
	if (!*name)
		return fail_probe(probe, "lacks a function's name");
	if (probe->offset)
		return fail_probe(probe, "has an offset, but a kernel function is traced only at its entry or return");
	if (strpbrk(name, ":/," BLANKS) || (probe->module && strchr(probe->module, '/')))
		return fail_probe(probe, "does not name a kernel function");
	return 0;
}

/* [GROUP:]NAME, or for a raw one [MODULE:]NAME. */
static int parse_tracepoint(char *body, struct probe_spec *probe)
{
	char *colon = strchr(body, ':');

	probe->name = unquoted(colon ? cut_at(colon) : body);
	if (colon && *body)
		*(probe->kind == PROBE_TRACEPOINT ? &probe->provider : &probe->module) = unquoted(body);
	if (!*probe->name)
		return fail_probe(probe, "lacks a tracepoint's name");
	if (strpbrk(probe->name, ":/,%" BLANKS) || strchr(body, '/'))
		return fail_probe(probe, "does not name a tracepoint");
	return 0;
}

static int parse_watchpoint(const char *body, struct arena *arena, struct probe_spec *probe)
{
	struct value_spec *variable = arena_new(arena, struct value_spec);

	probe->variable = variable;
	return *body ? variable_parse(body, arena, variable) : fail_probe(probe, "lacks a variable's name");
}

/* t:NAME, with no group, is the marker of a provider that is named t. */
static bool has_prefix(const char *text, const char *prefix)
{
	return text_starts_with(text, prefix) && (!text_equals(prefix, "t:") || strchr(text + strlen(prefix), ':'));
}

static int choose_bare_kind(char *text, enum bare_word bare, struct probe_spec *probe)
{
	if (*text == '%' || (bare != BARE_IS_KERNEL_ONLY && find_file_separator(text)))
		bare = BARE_IS_MARKER;
	else if (bare != BARE_IS_USER_FUNCTION && strstr(text, "::"))
		return fail_probe(probe, "looks like a C++ or Rust function: put uprobe: before it");
	switch (bare) {
	case BARE_IS_ERROR:
		return fail_probe(probe, "does not say what kind it is");
	case BARE_IS_MARKER:
		probe->kind = PROBE_MARKER;
		probe->provider_may_have_prefix = true;
		return 0;
	case BARE_IS_USER_FUNCTION:
		probe->kind = PROBE_USER_FUNCTION;
		return 0;
	default:
		probe->kind = PROBE_KERNEL_FUNCTION;
		return 0;
	}
}

/* An `=` after a colon or a slash belongs to a path or to a function's name. */
static char *find_alias_end(char *text)
{
	char *end = text + strcspn(text, "=:/(<");

	return *end == '=' && end[1] != '=' && !span_equals(text, text + strcspn(text, "=!+-*>&|^%"), "operator")
		       ? end
		       : NULL;
}

int probe_parse(const char *text, enum bare_word bare, struct arena *arena, struct probe_spec *probe)
{
	char *body = copy_trimmed(arena, text, text + strlen(text)), *equals = find_alias_end(body);
	const struct prefix *prefix = NULL;

	*probe = (struct probe_spec){ 0 };
	if (equals) {
		probe->alias = copy_trimmed(arena, body, equals);
		body = copy_trimmed(arena, equals + 1, equals + strlen(equals));
		if (!*probe->alias)
			return fail_input("the probe '%s' lacks a name before its '='", text);
	}
	probe->text = arena_strdup(arena, body);
	for (size_t i = 0; i < COUNT_OF(prefixes); i++)
		if (has_prefix(body, prefixes[i].text))
			prefix = &prefixes[i];
	if (prefix) {
		probe->kind = prefix->kind;
		probe->is_return = prefix->is_return;
		body += strlen(prefix->text);
	} else if (choose_bare_kind(body, bare, probe)) {
		return -1;
	}
	if (probe->kind == PROBE_MARKER)
		return parse_marker(body + (*body == '%'), probe);
	if (probe->kind == PROBE_TRACEPOINT || probe->kind == PROBE_RAW_TRACEPOINT)
		return parse_tracepoint(body, probe);
	if (probe->kind == PROBE_WATCHPOINT)
		return parse_watchpoint(body, arena, probe);
	if (text_ends_with(body, "%return")) {
		cut_suffix(body, "%return");
		probe->is_return = true;
	}
	if (probe->kind == PROBE_USER_FUNCTION && is_source_line(body))
		return parse_source_line(body, arena, probe);
	return probe->kind == PROBE_USER_FUNCTION ? parse_user_function(body, probe)
						  : parse_kernel_function(body, probe);
}

int mark_parse(const char *text, enum bare_word bare, struct arena *arena, struct mark_spec *mark)
{
	const char *at = strchr(text, '@');

	if (!at)
		return fail_input_hint("for example: arg0@usdt:app:state__change, or retval@uretprobe:classify",
				       "'%s' is not of the form VALUE@PROBE", text);
	if (value_parse(copy_trimmed(arena, text, at), arena, &mark->value))
		return -1;
	return probe_parse(at + 1, bare, arena, &mark->probe);
}

int phase_parse(const char *text, enum bare_word bare, struct arena *arena, struct phase_spec *phase)
{
	const char *equals = text + strcspn(text, "=,");
	string_list probes = { 0 };

	phase->name = copy_trimmed(arena, text, equals);
	if (*equals != '=' || !*phase->name || list_split(equals + 1, arena, &probes) || probes.count != 2)
		return fail_input_hint("for example: parse=usdt:app:parse__start,usdt:app:parse__done",
				       "'%s' is not of the form NAME=START,END", text);
	if (probe_parse(probes.items[0], bare, arena, &phase->start))
		return -1;
	return probe_parse(probes.items[1], bare, arena, &phase->end);
}

bool probe_matches_provider(const struct probe_spec *probe, const char *provider)
{
	if (!probe->provider || marker_name_matches(probe->provider, provider))
		return true;
	return probe->provider_may_have_prefix && text_starts_with(probe->provider, PERF_PREFIX) &&
	       marker_name_matches(probe->provider + strlen(PERF_PREFIX), provider);
}

static const char *with_underscores(const char *name, struct arena *arena)
{
	if (!strchr(name, '-'))
		return name;
	char *copy = arena_array(arena, strlen(name) + 1, 2);

	for (char *out = copy; *name; name++)
		out = *name == '-' ? mempcpy(out, "__", 2) : mempcpy(out, name, 1);
	return copy;
}

bool marker_name_matches(const char *pattern, const char *name)
{
	struct arena scratch = { 0 };
	bool matches = glob_matches(with_underscores(pattern, &scratch), with_underscores(name, &scratch));

	arena_free(&scratch);
	return matches;
}

const char *marker_end_names(const char *start, struct arena *arena, string_list *ends)
{
	static const char *const separators[] = { "__", "-", "_" };
	static const struct {
		const char *start, *ends[4];
	} pairs[] = {
		{ "start", { "done", "end", "stop", "finish" } },
		{ "begin", { "end", "done" } },
		{ "entry", { "return", "exit" } },
		/* HotSpot's wait for a monitor ends at `entered`; its `exit` is the later unlock. */
		{ "enter", { "entered", "exit", "leave", "return" } },
	};

	for (size_t i = 0; i < COUNT_OF(pairs); i++) {
		if (!text_ends_with(start, pairs[i].start))
			continue;
		const char *head = arena_strndup(arena, start, strlen(start) - strlen(pairs[i].start));

		for (size_t j = 0; j < COUNT_OF(separators); j++) {
			if (!text_ends_with(head, separators[j]) || text_equals(head, separators[j]))
				continue;
			for (size_t k = 0; k < COUNT_OF(pairs[i].ends) && pairs[i].ends[k]; k++)
				vec_push(arena, ends, arena_printf(arena, "%s%s", head, pairs[i].ends[k]));
			return arena_strndup(arena, head, strlen(head) - strlen(separators[j]));
		}
	}
	return NULL;
}
