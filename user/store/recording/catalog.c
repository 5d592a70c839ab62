#include "store/recording/catalog.h"

#include <stdlib.h>
#include <sys/param.h>

/* Gives the checksum of the rows. */
static uint32_t read_run_details(struct database *database, struct recorded_run *run, struct arena *arena)
{
	struct field id = field_integer((uint64_t)run->id), fields[4];
	struct sqlite3_stmt *query =
		database_query(database, "SELECT run, name, partial, is_skipped FROM probes WHERE run = ?", &id, 1);
	uint32_t contents = 0;

	while (database_next(database, query, fields, 4)) {
		contents += fields_checksum(fields, 4);
		vec_push(arena, &run->probes,
			 (struct schema_probe){ field_copy_text(&fields[1], arena) ?: "",
						.is_skipped = fields[3].integer,
						.partial = (uint32_t)fields[2].integer });
	}
	query = database_query(database, "SELECT run, path FROM changed_files WHERE run = ?", &id, 1);
	while (database_next(database, query, fields, 2)) {
		contents += fields_checksum(fields, 2);
		vec_push(arena, &run->changed_files, field_copy_text(&fields[1], arena) ?: "");
	}
	return contents;
}

static void read_runs(struct database *database, struct catalog *catalog, struct arena *arena)
{
	struct sqlite3_stmt *query = database_query(
		database,
		"SELECT id, host, scope, version, sample_ns, has_unfinished, selection, contents, checksum "
		"FROM runs ORDER BY id",
		NULL, 0);
	struct field fields[8];

	while (database_next_checked(database, query, fields, COUNT_OF(fields))) {
		struct recorded_run run = { fields[0].integer,
					    field_copy_text(&fields[1], arena) ?: "",
					    field_copy_text(&fields[2], arena) ?: "",
					    (uint64_t)fields[4].integer,
					    .has_unfinished = fields[5].integer,
					    .selection = field_copy_text(&fields[6], arena) ?: "" };

		if (read_run_details(database, &run, arena) != fields[7].integer)
			database_fail_damaged(database, "the probes of a run do not match their checksum");
		vec_push(arena, &catalog->runs, run);
	}
}

static int compare_ends(const void *left_item, const void *right_item)
{
	const struct recorded_interval *left = left_item, *right = right_item;

	return ORDER_OF(left->time.end_ns, right->time.end_ns) ?: ORDER_OF(left->id, right->id);
}

static int read_intervals(struct database *database, struct catalog *catalog, struct arena *arena)
{
	struct sqlite3_stmt *query = database_query(
		database, "SELECT id, run, segment, start_ns, end_ns, contents, checksum FROM intervals ORDER BY id",
		NULL, 0);
	const struct recorded_interval *last = NULL;
	struct field fields[6];
	bool is_in_order = true;

	while (database_next_checked(database, query, fields, COUNT_OF(fields))) {
		size_t run = vec_count_up_to(&catalog->runs, id, fields[1].integer);
		struct time_range time = { (uint64_t)fields[3].integer, (uint64_t)fields[4].integer };

		if (fields[0].integer < 1 || (last && fields[0].integer - 1 != last->id))
			return database_fail_damaged(database, "some of its seconds are missing");
		if (!run || catalog->runs.items[run - 1].id != fields[1].integer || fields[4].integer < 0 ||
		    time.start_ns > time.end_ns)
			return database_fail_damaged(database, "a second has no run, or no time");
		is_in_order &= !last || last->time.end_ns <= time.end_ns;
		catalog->time.start_ns = last ? MIN(catalog->time.start_ns, time.start_ns) : time.start_ns;
		catalog->time.end_ns = MAX(catalog->time.end_ns, time.end_ns);
		last = vec_push(arena, &catalog->intervals,
				(struct recorded_interval){ fields[0].integer, fields[2].integer, time,
							    (uint32_t)run - 1, (uint32_t)fields[5].integer });
	}
	/* The clock was set back. */
	if (!is_in_order)
		qsort(catalog->intervals.items, catalog->intervals.count, sizeof(*last), compare_ends);
	return 0;
}

/* A page that has lost rows from its end, or from its start, still looks sound to SQLite. */
static void check_none_is_lost(struct database *database)
{
	if (database_number(
		    database,
		    "SELECT (SELECT min(interval) FROM totals) < coalesce((SELECT min(id) FROM intervals), 9e18) "
		    "OR (SELECT max(interval) FROM totals) > (SELECT max(id) FROM intervals)",
		    NULL, 0))
		database_fail_damaged(database, "some of its seconds are missing");
}

int catalog_read(struct database *database, struct catalog *catalog, struct arena *arena)
{
	if (layout_read_shape(database, &catalog->shape, arena))
		return -1;
	read_runs(database, catalog, arena);
	read_intervals(database, catalog, arena);
	check_none_is_lost(database);
	return database->has_failed ? -1 : 0;
}
