#include "lang/times.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/memory.h"
#include "lang/number.h"

#define HOURS_PER_DAY 24
/* An end that comes before its start is on the next day, unless that makes the range longer than this. */
#define LONGEST_NIGHT_NS (12 * 3600 * NS_PER_SECOND)
#define LAST_SECOND ((time_t)(INT64_MAX / NS_PER_SECOND))

static bool scan_long_duration(const char *text, uint64_t *ns)
{
	size_t length = strlen(text);

	if (!length || text[length - 1] != 'd')
		return duration_scan(text, length, ns) == NUMBER_OK;
	char *in_hours = xasprintf("%.*sh", (int)length - 1, text);
	bool is_valid = duration_scan(in_hours, length, ns) == NUMBER_OK;

	free(in_hours);
	return is_valid && !__builtin_mul_overflow(*ns, HOURS_PER_DAY, ns);
}

int long_duration_parse(const char *option, const char *text, uint64_t *ns)
{
	return scan_long_duration(text, ns) && *ns ? 0 : duration_parse(option, text, ns);
}

struct clock_time {
	struct tm parts;
	uint64_t fraction_ns;
	bool has_date, has_zone;
};

static const char *scan_fraction(const char *at, uint64_t *ns)
{
	*ns = 0;
	if (*at != '.' || !isdigit((unsigned char)at[1]))
		return at;
	for (uint64_t unit = NS_PER_SECOND / 10; isdigit((unsigned char)*++at); unit /= 10)
		*ns += (uint64_t)(*at - '0') * unit;
	return at;
}

static bool scan_clock_time(const char *text, struct clock_time *time)
{
	struct tm date = { 0 };
	const char *at = strptime(text, "%Y-%m-%d", &date);

	*time = (struct clock_time){ .has_date = at != NULL };
	if (at)
		time->parts = date;
	if (at && !*at)
		return true;
	at = strptime(at ? at + (*at == 'T') : text, "%H:%M", &time->parts);
	if (at && *at == ':' && (at = strptime(at, ":%S", &time->parts)))
		at = scan_fraction(at, &time->fraction_ns);
	time->has_zone = at && *at && time->has_date;
	if (time->has_zone)
		at = strptime(at, "%z", &time->parts);
	return at && !*at;
}

static uint64_t in_ns(time_t seconds, uint64_t fraction_ns)
{
	return seconds < 0 ? 0 : (uint64_t)MIN(seconds, LAST_SECOND) * NS_PER_SECOND + fraction_ns;
}

/* False for a day that its month lacks. */
static bool resolve_date(const struct clock_time *time, uint64_t *ns)
{
	struct tm parts = time->parts;

	parts.tm_isdst = -1;
	*ns = in_ns(time->has_zone ? timegm(&parts) - time->parts.tm_gmtoff : mktime(&parts), time->fraction_ns);
	return parts.tm_mday == time->parts.tm_mday;
}

/* That time of day, `days` after the day of `near_ns`. */
static uint64_t on_day(const struct clock_time *time, uint64_t near_ns, int days)
{
	struct tm parts = { 0 };

	localtime_r(&(time_t){ (time_t)(near_ns / NS_PER_SECOND) }, &parts);
	parts.tm_mday += days;
	parts.tm_hour = time->parts.tm_hour;
	parts.tm_min = time->parts.tm_min;
	parts.tm_sec = time->parts.tm_sec;
	parts.tm_isdst = -1;
	return in_ns(mktime(&parts), time->fraction_ns);
}

static uint64_t first_after(const struct clock_time *time, uint64_t ns)
{
	return on_day(time, ns, on_day(time, ns, 0) <= ns);
}

static uint64_t nearest_to(const struct clock_time *time, struct time_range recorded)
{
	uint64_t after = first_after(time, recorded.end_ns), before = on_day(time, after, -1);

	if (before >= recorded.start_ns || after < recorded.end_ns)
		return before;
	return recorded.start_ns - before <= after - recorded.end_ns ? before : after;
}

/* `start` is NULL but for the end of a range that has one. */
static bool resolve(const char *text, struct time_range recorded, const uint64_t *start, uint64_t *ns)
{
	struct clock_time time;

	if (*text == '-' || *text == '+') {
		uint64_t base = start ? *start : recorded.start_ns, length;

		if (!scan_long_duration(text + 1, &length))
			return false;
		*ns = *text == '-' ? recorded.end_ns - MIN(length, recorded.end_ns) : base + MIN(length, ~base);
		return true;
	}
	if (*text == '@') {
		char *with_unit = xasprintf("%ss", text + 1);
		bool is_valid = isdigit((unsigned char)text[strlen(text) - 1]) && scan_long_duration(with_unit, ns);

		free(with_unit);
		return is_valid;
	}
	if (!scan_clock_time(text, &time))
		return false;
	if (time.has_date)
		return resolve_date(&time, ns);
	*ns = start ? first_after(&time, *start) : nearest_to(&time, recorded);
	if (start && on_day(&time, *start, 0) <= *start && *ns - *start > LONGEST_NIGHT_NS)
		*ns = on_day(&time, *start, 0);
	return true;
}

static int fail_bad_time(struct typed_time time)
{
	error_set(STATUS_BAD_INPUT, "%s takes a time, not '%s'", time.option, time.text);
	return fail_hint("such as 03:10, 03:10:30, '2026-03-01 03:10', or -10m for ten minutes before the end");
}

int time_range_parse(struct typed_time from, struct typed_time to, struct time_range recorded, struct time_range *range)
{
	*range = (struct time_range){ 0, UINT64_MAX };
	if (from.text && !resolve(from.text, recorded, NULL, &range->start_ns))
		return fail_bad_time(from);
	if (to.text && !resolve(to.text, recorded, from.text ? &range->start_ns : NULL, &range->end_ns))
		return fail_bad_time(to);
	if (from.text && to.text && range->end_ns <= range->start_ns)
		return fail_input_hint("give the earlier time first; for two different days, give their dates",
				       "%s %s is not after %s %s", to.option, to.text, from.option, from.text);
	return 0;
}
