#include "cli/listing.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "output/output.h"
#include "planner/planner.h"
#include "probe/arguments.h"
#include "probe/kinds.h"
#include "sys/cache/marker_cache.h"

struct listing {
	struct invocation *invocation;
	struct arena *arena;
	struct finder finder;
	struct output *output;
	bool wants_arguments;
};

static struct output *open_output(const struct invocation *invocation)
{
	if (output_check(invocation->format, OUTPUT_LISTING))
		return NULL;
	return output_open(&(struct output_options){
		.format = invocation->format, .path = invocation->output_path, .fd = STDOUT_FILENO, .is_quiet = true });
}

static int close_output(struct output *output, int failed)
{
	if (!failed)
		failed = output_summary(output, &(struct summary){ 0 });
	bool reader_left = output_reader_left(output);

	return (output_close(output) | failed) && !reader_left ? -1 : 0;
}

static const char *full_path(const struct target_file *file, struct arena *arena)
{
	char path[PATH_MAX];

	return !file->first.pid && realpath(file->elf->path, path) ? arena_strdup(arena, path) : file->elf->path;
}

static void add_arguments(struct listing *listing, struct point *point, struct listed_probe *listed)
{
	const argument_list *arguments = point_arguments(&listing->finder, point);
	struct listed_argument *shown = arena_array(listing->arena, arguments->count, sizeof(*shown));

	for (size_t i = 0; i < arguments->count; i++) {
		const struct argument *argument = &arguments->items[i];
		const char *place = argument->location.text;

		if (argument->location.kind == LOCATION_UNAVAILABLE)
			place = arena_printf(listing->arena, "no readable place (%s)", place);
		shown[i] = (struct listed_argument){ argument->name ?: arena_printf(listing->arena, "arg%zu", i),
						     argument->type->name, place };
	}
	listed->arguments = shown;
	listed->argument_count = arguments->count;
}

static struct point_details details_of(const struct point *point)
{
	return point->kind->details ? point->kind->details(point) : (struct point_details){ .address = point->address };
}

/* The points have one name and one file. */
static int show_probe(struct listing *listing, struct point *points, size_t count)
{
	struct listed_site *sites = arena_array(listing->arena, count, sizeof(*sites));
	const struct probe_kind *kind = points->kind;
	struct listed_probe listed = { points->name, kind->spelling(points, listing->arena), .sites = count };

	if (kind->prototype)
		listed.prototype = kind->prototype(&listing->finder, points, listing->arena);
	if (kind->obstacle)
		listed.obstacle = kind->obstacle(points);
	if (points->file) {
		listed.file = full_path(points->file, listing->arena);
		listed.places = sites;
	}
	for (size_t i = 0; i < count; i++) {
		struct point_details details = details_of(&points[i]);

		sites[i] = (struct listed_site){ details.address, details.semaphore_address, details.operands };
		listed.has_semaphore |= sites[i].semaphore_address != 0;
	}
	if (listing->wants_arguments)
		add_arguments(listing, points, &listed);
	return output_listed_probe(listing->output, &listed, listing->invocation->is_verbose);
}

static int compare_probes(const struct point *left, const struct point *right)
{
	int order = strcmp(left->file ? left->file->elf->path : "", right->file ? right->file->elf->path : "");

	order = order ?: ORDER_OF(left->file, right->file);
	order = order ?: ORDER_OF(left->kind, right->kind);
	order = order ?: strcmp(left->name, right->name);
	order = order ?: strcmp(details_of(left).module ?: "", details_of(right).module ?: "");
	return order ?: ORDER_OF(left->is_return, right->is_return);
}

static int compare_points(const void *left_point, const void *right_point)
{
	const struct point *left = left_point, *right = right_point;

	return compare_probes(left, right) ?: ORDER_OF(details_of(left).address, details_of(right).address);
}

static int show_points(struct listing *listing, point_list *points)
{
	size_t kept = 0;

	if (points->count)
		qsort(points->items, points->count, sizeof(*points->items), compare_points);
	/* Two patterns may match one point. */
	vec_each(point, points)
		if (!kept || compare_points(point, &points->items[kept - 1]))
			points->items[kept++] = *point;
	for (size_t first = 0, end = 0; first < kept; first = end) {
		while (end < kept && !compare_probes(&points->items[first], &points->items[end]))
			end++;
		if (show_probe(listing, &points->items[first], end - first))
			return -1;
	}
	return 0;
}

/* Having no markers is an answer, not a mistake, unless one was asked for. */
static int find_every_marker(struct listing *listing, point_list *points)
{
	const struct probe_spec any = { .kind = PROBE_MARKER, .provider = "*", .name = "*" };
	const struct request *request = &listing->invocation->request;
	bool is_of_cache = !request->files.count && !request->pids.count;
	cached_marker_list cached = { 0 };
	file_list files = { 0 };

	if (is_of_cache ? marker_cache_find("*", "*", listing->arena, &cached)
			: targets_searched(&listing->finder.targets, &files))
		return -1;
	for (size_t i = 0; i < cached.count; i++)
		if ((!i || !text_equals(cached.items[i].path, cached.items[i - 1].path)) &&
		    targets_named(&listing->finder.targets, cached.items[i].path, &files))
			return -1;
	vec_each(file, &files)
		probe_kind_of(&any)->find_in_file(&listing->finder, &any, *file, points);
	if (!points->count && is_of_cache)
		log_line("The marker cache is empty. Name a program with -x FILE or -p PID, or run: sdttrace --scan "
			 "PATH");
	else if (!points->count)
		log_line("There are no markers. To list the functions, add the pattern 'uprobe:*'.");
	return 0;
}

/* An operand that is the path of a file stands for -x FILE. */
static int take_patterns(struct invocation *invocation)
{
	struct request *request = &invocation->request;

	if (!invocation->operands.count && !request->probes.count &&
	    invocation->command->bare_word == BARE_IS_KERNEL_FUNCTION)
		vec_push(&invocation->arena, &invocation->operands, "*");
	vec_each(operand, &invocation->operands) {
		struct probe_spec probe;

		if (strchr(*operand, '/') && access(*operand, F_OK) == 0)
			vec_push(&invocation->arena, &request->files, *operand);
		else if (probe_parse(*operand, invocation->command->bare_word, &invocation->arena, &probe))
			return -1;
		else
			vec_push(&invocation->arena, &request->probes, probe);
	}
	return 0;
}

static int find_listed_points(struct listing *listing, point_list *points)
{
	const struct request *request = &listing->invocation->request;

	if (take_patterns(listing->invocation) || finder_init(&listing->finder, request, listing->arena))
		return -1;
	listing->finder.only_lists = true;
	vec_each(probe, &request->probes)
		if (find_points(&listing->finder, probe, points))
			return -1;
	return request->probes.count ? 0 : find_every_marker(listing, points);
}

int list_probes(struct invocation *invocation)
{
	struct listing listing = { invocation, &invocation->arena,
				   .wants_arguments =
					   invocation->is_verbose ||
					   (invocation->format && !text_equals(invocation->format, "text")) };
	point_list points = { 0 };
	int failed = find_listed_points(&listing, &points);

	failed |= targets_check_descriptors() ?: targets_check_unchanged(&listing.finder.targets);
	listing.output = failed ? NULL : open_output(invocation);
	failed = listing.output ? close_output(listing.output, show_points(&listing, &points)) : -1;
	finder_free(&listing.finder);
	return failed;
}

static int show_planned_probes(const struct plan *plan, struct output *output, struct arena *arena)
{
	struct listed_probe *probes = arena_array(arena, plan->schema.probes.count, sizeof(*probes));
	int failed = 0;

	vec_each(site, &plan->sites)
		if (site->roles & (PK_ROLE_EVENT | PK_ROLE_SPAN_START))
			probes[site->probe].sites++;
	vec_each(file, &plan->files) {
		vec_each(uprobe, &(*file)->uprobes) {
			const struct pk_site *site = &plan->sites.items[uprobe->site];

			if (site->roles & (PK_ROLE_EVENT | PK_ROLE_SPAN_START)) {
				probes[site->probe].file = (*file)->target->elf->path;
				probes[site->probe].has_semaphore |= uprobe->semaphore_offset != 0;
			}
		}
		vec_each(uprobe, &(*file)->semaphore_uprobes)
			if (plan->sites.items[uprobe->site].roles & (PK_ROLE_EVENT | PK_ROLE_SPAN_START))
				probes[plan->sites.items[uprobe->site].probe].has_semaphore = true;
	}
	for (size_t i = 0; i < plan->schema.probes.count && !failed; i++) {
		probes[i].name = probes[i].spelling = plan->schema.probes.items[i].name;
		failed = output_listed_probe(output, &probes[i], log_is_verbose());
	}
	return failed;
}

int list_plan(struct invocation *invocation)
{
	struct planner *planner = planner_new(&invocation->request);
	const struct plan *plan = planner ? planner_plan(planner) : NULL;

	/* -o and the other formats are for the trace itself, which must not lose its file to a rehearsal. */
	invocation->output_path = NULL;
	if (invocation->format && !text_equals(invocation->format, "json"))
		invocation->format = NULL;
	struct output *output = plan ? open_output(invocation) : NULL;
	int failed = output ? close_output(output, show_planned_probes(plan, output, &invocation->arena)) : -1;

	if (!failed)
		log_line("Would attach to %zu site%s%s. Nothing was attached or launched.", plan->sites.count,
			 plan->sites.count == 1 ? "" : "s",
			 plan->watches_for_files ? ", and watch for markers in files that are loaded later" : "");
	planner_free(planner);
	return failed;
}
