#include "store/recording/measures.h"

#include "output/buffer.h"

/* Far beyond what one interval can count, and far from where a sum of such counts could overflow. */
#define MAX_COUNT (1LL << 48)

/* As a JSON object, from each bucket's number to its count. */
static struct field field_of_buckets(const struct histogram *hist, struct arena *arena)
{
	struct buffer text = { 0 };

	put_char(&text, '{');
	for (size_t i = 0; i < hist->bucket_count; i++) {
		put(&text, i ? ",\"" : "\"");
		put_integer(&text, hist->buckets[i].number);
		put(&text, "\":");
		put_integer(&text, hist->buckets[i].count);
	}
	put_char(&text, '}');
	struct field field = field_bytes(arena_copy(arena, text.data, text.used), text.used);

	buffer_free(&text);
	return field;
}

void measures_to_fields(const struct recording_shape *shape, const struct row *row, struct field *fields,
			struct arena *arena)
{
	const struct histogram *hist = &row->hist;

	*fields++ = field_integer(row->count);
	if (shape->sum.name) {
		*fields++ = field_wide(row->sum, arena);
		*fields++ = field_integer(row->sum_unreadable);
	}
	if (!shape->hist.name)
		return;
	*fields++ = hist->has_min ? field_wide(hist->min, arena) : (struct field){ .type = FIELD_NULL };
	*fields++ = hist->has_max ? field_wide(hist->max, arena) : (struct field){ .type = FIELD_NULL };
	*fields++ = field_wide(hist->sum, arena);
	*fields++ = field_integer(hist->unreadable);
	*fields = field_of_buckets(hist, arena);
}

static bool get_count(const struct field *field, uint64_t *count)
{
	*count = (uint64_t)field->integer;
	return field->type == FIELD_INTEGER && *count < MAX_COUNT;
}

static bool get_extreme(const struct field *field, bool *is_known, wide_int *value)
{
	*is_known = field->type != FIELD_NULL;
	return !*is_known || (field_get_wide(field, value) && *value >= INT64_MIN && *value <= UINT64_MAX);
}

struct scanner {
	const char *at, *end;
};

static bool skip(struct scanner *scanner, char wanted)
{
	bool is_there = scanner->at < scanner->end && *scanner->at == wanted;

	scanner->at += is_there;
	return is_there;
}

static bool scan_number(struct scanner *scanner, int64_t limit, int64_t *number)
{
	const char *start = scanner->at;

	for (*number = 0; scanner->at < scanner->end && *scanner->at >= '0' && *scanner->at <= '9' && *number < limit;)
		*number = *number * 10 + (*scanner->at++ - '0');
	return scanner->at > start && *number < limit;
}

static bool scan_bucket(struct scanner *scanner, struct bucket *bucket)
{
	int64_t number, count;

	if (!skip(scanner, '"'))
		return false;
	bool is_negative = skip(scanner, '-');

	if (!scan_number(scanner, PROBEKIT_BUCKETS, &number) || !skip(scanner, '"') || !skip(scanner, ':') ||
	    !scan_number(scanner, MAX_COUNT, &count))
		return false;
	*bucket = (struct bucket){ (int32_t)(is_negative ? -number : number), (uint64_t)count };
	return true;
}

static bool get_buckets(const struct field *field, struct histogram *hist)
{
	if (field->type != FIELD_TEXT)
		return false;
	struct scanner scanner = { field->text, field->text + field->length };

	if (!skip(&scanner, '{'))
		return false;
	while (!skip(&scanner, '}'))
		if (hist->bucket_count == MAX_BUCKETS || (hist->bucket_count && !skip(&scanner, ',')) ||
		    !scan_bucket(&scanner, &hist->buckets[hist->bucket_count++]))
			return false;
	return true;
}

bool measures_from_row(const struct recording_shape *shape, const struct field *fields, struct row *row,
		       struct bucket *buckets)
{
	struct histogram *hist = &row->hist;

	if (!get_count(fields++, &row->count))
		return false;
	if (shape->sum.name) {
		if (!field_get_wide(&fields[0], &row->sum) || !get_count(&fields[1], &row->sum_unreadable))
			return false;
		fields += 2;
	}
	if (!shape->hist.name)
		return true;
	*hist = (struct histogram){ .buckets = buckets };
	return get_extreme(&fields[0], &hist->has_min, &hist->min) &&
	       get_extreme(&fields[1], &hist->has_max, &hist->max) && field_get_wide(&fields[2], &hist->sum) &&
	       get_count(&fields[3], &hist->unreadable) && get_buckets(&fields[4], hist);
}
