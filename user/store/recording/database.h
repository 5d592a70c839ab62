/*
 * An open recording: its statements, its rows, and its errors in the user's words.
 * A failure is sticky. Once `has_failed` is set the error stands, and each later call does nothing.
 */
#pragma once

#include "base/hashmap.h"
#include "store/recording/fields.h"

#define RECORDING_APPLICATION_ID 0x706b7263 /* "pkrc" */
#define RECORDING_VERSION 1

/* The widest table has fewer. */
#define MAX_FIELDS 16

struct sqlite3_stmt;

/* Set `path`, and leave the rest zero. */
struct database {
	const char *path;
	bool has_failed, is_writing;
	struct sqlite3 *connection;
	struct hashmap statements;
};

/* Refuses a file that is not a recording of a known version, from its first bytes alone. */
int database_open_to_read(struct database *database);
/* The file must exist, and be empty or a recording. */
int database_open_to_write(struct database *database);
/* It rolls back what was not committed. Takes one that never opened too. */
void database_close(struct database *database);

/* Each gives -1. */
int database_fail(struct database *database);
int database_fail_damaged(struct database *database, const char *what);

/* Statements that take no values. */
int database_run(struct database *database, const char *sql);
/* The same, where a failure does not matter and sets no error. */
void database_try(struct database *database, const char *sql);
/* Gives the statement with its values bound, ready for database_next(). Texts must last while it runs. */
struct sqlite3_stmt *database_query(struct database *database, const char *sql, const struct field *values,
				    size_t count);
/* Gives the next row, whose texts last until the next call. False at the end, and after a failure. */
bool database_next(struct database *database, struct sqlite3_stmt *query, struct field *fields, size_t count);
/* The same, for a row that has its own checksum after those fields. */
bool database_next_checked(struct database *database, struct sqlite3_stmt *query, struct field *fields, size_t count);
/* For a query that is left before its end. */
void database_end_query(struct sqlite3_stmt *query);
/* The one integer that a statement gives, or `absent` if that is NULL or there is no row. */
int64_t database_number(struct database *database, const char *sql, const struct field *value, int64_t absent);

/* Runs a statement that gives no rows, and returns the checksum of its values. */
uint32_t database_put(struct database *database, const char *sql, const struct field *values, size_t count);
/* The same, with that checksum as one more value. */
void database_put_checked(struct database *database, const char *sql, const struct field *values, size_t count);

/* Stands for the last two arguments of those. */
#define FIELDS(...) (const struct field[]){ __VA_ARGS__ }, COUNT_OF(((const struct field[]){ __VA_ARGS__ }))
