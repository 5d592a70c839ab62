#include "cli/live.h"

#include "base/clock.h"
#include "cli/start_line.h"
#include "cli/stop.h"
#include "output/escape.h"
#include "report/totals.h"

int live_open(struct live *live, struct invocation *invocation, const struct schema *schema)
{
	const struct request *request = &invocation->request;
	struct arena *arena = &invocation->arena;
	enum figure order = invocation->layout.order ?: request->sum ? FIGURE_SUM : FIGURE_COUNT;
	struct buffer title = { 0 };

	if (!invocation->is_live)
		return 0;
	put_name(&title,
		 arena_printf(arena, "%s %s", describe_probes(request, schema, arena), describe_scope(request, arena)),
		 ESCAPE_BARE);
	put_char(&title, '\0');
	live->screen = live_screen_new(title.data, figure_name(order));
	buffer_free(&title);
	return live->screen ? 0 : -1;
}

void live_begin(struct live *live, struct trace_source *source)
{
	if (!live->screen)
		return;
	/* Ctrl-\ would leave the terminal as the table has it. */
	stop_on_signal(SIGQUIT);
	live->source = source;
	live->read_ns = monotonic_ns();
	live->due_ns = live->read_ns + NS_PER_SECOND;
	live_screen_begin(live->screen);
}

static int redraw(struct live *live)
{
	struct summary summary;
	struct live_rows rows;

	source_flush_waits(live->source);
	struct table *totals = source_read_summary(live->source, &summary) ? NULL : source_read_totals(live->source);
	uint64_t now = monotonic_ns();

	if (!totals)
		return -1;
	struct table *change = table_subtract(totals, live->totals);
	struct profile profile = totals_as_profile(source_schema(live->source), totals, 0);

	live_rows_build(&profile, change, now - live->read_ns, &rows);
	live_screen_show(live->screen, &rows, &summary);
	table_free(change);
	table_free(live->totals);
	live->totals = totals;
	live->read_ns = now;
	live->due_ns = now + NS_PER_SECOND;
	return 0;
}

int live_serve(struct live *live)
{
	if (!live->screen)
		return 0;
	if (!live_screen_take_keys(live->screen))
		stop_requests++;
	return monotonic_ns() < live->due_ns ? 0 : redraw(live);
}

void live_close(struct live *live)
{
	live_screen_close(live->screen);
	table_free(live->totals);
	*live = (struct live){ 0 };
}
