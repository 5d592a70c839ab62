/* One line a stack, `root;...;leaf WEIGHT`, as flamegraph.pl and speedscope read. */
#include "output/format.h"
#include "output/paths.h"

struct remainders {
	struct hashmap by_state;
	struct arena arena;
};

/* In samples. What rounding takes from one stack goes to the state's next, so that many short waits still add up. */
static wide_int off_cpu_weight(struct remainders *remainders, const struct path *path, uint64_t sample_ns)
{
	void **slot = hashmap_slot(&remainders->by_state, path->names.data, path->steps.items[0].length);

	if (!*slot)
		*slot = arena_copy(&remainders->arena, &(wide_int){ sample_ns / 2 }, sizeof(wide_int));
	wide_int *remainder = *slot, total = *remainder + path->sum;

	*remainder = total % sample_ns;
	return total / sample_ns;
}

static void put_line(struct buffer *buffer, const struct path *path, wide_int weight)
{
	for (size_t i = 0; i < path->steps.count; i++) {
		if (i)
			put_char(buffer, ';');
		put_bytes(buffer, path->names.data + path->steps.items[i].start, path->steps.items[i].length);
		if (i == 0 && path->is_off_cpu)
			put(buffer, ";[off-cpu]");
	}
	put_char(buffer, ' ');
	put_integer(buffer, weight);
	put_char(buffer, '\n');
}

static void write_paths(struct output *output, const struct table *table, const struct profile *profile)
{
	struct path_walk walk = { .table = table, .profile = profile, .dialect = ESCAPE_FRAME };
	struct remainders remainders = { 0 };

	for (const struct path *path = path_next(&walk); path; path = path_next(&walk)) {
		wide_int weight = !profile && table->shape.sum.name ? path->sum : path->count;

		if (profile && path->is_off_cpu)
			weight = off_cpu_weight(&remainders, path, profile->sample_ns ?: 1);
		if (weight_is_drawable(weight))
			put_line(&output->writer.buffer, path, weight);
		writer_flush_if_full(&output->writer);
	}
	hashmap_free(&remainders.by_state);
	arena_free(&remainders.arena);
}

const struct format folded_format = {
	.name = "folded",
	.shows = OUTPUT_TOTALS_BY_STACK | OUTPUT_PROFILE,
	.paths = write_paths,
};
