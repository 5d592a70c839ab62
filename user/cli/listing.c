#include "cli/listing.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "binary/dwarf/piece.h"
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

static const char *describe_location(const struct location *location, struct arena *arena)
{
	if (location->piece_count)
		return "in several places";
	if (location->kind == LOCATION_UNAVAILABLE)
		return arena_printf(arena, "no readable place (%s)", location->text);
	if (!location->text || !text_equals(location->text, "by DWARF"))
		return location->relative_to == BASE_FILE && text_equals(location->text ?: "", "a constant")
			       ? "at a fixed address"
			       : location->text;
	if (location->kind == LOCATION_MEMORY)
		return "in memory";
	return location->offset ? "computed from a register" : "in a register";
}

static void add_arguments(struct listing *listing, struct point *point, struct listed_probe *listed)
{
	const argument_list *arguments = point_arguments(&listing->finder, point);
	bool is_inside = point->source ? point->source->position.line : point->address != point->entry;
	argument_list locals = is_inside ? point_locals(&listing->finder, point) : (argument_list){ 0 };
	size_t numbered = arguments->count - point->local_count, count = numbered + locals.count;
	struct listed_argument *shown = arena_array(listing->arena, count, sizeof(*shown));

	for (size_t i = 0; i < count; i++) {
		const struct argument *argument = i < numbered ? &arguments->items[i] : &locals.items[i - numbered];

		shown[i] = (struct listed_argument){
			argument->name ?: arena_printf(listing->arena, "arg%zu", i),
			argument->type->name,
			describe_location(&argument->location, listing->arena),
			.is_operand = point->marker && argument->location.kind != LOCATION_UNAVAILABLE,
			.is_local = i >= numbered,
		};
	}
	listed->arguments = shown;
	listed->argument_count = count;
}

/* A point, with what tells it from others of its name. */
struct entry {
	struct point *point;
	const char *prototype; /* may be NULL */
};

static struct point_details details_of(const struct point *point)
{
	return point->kind->details ? point->kind->details(point) : (struct point_details){ .address = point->address };
}

/* The points have one name, one file and one prototype. */
static int show_probe(struct listing *listing, const struct entry *entries, size_t count)
{
	struct point *first = entries->point;
	struct listed_site *sites = arena_array(listing->arena, count, sizeof(*sites));
	const struct probe_kind *kind = first->kind;
	struct listed_probe listed = { first->name, kind->spelling(first, listing->arena), entries->prototype,
				       .sites = count };

	if (kind->obstacle)
		listed.obstacle = kind->obstacle(first);
	if (first->file) {
		listed.file = full_path(first->file, listing->arena);
		listed.places = sites;
	}
	for (size_t i = 0; i < count; i++) {
		struct point_details details = details_of(entries[i].point);

		sites[i] = (struct listed_site){ details.address, details.semaphore_address, details.operands };
		listed.has_semaphore |= sites[i].semaphore_address != 0;
	}
	if (listing->wants_arguments)
		add_arguments(listing, first, &listed);
	return output_listed_probe(listing->output, &listed, listing->invocation->is_verbose);
}

static int compare_probes(const struct entry *left_entry, const struct entry *right_entry)
{
	const struct point *left = left_entry->point, *right = right_entry->point;
	int order = strcmp(left->file ? left->file->elf->path : "", right->file ? right->file->elf->path : "");

	order = order ?: ORDER_OF(left->file, right->file);
	order = order ?: ORDER_OF(left->kind, right->kind);
	/* Line 9 comes before line 10. */
	order = order ?: (left->source ? strverscmp : strcmp)(left->name, right->name);
	order = order ?: strcmp(details_of(left).module ?: "", details_of(right).module ?: "");
	order = order ?: strcmp(left_entry->prototype ?: "", right_entry->prototype ?: "");
	return order ?: ORDER_OF(left->is_return, right->is_return);
}

static int compare_entries(const void *left_entry, const void *right_entry)
{
	const struct point *left = ((const struct entry *)left_entry)->point;
	const struct point *right = ((const struct entry *)right_entry)->point;
	int order = compare_probes(left_entry, right_entry);

	order = order ?: ORDER_OF(details_of(left).address, details_of(right).address);
	return order ?: ORDER_OF(left->occurrence, right->occurrence);
}

/* A user function's overloads share a line, as they share a row, unless -v asks for each one's signature. */
static const char *prototype_of(struct listing *listing, const struct point *point)
{
	if (!point->kind->prototype || (point->file && !point->source && !listing->invocation->is_verbose))
		return NULL;
	return point->kind->prototype(&listing->finder, point, listing->arena);
}

static int show_points(struct listing *listing, point_list *points)
{
	struct entry *entries = arena_array(listing->arena, points->count + 1, sizeof(*entries));
	size_t kept = 0;

	for (size_t i = 0; i < points->count; i++)
		entries[i] = (struct entry){ &points->items[i], prototype_of(listing, &points->items[i]) };
	qsort(entries, points->count, sizeof(*entries), compare_entries);
	/* Two patterns may match one point. */
	for (size_t i = 0; i < points->count; i++)
		if (!kept || compare_entries(&entries[i], &entries[kept - 1]))
			entries[kept++] = entries[i];
	for (size_t first = 0, end = 0; first < kept; first = end) {
		while (end < kept && !compare_probes(&entries[first], &entries[end]))
			end++;
		if (show_probe(listing, &entries[first], end - first))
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

static bool is_file_operand(const char *operand)
{
	return strchr(operand, '/') &&
	       (access(operand, F_OK) == 0 || (glob_has_wildcard(operand) && !strchr(operand, ':')));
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

		if (is_file_operand(*operand))
			vec_push(&invocation->arena, &request->files, *operand);
		else if (probe_parse(*operand, invocation->command->bare_word, &invocation->arena, &probe))
			return -1;
		else
			vec_push(&invocation->arena, &request->probes, probe);
	}
	return 0;
}

/* A pattern that matches nothing is an error only if all are like that. */
static int find_each_pattern(struct listing *listing, point_list *points)
{
	string_list errors = { 0 };

	vec_each(probe, &listing->invocation->request.probes) {
		size_t count_before = points->count;

		if (find_points(&listing->finder, probe, points) == 0)
			continue;
		if (error_status() != STATUS_BAD_INPUT)
			return -1;
		points->count = count_before;
		vec_push(listing->arena, &errors, arena_strdup(listing->arena, error_text()));
	}
	bool has_failed = errors.count && !points->count;

	for (size_t i = has_failed; i < errors.count; i++)
		if (!has_failed || !text_equals(errors.items[i], errors.items[0]))
			log_warning("%.*s", first_line_length(errors.items[i]), errors.items[i]);
	if (has_failed)
		error_restore(STATUS_BAD_INPUT, errors.items[0]);
	return has_failed ? -1 : 0;
}

static int find_listed_points(struct listing *listing, point_list *points)
{
	const struct request *request = &listing->invocation->request;

	if (take_patterns(listing->invocation) || finder_init(&listing->finder, request, listing->arena))
		return -1;
	listing->finder.only_lists = true;
	return request->probes.count ? find_each_pattern(listing, points) : find_every_marker(listing, points);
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
