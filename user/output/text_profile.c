#include "output/text_profile.h"

#include <sys/param.h>

#include "base/text.h"
#include "output/text_table.h"
#include "output/text_values.h"

#define BAR_WIDTH 20
#define TOP_FUNCTIONS 5
#define STATES_WITH_FUNCTIONS 16
/* A display that is redrawn has to fit a screen. */
#define LIVE_TOP_FUNCTIONS 3
#define LIVE_STATES_WITH_FUNCTIONS 4
#define CLEAR_SCREEN "\033[H\033[J"

struct report {
	const struct profile *profile;
	struct profile_groups result;
	struct table_shape shape;
	struct writer *writer;
	bool is_live, is_brief;
};

static void put_share(struct grid *grid, wide_int part, wide_int whole)
{
	put_format(grid->buffer, "%.1f%%", whole > 0 ? 100 * (double)part / (double)whole : 0);
	grid_right(grid);
}

static void put_title(struct grid *grid, const char *title)
{
	put_name(grid->buffer, title, ESCAPE_BARE);
	grid_right(grid);
}

static bool is_by_state(const struct report *report)
{
	return report->shape.key_count && text_equals(report->shape.key_names[0], "state");
}

/* A server's rows say what it waits for, so their time on and off the CPU is one figure to compare. */
static bool shows_whole_time(const struct report *report)
{
	return report->profile->has_off_cpu && !is_by_state(report);
}

static void put_heading(struct grid *grid, const struct report *report)
{
	grid_begin_line(grid);
	text_put_key_names(grid, &report->shape);
	put_title(grid, "share");
	grid_left(grid);
	put_title(grid, shows_whole_time(report) ? "time" : "samples");
	put_title(grid, report->profile->is_clock ? "CPU time" : report->profile->event);
	if (report->profile->has_off_cpu)
		put_title(grid, "off-CPU");
	if (report->profile->has_off_cpu && !shows_whole_time(report)) {
		put_title(grid, "share");
		put_title(grid, "waits");
	}
	grid_end_line(grid);
}

static void put_share_and_bar(struct grid *grid, wide_int part, wide_int whole)
{
	put_share(grid, part, whole);
	put_bar(grid->buffer, part, whole, BAR_WIDTH);
	grid_left(grid);
}

static void put_time(struct grid *grid, wide_int time_ns)
{
	put_duration(grid->buffer, time_ns);
	grid_right(grid);
}

static void put_whole_time(struct grid *grid, const struct profile_weight *weight, const struct profile_weight *total)
{
	put_share_and_bar(grid, weight->amount + weight->off_cpu_ns, total->amount + total->off_cpu_ns);
	put_time(grid, weight->amount + weight->off_cpu_ns);
	put_time(grid, weight->amount);
	put_time(grid, weight->off_cpu_ns);
}

static void put_samples_and_waits(struct grid *grid, const struct profile *profile, const struct profile_weight *weight,
				  const struct profile_weight *total)
{
	put_share_and_bar(grid, weight->amount, total->amount);
	put_integer(grid->buffer, weight->samples);
	grid_right(grid);
	text_put_integer(grid->buffer, weight->amount, profile->is_clock ? PROBEKIT_NANOSECONDS : PROBEKIT_DECIMAL);
	grid_right(grid);
	if (!profile->has_off_cpu)
		return;
	put_time(grid, weight->off_cpu_ns);
	put_share(grid, weight->off_cpu_ns, total->off_cpu_ns);
	put_integer(grid->buffer, weight->off_cpu_count);
	grid_right(grid);
}

static void put_group(struct grid *grid, const struct report *report, const struct profile_group *group)
{
	struct buffer *buffer = grid->buffer;

	grid_begin_line(grid);
	text_put_keys(grid, &report->shape, group->keys, LABEL_OTHER, report->is_brief);
	if (shows_whole_time(report))
		put_whole_time(grid, &group->weight, &report->result.total);
	else
		put_samples_and_waits(grid, report->profile, &group->weight, &report->result.total);
	grid_end_line(grid);
	if (grid->is_printing && !report->is_brief && group->keys &&
	    text_put_stacks(buffer, group->keys, report->shape.key_count, false))
		put_char(buffer, '\n');
}

static void put_function(struct buffer *buffer, const struct frame *frame)
{
	if (!frame) {
		put(buffer, LABEL_NO_STACK);
		return;
	}
	put_name(buffer, frame->function ?: "[no symbol]", ESCAPE_BARE);
	if (!frame->file)
		return;
	/* [kernel] and [vdso] bring their own brackets. */
	bool is_bracketed = frame->file[0] == '[';

	put(buffer, is_bracketed ? " " : " (");
	put_name(buffer, path_basename(frame->file), ESCAPE_BARE);
	put(buffer, is_bracketed ? "" : ")");
}

static const profile_function_list *functions_of(const struct profile_group *group, bool of_waits)
{
	return of_waits ? &group->waits : &group->functions;
}

static void put_functions(struct grid *grid, const struct report *report, const struct profile_group *group,
			  bool of_waits)
{
	const profile_function_list *functions = functions_of(group, of_waits);
	size_t limit = MAX(report->is_live ? LIVE_TOP_FUNCTIONS : TOP_FUNCTIONS, report->profile->top);

	for (size_t i = 0; i < functions->count && i < limit; i++) {
		grid_begin_line(grid);
		text_put_keys(grid, &report->shape, i ? NULL : group->keys, "", false);
		put_share(grid, functions->items[i].weight,
			  of_waits ? group->weight.off_cpu_ns : group->weight.samples);
		put_function(grid->buffer, functions->items[i].frame);
		grid_end_line(grid);
	}
}

static void put_top_functions(const struct report *report, bool of_waits)
{
	struct grid grid = { .buffer = &report->writer->buffer };
	size_t limit = report->is_live ? LIVE_STATES_WITH_FUNCTIONS : MAX(STATES_WITH_FUNCTIONS, report->profile->top);
	size_t count = 0;
	const char *whole = of_waits ? "time off the CPU" : "samples";

	vec_each(group, &report->result.groups)
		count += functions_of(group, of_waits)->count > 0;
	if (!count || report->is_brief)
		return;
	if (count > limit)
		put_format(grid.buffer, "\nTop functions of the first %zu rows, by share of their %s:\n", limit, whole);
	else
		put_format(grid.buffer, "\nTop functions, by share of each %s's %s:\n",
			   is_by_state(report) ? "state" : "row", whole);
	while (grid_pass(&grid)) {
		count = 0;
		vec_each(group, &report->result.groups)
			if (functions_of(group, of_waits)->count && count++ < limit)
				put_functions(&grid, report, group, of_waits);
	}
}

static void put_omitted(struct buffer *buffer, const struct report *report)
{
	text_put_omitted(buffer, &report->result.omitted, "sample");
	if (!report->result.omitted_weight.off_cpu_ns)
		return;
	put(buffer, "(and with ");
	put_duration(buffer, report->result.omitted_weight.off_cpu_ns);
	put(buffer, " off the CPU)\n");
}

static void put_groups(const struct report *report)
{
	struct grid grid = { .buffer = &report->writer->buffer };

	while (grid_pass(&grid)) {
		put_heading(&grid, report);
		vec_each(group, &report->result.groups) {
			put_group(&grid, report, group);
			writer_flush_if_full(report->writer);
		}
	}
	put_omitted(grid.buffer, report);
}

void text_write_profile(struct output *output, const struct profile *profile, const struct period *period)
{
	struct buffer *buffer = &output->writer.buffer;
	bool is_interval = period && !period->is_total;
	struct report report = { .profile = profile, .writer = &output->writer, .is_brief = output->layout.is_brief };
	/* A recording's intervals come all at once, and would wipe each other out. */
	bool redraws = period && !period->is_unix_time && output->writer.is_terminal;

	report.is_live = is_interval && redraws;
	profile_group(profile, &report.result);
	report.shape = (struct table_shape){ .key_count = report.result.key_count,
					     .key_names = profile->table->shape.key_names };
	if (redraws)
		put(buffer, CLEAR_SCREEN);
	text_put_period(output, period);
	if (report.result.groups.count) {
		put_groups(&report);
		put_top_functions(&report, false);
		if (!report.is_live)
			put_top_functions(&report, true);
	} else {
		put(buffer, "0 samples\n");
	}
	if (is_interval)
		put_char(buffer, '\n');
	profile_groups_free(&report.result);
}
