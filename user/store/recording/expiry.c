#include "store/recording/expiry.h"

#define INTERVALS_AT_ONCE 300
/* Pages that come free are used again. Only a surplus, as after --keep was lowered, goes back to the file system. */
#define LEAST_SURPLUS_PAGES 256

static void delete_below(struct database *database, const char *const *statements, int64_t id)
{
	for (; *statements; statements++)
		database_put(database, *statements, FIELDS(field_integer((uint64_t)id)));
}

static void give_back_surplus(struct database *database)
{
	int64_t spare = database_number(database, "PRAGMA freelist_count", NULL, 0);

	if (spare > LEAST_SURPLUS_PAGES && spare > database_number(database, "PRAGMA page_count", NULL, 0) / 4)
		database_run(database, "PRAGMA incremental_vacuum(2048)");
}

bool expire_some(struct database *database, uint64_t time_ns)
{
	static const char *const of_intervals[] = { "DELETE FROM totals WHERE interval < ?",
						    "DELETE FROM counters WHERE interval < ?",
						    "DELETE FROM intervals WHERE id < ?", NULL };
	static const char *const of_segments[] = {
		"DELETE FROM series WHERE id < ?",   "DELETE FROM stacks WHERE id < ?",
		"DELETE FROM frames WHERE id < ?",   "DELETE FROM cells WHERE id < ?",
		"DELETE FROM segments WHERE id < ?", NULL
	};
	static const char *const of_runs[] = { "DELETE FROM probes WHERE run < ?",
					       "DELETE FROM changed_files WHERE run < ?",
					       "DELETE FROM runs WHERE id < ?", NULL };
	struct sqlite3_stmt *query =
		database_query(database, "SELECT id, run, segment, end_ns FROM intervals ORDER BY id LIMIT ?",
			       FIELDS(field_integer(INTERVALS_AT_ONCE + 1)));
	struct field oldest_kept[4] = { 0 };
	size_t seen = 0;

	while (database_next(database, query, oldest_kept, COUNT_OF(oldest_kept)) && ++seen &&
	       (uint64_t)oldest_kept[3].integer <= time_ns)
		;
	database_end_query(query);
	if (seen > 1) {
		delete_below(database, of_intervals, oldest_kept[0].integer);
		delete_below(database, of_runs, oldest_kept[1].integer);
		delete_below(database, of_segments, oldest_kept[2].integer);
	}
	give_back_surplus(database);
	return seen > INTERVALS_AT_ONCE && !database->has_failed;
}
