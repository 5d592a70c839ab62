#include "output/text_histogram.h"

#include "output/grid.h"
#include "output/text_values.h"

#define MAX_LINES 20
#define MAX_SHIFT 3
#define BAR_WIDTH 40

/* A band is 2^shift buckets, all on one side of zero. */
struct band {
	int32_t number;
	uint64_t count;
};

static int32_t band_of(int32_t bucket, int shift)
{
	if (bucket >= 0)
		return bucket >> shift;
	/* Below zero the magnitudes start at 1, so single buckets need no band for 0. */
	return shift ? -1 - (-bucket >> shift) : bucket;
}

static void bounds_of(int32_t band, int shift, wide_int *low, wide_int *high)
{
	int32_t first = (band >= 0 ? band : shift ? -1 - band : -band) << shift;
	int32_t last = first + (1 << shift) - 1;

	*low = bucket_low(band >= 0 ? first : -last);
	*high = bucket_high(band >= 0 ? last : -(first ?: 1));
}

/* Takes the band that starts at bucket `*at`. */
static struct band next_band(const struct histogram *hist, size_t *at, int shift)
{
	struct band band = { .number = band_of(hist->buckets[*at].number, shift) };

	for (; *at < hist->bucket_count && band_of(hist->buckets[*at].number, shift) == band.number; ++*at)
		band.count += hist->buckets[*at].count;
	return band;
}

static size_t line_count(const struct histogram *hist, int shift, uint64_t *tallest)
{
	size_t lines = 0;
	int32_t previous = 0;

	*tallest = 0;
	for (size_t at = 0; at < hist->bucket_count;) {
		struct band band = next_band(hist, &at, shift);

		lines += lines && band.number > previous + 1 ? 2 : 1;
		previous = band.number;
		if (band.count > *tallest)
			*tallest = band.count;
	}
	return lines;
}

static void put_band(struct grid *grid, struct band band, int shift, uint64_t tallest, enum probekit_style style)
{
	wide_int low, high;

	bounds_of(band.number, shift, &low, &high);
	grid_begin_line(grid);
	grid_left(grid);
	text_put_integer(grid->buffer, low, style);
	grid_right(grid);
	if (high != low)
		put(grid->buffer, "..");
	grid_left(grid);
	if (high != low)
		text_put_integer(grid->buffer, high, style);
	grid_right(grid);
	put_integer(grid->buffer, band.count);
	grid_right(grid);
	put_bar(grid->buffer, band.count, tallest, BAR_WIDTH);
	grid_end_line(grid);
}

static void put_gap(struct grid *grid)
{
	grid_begin_line(grid);
	grid_left(grid);
	put_char(grid->buffer, ':');
	grid_right(grid);
	grid_end_line(grid);
}

static void put_bands(struct buffer *buffer, const struct histogram *hist, enum probekit_style style)
{
	struct grid grid = { .buffer = buffer };
	uint64_t tallest;
	int shift = 0;

	while (line_count(hist, shift, &tallest) > MAX_LINES && shift < MAX_SHIFT)
		shift++;
	while (grid_pass(&grid)) {
		int32_t expected = band_of(hist->buckets[0].number, shift);

		for (size_t at = 0; at < hist->bucket_count;) {
			struct band band = next_band(hist, &at, shift);

			if (band.number == expected + 1)
				put_band(&grid, (struct band){ .number = expected }, shift, tallest, style);
			else if (band.number > expected)
				put_gap(&grid);
			put_band(&grid, band, shift, tallest, style);
			expected = band.number + 1;
		}
	}
}

static void put_figure(struct buffer *buffer, bool is_known, wide_int value, enum probekit_style style)
{
	if (is_known)
		text_put_integer(buffer, value, style);
	else
		put_char(buffer, '?');
}

void text_put_histogram(struct buffer *buffer, const struct row *row, const struct measure *measure)
{
	static const unsigned percents[] = { 50, 90, 99 };
	const struct histogram *hist = &row->hist;
	enum probekit_style style = measure->style == PROBEKIT_NANOSECONDS ? measure->style : PROBEKIT_DECIMAL;

	put_spaces(buffer, 2);
	put_name(buffer, measure->name, ESCAPE_BARE);
	put(buffer, ": min ");
	put_figure(buffer, hist->has_min, hist->min, style);
	for (size_t i = 0; i < COUNT_OF(percents); i++) {
		wide_int value = 0;
		bool is_known = histogram_percentile(hist, row->count, percents[i], &value);

		put_format(buffer, ", p%u ", percents[i]);
		put_figure(buffer, is_known, value, style);
	}
	put(buffer, ", max ");
	put_figure(buffer, hist->has_max, hist->max, style);
	if (hist->unreadable)
		put_format(buffer, " (%llu unreadable)", (unsigned long long)hist->unreadable);
	put_char(buffer, '\n');
	if (hist->bucket_count)
		put_bands(buffer, hist, style);
}
