#include "probe/tracepoint.h"

#include <string.h>

#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "probe/arguments.h"
#include "probe/placement.h"
#include "probe/tracepoint_fields.h"

#define FEW_PROBES 4

static void add_points(struct finder *finder, const tracepoint_list *found, point_list *points)
{
	vec_each(tracepoint, found) {
		const char *group = tracepoint->group;
		struct point point = {
			.kind = group ? &tracepoint_kind : &raw_tracepoint_kind,
			.name = group ? arena_printf(finder->arena, "%s:%s", group, tracepoint->name)
				      : tracepoint->name,
			.tracepoint = tracepoint,
		};

		vec_push(finder->arena, points, point);
	}
}

/* A bare t:NAME is parsed as a marker of the provider t, which it was before it could be a tracepoint. */
static const char *group_of(const struct probe_spec *probe)
{
	return !probe->provider || (probe->kind == PROBE_MARKER && text_equals(probe->provider, "t")) ? "*"
												      : probe->provider;
}

static int find(struct finder *finder, const struct probe_spec *probe, point_list *points)
{
	tracepoint_list found = { 0 };
	int failed =
		probe->kind == PROBE_RAW_TRACEPOINT
			? raw_tracepoints_find(finder->catalogue, probe->module, probe->name, finder->arena, &found)
			: tracepoints_find(group_of(probe), probe->name, finder->arena, &found);

	add_points(finder, &found, points);
	return failed;
}

/* `*:NAME` stays a marker of any provider, which a program may yet load. */
bool may_be_tracepoint(const struct probe_spec *probe)
{
	return probe->kind == PROBE_MARKER && probe->provider_may_have_prefix && !probe->file && probe->provider &&
	       !strchr("*?", *probe->provider);
}

int find_tracepoint_instead(struct finder *finder, const struct probe_spec *probe, int marker_result,
			    point_list *points)
{
	const char *marker_error = arena_strdup(finder->arena, marker_result ? error_text() : "");
	enum exit_status marker_status = error_status();

	if (!tracepoint_group_exists(group_of(probe))) {
		if (marker_result)
			error_restore(marker_status, marker_error);
		return marker_result;
	}
	if (find(finder, probe, points) == 0)
		return 0;
	if (marker_result)
		return fail_hint("There is also %.*s", first_line_length(marker_error), marker_error);
	/* A program may yet load a marker whose provider is named like one of the kernel's groups. */
	log_warning("%.*s, so it is taken for a marker that will be loaded", first_line_length(error_text()),
		    error_text());
	return 0;
}

static bool is_excluded_by(const struct point *point, const struct probe_spec *excluded)
{
	const char *group = point->tracepoint->group;

	return function_is_excluded_by(&(struct point){ .name = point->tracepoint->name }, excluded) &&
	       (!group || !excluded->provider || glob_matches(excluded->provider, group));
}

static const char *spelling(const struct point *point, struct arena *arena)
{
	return arena_printf(arena, "%stracepoint:%s", point->tracepoint->group ? "" : "raw", point->name);
}

static const char *obstacle(const struct point *point)
{
	return point->tracepoint->obstacle;
}

static struct point_details details(const struct point *point)
{
	return (struct point_details){ .module = point->tracepoint->module };
}

/* "(char comm[16], pid_t pid)" */
static const char *prototype(struct finder *finder, const struct point *point, struct arena *arena)
{
	struct point described = *point;
	const char *text = "";

	vec_each(argument, point_arguments(finder, &described)) {
		const char *type = argument->type->name, *bounds = strchrnul(type, '[');

		text = arena_printf(arena, "%s%s%.*s%s%s%s", text, *text ? ", " : "", (int)(bounds - type), type,
				    !argument->name || text_ends_with(type, "*") ? "" : " ", argument->name ?: "",
				    bounds);
	}
	return arena_printf(arena, "(%s)", text);
}

static bool is_in_group(const struct tracepoint *tracepoint, const char *group)
{
	return tracepoint->group && text_equals(tracepoint->group, group);
}

/* A system call's arguments are whatever the program chose, so they must not lead into the kernel. */
static bool may_read_kernel(const struct point *point)
{
	return !is_in_group(point->tracepoint, "syscalls");
}

/* A trace event has an id of its own. BTF gives one prototype to many raw ones, so their names tell them apart. */
static struct place place_of(const struct point *point)
{
	uint64_t number =
		point->tracepoint->group ? point->tracepoint->format.id : hash_bytes(point->name, strlen(point->name));

	return (struct place){ point->kind, number, point->is_return };
}

static struct label code_label(const struct point *point, struct arena *arena __attribute__((unused)))
{
	return (struct label){ place_of(point).address, point->name };
}

/* sys_enter_X ends at sys_exit_X, and others as markers do: X_entry at X_exit, X_begin at X_end. */
static const char *find_ends(struct finder *finder, const struct point *start,
			     bool may_add_files __attribute__((unused)), point_list *ends)
{
	const struct tracepoint *tracepoint = start->tracepoint;
	const char *shared_name = tracepoint->name, *enter = strstr(tracepoint->name, "_enter_");
	string_list names = { 0 };

	if (enter)
		vec_push(finder->arena, &names,
			 arena_printf(finder->arena, "%.*s_exit_%s", (int)(enter - tracepoint->name), tracepoint->name,
				      enter + strlen("_enter_")));
	else
		shared_name = marker_end_names(tracepoint->name, finder->arena, &names);
	for (size_t i = 0; i < names.count && !ends->count; i++) {
		tracepoint_list found = { 0 };

		tracepoint_find_sibling(finder->catalogue, tracepoint, names.items[i], finder->arena, &found);
		add_points(finder, &found, ends);
	}
	return ends->count ? shared_name : NULL;
}

static void describe_site(const struct point *point, struct pk_site *site)
{
	site->address = place_of(point).address;
	site->flags |= PK_SITE_KERNEL;
}

/* Whether the field of that name is just a copy of the built-in value. */
static bool is_about_own_task(const struct tracepoint_site *placed, const char *name)
{
	const struct tracepoint *tracepoint = placed->tracepoint;

	if (text_equals(tracepoint->name, "sched_process_exec"))
		return true;
	return text_equals(name, "comm") && (placed->is_for_woken_task || is_in_group(tracepoint, "block") ||
					     text_equals(tracepoint->name, "sched_process_exit"));
}

/* `pid` is the hit's own task's at every probe, but perf's users expect the field. */
static void warn_of_namesake(const struct tracepoint_site *placed, const struct point *point,
			     const struct pk_fetch *fetch)
{
	static const char *const built_ins[] = { [PK_FROM_PID] = "pid",
						 [PK_FROM_TID] = "tid",
						 [PK_FROM_CPU] = "cpu",
						 [PK_FROM_UID] = "uid",
						 [PK_FROM_COMM] = "comm" };
	const char *name = fetch->source < COUNT_OF(built_ins) ? built_ins[fetch->source] : NULL;

	if (name && event_format_field(&placed->tracepoint->format, name) && !is_about_own_task(placed, name))
		log_warning("%s is the built-in value here; for the field of %s, write args.%s", name, point->name,
			    name);
}

static void warn_of_namesakes(const struct sites *sites, const struct tracepoint_site *placed)
{
	const struct pk_site *site = site_numbered(sites, placed->site);
	const struct point *point = site_point(sites, placed->site);
	const struct plan *plan = sites->plan;

	if (plan->request->match.count && (site->roles & PK_ROLE_SPAN_START))
		warn_of_namesake(placed, point, &plan->fetches.items[site->start_match]);
	if (plan->request->match.count && (site->roles & PK_ROLE_SPAN_END))
		warn_of_namesake(placed, point, &plan->fetches.items[site->end_match]);
	/* Among many tracepoints, it is the built-in value that they have in common. */
	for (uint32_t i = 0; plan->schema.probes.count <= FEW_PROBES && i < site->values.count; i++)
		warn_of_namesake(placed, point, &plan->fetches.items[site->values.first + i]);
}

static enum tracepoint_route route_of(const struct sites *sites, const struct point *point)
{
	const struct tracepoint *tracepoint = point->tracepoint;
	uint64_t registers = 0;

	if (tracepoint->syscall_number != NOT_A_SYSCALL)
		return ROUTE_SYSCALL_TABLE;
	if (!tracepoint->group || tracepoint_wakes_task(tracepoint))
		return ROUTE_RAW;
	each_site_at(number, sites, point, false)
		registers |= sites->drafts.items[number].registers;
	return registers || is_in_group(tracepoint, "syscalls") ? ROUTE_PERF_EVENT : ROUTE_RAW;
}

static int place(struct placement *placement, uint32_t number)
{
	struct sites *sites = placement->sites;
	const struct point *point = site_point(sites, number);
	bool only_starts_spans = site_numbered(sites, number)->roles == PK_ROLE_SPAN_START;
	struct tracepoint_site placed = {
		.tracepoint = point->tracepoint,
		.site = number,
		.route = route_of(sites, point),
		.is_for_woken_task = tracepoint_wakes_task(point->tracepoint) && only_starts_spans &&
				     sites->plan->request->match.count,
	};

	placed.words = sites->drafts.items[number].registers & ((1U << PK_KERNEL_ARGUMENTS) - 1);
	/* For a record, register 0 is its address and not its first word. */
	if (placed.route == ROUTE_PERF_EVENT)
		placed.words &= ~1U;
	warn_of_namesakes(sites, &placed);
	sites->plan->settings.has_subjects |= placed.is_for_woken_task;
	vec_push(sites->arena, &sites->plan->tracepoints, placed);
	return 0;
}

#define SHARED_OPERATIONS                                                                                              \
	.is_in_kernel = true, .needs_each_name = true, .find = find, .is_excluded_by = is_excluded_by,                 \
	.spelling = spelling, .obstacle = obstacle, .details = details, .may_read_kernel = may_read_kernel,            \
	.code_label = code_label, .find_ends = find_ends, .place_of = place_of, .describe_site = describe_site,        \
	.prototype = prototype, .place = place

const struct probe_kind tracepoint_kind = {
	SHARED_OPERATIONS,
	.declare_arguments = declare_fields,
	.declare_locals = declare_syscall_number,
	.naming_hint = "It has no fields",
};

const struct probe_kind raw_tracepoint_kind = {
	SHARED_OPERATIONS,
	.declare_arguments = declare_raw_arguments,
	.naming_hint = "This kernel's BTF has no names for its arguments: use arg0, arg1 and so on",
};
