#include "cli/options.h"

#include <getopt.h>
#include <stddef.h>
#include <string.h>

#include "base/error.h"
#include "base/text.h"
#include "cli/abbreviations.h"
#include "cli/option_errors.h"
#include "lang/list.h"
#include "lang/times.h"

#define FIRST_LONG_CODE 256
#define OPERAND_CODE 1
#define LEAST_BUFFER_SIZE (16U << 10)
#define MOST_BUFFER_SIZE (1U << 30)
#define MOST_ENTRIES (1U << 24)
#define MOST_SLOWEST 100000
#define MOST_FREQUENCY 100000

struct setting;

/* `field` is the part of the invocation that the option is about. */
typedef int option_taker(struct invocation *invocation, const struct setting *setting, void *field, const char *text);

struct setting {
	const char *name; /* with its dashes */
	char letter;
	option_taker *take;
	size_t field;
	uint64_t most;
	const char *choices; /* in the order of their enum, with '|' between */
	bool suits_listing;
};

static const char *spelling_of(struct invocation *invocation, const struct setting *setting)
{
	return setting->letter ? arena_printf(&invocation->arena, "-%c", setting->letter) : setting->name;
}

#define TAKER(name)                                                                                                    \
	static int name(struct invocation *invocation __attribute__((unused)),                                         \
			const struct setting *setting __attribute__((unused)), void *field __attribute__((unused)),    \
			const char *text __attribute__((unused)))

TAKER(take_flag)
{
	*(bool *)field = true;
	return 0;
}

static int fail_repeated(struct invocation *invocation, const struct setting *setting)
{
	return fail_input_hint("give it once", "%s takes only one value", spelling_of(invocation, setting));
}

TAKER(take_text)
{
	if (*(const char **)field && !text_equals(*(const char **)field, text))
		return fail_repeated(invocation, setting);
	*(const char **)field = text;
	return 0;
}

TAKER(take_another_text)
{
	vec_push(&invocation->arena, (string_list *)field, text);
	return 0;
}

TAKER(take_number)
{
	return unsigned_parse(spelling_of(invocation, setting), text, 1, setting->most, field);
}

TAKER(take_duration)
{
	return duration_parse(spelling_of(invocation, setting), text, field);
}

TAKER(take_long_duration)
{
	return long_duration_parse(setting->name, text, field);
}

TAKER(take_buffer_size)
{
	uint64_t wanted, size = LEAST_BUFFER_SIZE;

	if (size_parse(setting->name, text, &wanted))
		return -1;
	if (wanted < LEAST_BUFFER_SIZE || wanted > MOST_BUFFER_SIZE)
		return fail_input_hint("give a size from 16K to 1G", "%s %s is out of range", setting->name, text);
	while (size < wanted)
		size *= 2;
	*(uint64_t *)field = size;
	return 0;
}

TAKER(take_choice)
{
	char *rest = arena_strdup(&invocation->arena, setting->choices);

	for (unsigned number = 0; rest; number++) {
		if (text_equals(strsep(&rest, "|"), text)) {
			*(unsigned *)field = number;
			return 0;
		}
	}
	error_set(STATUS_BAD_INPUT, "%s does not take '%s'", setting->name, text);
	return fail_hint("it takes one of: %s", setting->choices);
}

TAKER(take_order)
{
	return figure_parse(text, field);
}

TAKER(take_unfinished)
{
	if (take_choice(invocation, setting, field, text))
		return -1;
	*(enum pk_unfinished *)field += PK_UNFINISHED_INCLUDED;
	return 0;
}

TAKER(take_wall)
{
	invocation->request.wall = true;
	return text ? take_choice(invocation, setting, field, text) : 0;
}

TAKER(take_gate_reach)
{
	invocation->has_gate_reach = true;
	return take_choice(invocation, setting, field, text);
}

/* pgrep and pidof put blanks between pids. */
TAKER(take_ids)
{
	char *rest = arena_strdup(&invocation->arena, text);
	size_t count_before = ((pid_list *)field)->count;

	while (rest) {
		const char *item = strsep(&rest, ", \t\n");
		uint64_t id;

		if (!*item)
			continue;
		if (unsigned_parse(spelling_of(invocation, setting), item, 1, INT32_MAX, &id))
			return -1;
		vec_push(&invocation->arena, (pid_list *)field, (pid_t)id);
	}
	if (((pid_list *)field)->count > count_before)
		return 0;
	return fail_input_hint("if a command was to print it, that found none", "%s was given no id",
			       spelling_of(invocation, setting));
}

static int add_probe(struct invocation *invocation, probe_list *probes, const char *text, enum bare_word bare)
{
	struct probe_spec probe;

	if (probe_parse(text, bare, &invocation->arena, &probe))
		return -1;
	vec_push(&invocation->arena, probes, probe);
	return 0;
}

TAKER(take_probe)
{
	return add_probe(invocation, field, text, invocation->command->bare_word);
}

TAKER(take_function)
{
	enum bare_word bare = invocation->command->bare_word;

	return add_probe(invocation, field, text, bare == BARE_IS_MARKER ? BARE_IS_USER_FUNCTION : bare);
}

TAKER(take_kernel_functions)
{
	string_list items = { 0 };

	if (list_split(text, &invocation->arena, &items))
		return -1;
	vec_each(item, &items) {
		bool is_excluded = **item == '!';

		if (add_probe(invocation, is_excluded ? &invocation->request.excluded : field, *item + is_excluded,
			      BARE_IS_KERNEL_ONLY))
			return -1;
	}
	return 0;
}

TAKER(take_probes)
{
	string_list items = { 0 };

	if (list_split(text, &invocation->arena, &items))
		return -1;
	vec_each(item, &items)
		if (take_probe(invocation, setting, field, *item))
			return -1;
	return 0;
}

TAKER(take_values)
{
	return value_list_parse(text, &invocation->arena, field);
}

TAKER(take_value)
{
	struct value_spec *value = arena_new(&invocation->arena, struct value_spec);

	if (*(const struct value_spec **)field)
		return fail_repeated(invocation, setting);
	*(const struct value_spec **)field = value;
	return value_parse(text, &invocation->arena, value);
}

/* Several filters must all pass. Each is parsed alone first, so that no bracket of one can close in another. */
TAKER(take_filter)
{
	struct request *request = &invocation->request;

	request->filter = filter_parse(text, &invocation->arena);
	if (request->filter && request->filter_text) {
		text = arena_printf(&invocation->arena, "(%s) && (%s)", request->filter_text, text);
		request->filter = filter_parse(text, &invocation->arena);
	}
	request->filter_text = text;
	return request->filter ? 0 : -1;
}

static struct state_source *add_source(struct invocation *invocation, enum state_source_kind kind)
{
	vec_each(source, &invocation->request.state_sources)
		if (kind == STATE_PHASES && source->kind == kind)
			return source;
	return vec_push(&invocation->arena, &invocation->request.state_sources, (struct state_source){ .kind = kind });
}

TAKER(take_watch)
{
	string_list items = { 0 };

	if (list_split(text, &invocation->arena, &items))
		return -1;
	vec_each(item, &items)
		if (variable_parse(*item, &invocation->arena, &add_source(invocation, STATE_WATCH)->variable))
			return -1;
	return 0;
}

TAKER(take_mark)
{
	return mark_parse(text, invocation->command->bare_word, &invocation->arena,
			  &add_source(invocation, STATE_MARK)->mark);
}

TAKER(take_classifier)
{
	add_source(invocation, STATE_CLASSIFIER)->name = text;
	return 0;
}

TAKER(take_tags)
{
	for (char *rest = arena_strdup(&invocation->arena, text); rest;)
		add_source(invocation, STATE_TAG)->name = strsep(&rest, ",");
	return 0;
}

TAKER(take_phase)
{
	add_source(invocation, STATE_PHASES);
	return phase_parse(text, invocation->command->bare_word, &invocation->arena,
			   vec_push(&invocation->arena, &invocation->request.phases, (struct phase_spec){ 0 }));
}

TAKER(take_phase_providers)
{
	add_source(invocation, STATE_PHASES);
	return list_split(text, &invocation->arena, field);
}

#define IN(member) .field = offsetof(struct invocation, member)
#define ASKS(member) IN(request.member)

static const struct setting settings[] = {
	{ "--help", 'h', take_flag, IN(wants_help), .suits_listing = true },
	{ "--version", 'V', take_flag, IN(wants_version), .suits_listing = true },
	{ "--verbose", 'v', take_flag, IN(is_verbose), .suits_listing = true },
	{ "--list", 'l', take_flag, IN(lists), .suits_listing = true },
	{ "--scan", 0, take_flag, IN(scans), .suits_listing = true },
	{ "--check", 0, take_flag, IN(checks), .suits_listing = true },
	{ "--dry-run", 0, take_flag, IN(is_dry_run) },

	{ "--pid", 'p', take_ids, ASKS(pids), .suits_listing = true },
	{ "--tid", 't', take_ids, ASKS(tids) },
	{ "--all", 'a', take_flag, IN(is_for_all) },
	{ "--cgroup", 0, take_text, ASKS(cgroup) },
	{ "--no-follow", 0, take_flag, ASKS(no_follow), .suits_listing = true },
	{ "--wait", 0, take_flag, ASKS(waits) },
	{ "--wait-children", 0, take_flag, ASKS(waits_for_children) },
	{ "--exact", 0, take_flag, ASKS(is_exact) },
	{ "--duration", 'd', take_duration, IN(duration_ns) },
	{ "--limit", 'n', take_number, ASKS(event_limit), .most = INT64_MAX },

	{ "--probe", 'e', take_another_text, IN(operands), .suits_listing = true },
	{ "--ip", 0, take_kernel_functions, ASKS(probes), .suits_listing = true },
	{ "--exclude", 0, take_probes, ASKS(excluded) },
	{ "--file", 'x', take_another_text, ASKS(files), .suits_listing = true },
	{ "--provider", 0, take_another_text, ASKS(provider_files), .suits_listing = true },
	{ "--debug-dir", 0, take_another_text, ASKS(debug_folders), .suits_listing = true },
	{ "--inlined", 0, take_flag, ASKS(probes_inlined), .suits_listing = true },
	{ "--returns", 0, take_choice, ASKS(returns), .choices = "auto|kernel|instructions" },
	{ "--at-entry", 0, take_flag, ASKS(stays_at_entry) },
	{ "--backend", 0, take_choice, ASKS(backend), .choices = "auto|fentry|kprobe|syscall|kprobe_multi" },
	{ "--max-functions", 0, take_number, ASKS(max_functions), .most = MOST_ENTRIES },
	{ "--max-uprobes", 0, take_number, ASKS(max_uprobes), .most = MOST_ENTRIES },
	{ "--btf", 0, take_text, ASKS(btf_path), .suits_listing = true },

	{ "--types", 0, take_another_text, ASKS(type_files) },
	{ "--print", 0, take_values, ASKS(printed) },
	{ "--strlen", 0, take_number, ASKS(string_length), .most = MAX_STRING_LENGTH },
	{ "--stack", 'g', take_flag, ASKS(adds_stack) },
	{ "--unwind", 0, take_choice, ASKS(unwind), .choices = "auto|fp|dwarf|table" },
	{ "--python", 0, take_choice, ASKS(python), .choices = "auto|on|off" },
	{ "--filter", 'f', take_filter, ASKS(filter) },

	{ "--start", 0, take_probe, ASKS(starts) },
	{ "--stop", 0, take_probe, ASKS(stops) },
	{ "--within", 0, take_function, ASKS(withins) },
	{ "--gate", 0, take_gate_reach, ASKS(gate_reach), .choices = "thread|process|global" },

	{ "--span", 0, take_flag, ASKS(spans) },
	{ "--end", 0, take_probe, ASKS(ends) },
	{ "--match", 0, take_values, ASKS(match) },
	{ "--latency", 0, take_flag, IN(wants_latency) },
	{ "--slowest", 0, take_number, ASKS(slowest), .most = MOST_SLOWEST },
	{ "--unfinished", 0, take_unfinished, ASKS(unfinished), .choices = "include|only" },
	{ "--graph", 0, take_flag, ASKS(graphs) },
	{ "--max-spans", 0, take_number, ASKS(max_spans), .most = MOST_ENTRIES },

	{ "--count", 'c', take_flag, ASKS(totals) },
	{ "--by", 0, take_values, ASKS(keys) },
	{ "--sum", 0, take_value, ASKS(sum) },
	{ "--hist", 0, take_value, ASKS(hist) },
	{ "--top", 0, take_number, IN(top), .most = INT32_MAX },
	{ "--sort", 0, take_order, IN(layout.order) },
	{ "--brief", 0, take_flag, IN(layout.is_brief) },
	{ "--interval", 'i', take_duration, ASKS(interval_ns) },
	{ "--max-keys", 0, take_number, ASKS(max_keys), .most = MOST_ENTRIES },

	{ "--app", 0, take_text, IN(application) },
	{ "--idle", 0, take_flag, IN(keeps_idle) },
	{ "--watch", 0, take_watch, ASKS(state_sources) },
	{ "--mark", 0, take_mark, ASKS(state_sources) },
	{ "--phase", 0, take_phase, ASKS(phases) },
	{ "--phases", 0, take_phase_providers, ASKS(phase_providers) },
	{ "--classifier", 0, take_classifier, ASKS(state_sources) },
	{ "--tag", 0, take_tags, ASKS(state_sources) },
	{ "--labels", 0, take_text, ASKS(labels_path) },

	{ "--frequency", 'F', take_number, ASKS(frequency), .most = MOST_FREQUENCY },
	{ "--event", 0, take_text, IN(event_name) },
	{ "--wall", 0, take_wall, IN(wall_method), .choices = "exact|sample" },

	{ "--output", 'o', take_text, IN(output_path), .suits_listing = true },
	{ "--format", 0, take_text, IN(format), .suits_listing = true },
	{ "--time", 0, take_choice, IN(layout.clock), .choices = "mono|wall" },
	{ "--live", 0, take_flag, IN(is_live) },
	{ "--buffer", 0, take_buffer_size, ASKS(buffer_size) },
	{ "--record", 0, take_text, ASKS(record_path) },
	{ "--keep", 0, take_long_duration, ASKS(keep_ns) },
	{ "--pin", 0, take_text, ASKS(pin_folder) },
	{ "--detach", 0, take_flag, ASKS(detaches) },
	{ "--share", 0, take_flag, ASKS(shares_pins) },
};

static const struct setting *setting_for(int code)
{
	for (size_t i = 0; i < COUNT_OF(settings); i++)
		if (code == (settings[i].letter ?: FIRST_LONG_CODE + (int)i))
			return &settings[i];
	return NULL;
}

static const char released_names[] =
	" help version verbose list scan check dry-run pid tid all cgroup no-follow wait exact duration limit probe"
	" ip exclude file provider returns at-entry backend max-functions btf print strlen stack unwind filter"
	" start stop within gate span end match latency slowest graph max-spans count by sum hist top interval"
	" max-keys watch mark phase phases labels frequency event wall output format buffer pin detach share ";

int options_parse(struct invocation *invocation, int argc, char **argv)
{
	struct option long_options[COUNT_OF(settings) + 1] = { 0 };
	/* Operands come in their order, and a missing value is told from an unknown option. */
	char letters[2 * COUNT_OF(settings) + 3] = "-:", *next_letter = letters + 2;

	for (size_t i = 0; i < COUNT_OF(settings); i++) {
		int has_value = settings[i].take == take_wall ? optional_argument : settings[i].take != take_flag;

		long_options[i] = (struct option){ settings[i].name + 2, has_value, NULL,
						   settings[i].letter ?: FIRST_LONG_CODE + (int)i };
		if (settings[i].letter)
			*next_letter++ = settings[i].letter;
		if (settings[i].letter && has_value)
			*next_letter++ = ':';
	}
	const struct option *accepted = with_released_abbreviations(long_options, released_names, &invocation->arena);

	for (int code; (code = getopt_long(argc, argv, letters, accepted, NULL)) != -1;) {
		const struct setting *setting = setting_for(code);

		if (code == OPERAND_CODE)
			vec_push(&invocation->arena, &invocation->operands, optarg);
		else if (!setting)
			return fail_bad_option(code, argv, long_options);
		else if (setting->take(invocation, setting, (char *)invocation + setting->field, optarg))
			return -1;
		else if (!setting->suits_listing && !invocation->tracing_option)
			invocation->tracing_option = spelling_of(invocation, setting);
	}
	if (optind < argc)
		invocation->launched = argv + optind;
	else if (argc > 1 && text_equals(argv[argc - 1], "--"))
		return fail_input_hint("name the command to run, or leave it out", "nothing follows --");
	return 0;
}
