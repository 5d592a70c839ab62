#include "store/open_spans.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/set.h"
#include "report/cells.h"

struct listing {
	struct open_spans *open;
	struct set departed_pids;
};

void open_spans_free(struct open_spans *open)
{
	arena_free(&open->arena);
}

static void take_span(void *context, const void *key, const void *value)
{
	struct listing *listing = context;
	struct open_spans *open = listing->open;
	const struct pk_span_key *place = key;
	const struct pk_span *span = value;
	const struct pk_event *event = (const struct pk_event *)(span + 1);

	if (!pk_span_is_open(span) || place->pair == PK_ABANDONED_PAIR)
		return;
	if (open->sweep.kind == PK_SWEEP_DEPARTED &&
	    (span->lifetime < PK_LIVES_WITH_PROGRAM ||
	     !set_has(&listing->departed_pids, &event->pid, sizeof(event->pid))))
		return;
	vec_push(&open->arena, &open->list, (struct open_span){ *place, event->time_ns });
}

static int compare_starts(const void *left, const void *right)
{
	return ORDER_OF(((const struct open_span *)left)->start_ns, ((const struct open_span *)right)->start_ns);
}

static int list_spans(struct listing *listing, struct pk_sweep sweep)
{
	struct open_spans *open = listing->open;

	open->sweep = sweep;
	open->list.count = 0;
	open->asked_count = 0;
	int failed = result_map_visit(open->spans, take_span, listing);

	if (open->list.count)
		qsort(open->list.items, open->list.count, sizeof(struct open_span), compare_starts);
	return failed;
}

int open_spans_list_all(struct open_spans *open, uint64_t now_ns)
{
	return list_spans(&(struct listing){ .open = open },
			  (struct pk_sweep){ .now_ns = now_ns, .kind = PK_SWEEP_ALL });
}

static void take_departure(void *pids, const void *key, const void *time __attribute__((unused)))
{
	const struct pk_departure *departure = key;

	if (departure->kind == PK_PROGRAM_LEFT)
		set_add(pids, &departure->id, sizeof(departure->id));
}

int open_spans_list_departed(struct open_spans *open, int departures)
{
	struct listing listing = { .open = open };
	int failed = result_map_visit(departures, take_departure, &listing.departed_pids) ||
		     list_spans(&listing, (struct pk_sweep){ .now_ns = monotonic_ns(), .kind = PK_SWEEP_DEPARTED });

	set_free(&listing.departed_pids);
	return failed ? -1 : 0;
}

/* Gives an enum pk_sweep_answer, or -errno. */
static int ask(struct open_spans *open, const struct open_span *span)
{
	LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = &open->sweep, .ctx_size_in = sizeof(open->sweep));

	open->sweep.key = span->key;
	return bpf_prog_test_run_opts(open->program, &run) ?: (int)run.retval;
}

/* A span that cannot be asked about stays where it is, and the summary counts it as unreported. */
bool open_spans_report(struct open_spans *open, size_t limit)
{
	for (size_t done = 0; done < limit && open->asked_count < open->list.count; done++, open->asked_count++)
		if (ask(open, &open->list.items[open->asked_count]) == PK_SWEEP_RING_IS_FULL)
			break;
	return open->asked_count < open->list.count;
}

static struct cell measure_cell(bool is_readable, uint64_t word, bool is_negative)
{
	return is_readable ? cell_from_word(&(struct column){ .style = PROBEKIT_DECIMAL }, word, is_negative)
			   : (struct cell){ .kind = CELL_UNREADABLE };
}

static void add_peeked(const struct pk_peeked *row, const struct map_reader *reader, struct table *table)
{
	struct cell sum = measure_cell(row->has_sum, row->sum, row->sum_is_negative);
	struct cell hist = measure_cell(row->has_hist, row->hist, row->hist_is_negative);

	map_reader_add_hit(reader, row + 1, &sum, &hist, table);
}

int open_spans_peek(struct open_spans *open, int peeked, const struct map_reader *reader, struct table *table)
{
	struct pk_peeked *row = xcalloc(1, sizeof(*row) + reader->schema->key_size + sizeof(uint64_t));
	int answer = PK_SWEEP_DONE;

	open->sweep.kind = PK_SWEEP_PEEK;
	/* Readers in different pid namespaces can have the same pid. */
	open->sweep.reader = arc4random();
	for (size_t i = 0; i < open->list.count && answer >= 0; i++) {
		answer = ask(open, &open->list.items[i]);
		if (answer == PK_SWEEP_HAS_ROW && !result_map_find(peeked, &open->sweep.reader, row))
			answer = -errno;
		else if (answer == PK_SWEEP_HAS_ROW)
			add_peeked(row, reader, table);
	}
	result_map_remove(peeked, &open->sweep.reader);
	free(row);
	return answer < 0 ? fail_system("cannot read the spans that are open: %s", strerror(-answer)) : 0;
}
